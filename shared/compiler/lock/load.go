package lock

import (
	"errors"
	"io/fs"
	"path"

	"github.com/gha-project/gha/shared/lang/workflow"
	"github.com/gha-project/gha/shared/model/stream"
)

// actionFileNames are the files that can define an action, in GitHub's order of precedence.
var actionFileNames = []string{"action.yml", "action.yaml", "Dockerfile", "dockerfile"}

// A textReader returns the text of the file at a path in a repository, or [fs.ErrNotExist].
type textReader func(name string) (string, error)

// loadWorkflow reads n's workflow, and parses it unless its text is in parsedWorkflows.
func (n *node) loadWorkflow(readText textReader, parsedWorkflows map[string]*workflow.Workflow) (err error) {
	lock := n.lock
	lock.Type = stream.LockWorkflow
	lock.Source = lock.Path
	lock.Text, err = readText(lock.Source)
	if err != nil {
		return err
	}
	n.file = lock.File()
	lock.Workflow = parsedWorkflows[lock.Text]
	if lock.Workflow == nil {
		lock.Workflow, n.diagnostics = workflow.Parse(n.file)
	}
	return nil
}

// loadAction reads and parses the first of actionFileNames that exists, or returns [fs.ErrNotExist].
func (n *node) loadAction(readText textReader) error {
	lock := n.lock
	for _, name := range actionFileNames {
		text, err := readText(path.Join(lock.Path, name))
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		lock.Type = stream.LockAction
		lock.Source = path.Join(lock.Path, name)
		switch {
		case err != nil:
			return err
		case path.Ext(name) == "":
			lock.Action = &workflow.Action{Using: workflow.String{Text: "docker"}, Image: name}
		default:
			lock.Text = text
			n.file = lock.File()
			lock.Action, n.diagnostics = workflow.ParseAction(n.file)
		}
		lock.Dockerfile = readDockerfile(lock, readText)
		return nil
	}
	return fs.ErrNotExist
}
