package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/gha-project/gha/shared/compiler/plan"
	"github.com/gha-project/gha/shared/execution/envfile"
	"github.com/gha-project/gha/shared/execution/service"
	"github.com/gha-project/gha/shared/lang/expr"
	"github.com/gha-project/gha/shared/lang/workflow"
	"github.com/gha-project/gha/shared/model/stream"
)

// scriptSettings are the job's settings for `run` steps.
type scriptSettings struct {
	defaults     runDefaults
	hasContainer bool // the job has a `container`, which changes the default shell
}

// runDefaults are the values of `defaults.run`.
type runDefaults struct{ shell, workingDirectory string }

// evaluateRunDefaults returns the workflow's `defaults.run`, overridden by the job's.
func evaluateRunDefaults(node *plan.Node, scope *expr.Scope) (defaults runDefaults, _ error) {
	for _, template := range []*workflow.Template{node.Workflow.Workflow.RunDefaults, node.Definition.RunDefaults} {
		settings, err := template.AsPairs(scope)
		if err != nil {
			return defaults, err
		}
		for _, setting := range settings {
			if setting.Name == "shell" {
				defaults.shell = cmp.Or(setting.Value, defaults.shell)
			} else {
				defaults.workingDirectory = cmp.Or(setting.Value, defaults.workingDirectory)
			}
		}
	}
	return defaults, nil
}

// A shell describes how a script is stored and started.
type shell struct {
	arguments          string // {0} stands for the script's path
	extension          string
	prologue, epilogue string
}

var powerShell = shell{
	arguments: `-command ". '{0}'"`, extension: ".ps1",
	prologue: "$ErrorActionPreference = 'stop'\n",
	epilogue: "\nif ((Test-Path -LiteralPath variable:\\LASTEXITCODE)) { exit $LASTEXITCODE }",
}

// builtInShells are those that GitHub knows by name (ScriptHandlerHelpers.cs).
var builtInShells = map[string]shell{
	"bash":       {arguments: "--noprofile --norc -e -o pipefail {0}", extension: ".sh"},
	"sh":         {arguments: "-e {0}", extension: ".sh"},
	"python":     {arguments: "{0}", extension: ".py"},
	"cmd":        {arguments: `/D /E:ON /V:OFF /S /C CALL "{0}"`, extension: ".cmd", prologue: "@echo off\n"},
	"pwsh":       powerShell,
	"powershell": powerShell,
}

// runScript runs a `run` step.
func runScript(ctx context.Context, s *step) error {
	return s.runWithEnvFiles(func(files *envfile.Files) error {
		scope := s.newScope()
		script, scriptErr := s.definition.Run.AsString(scope)
		shellValue, shellErr := s.definition.Shell.AsString(scope)
		dir, dirErr := s.definition.WorkingDirectory.AsString(scope)
		if err := cmp.Or(scriptErr, shellErr, dirErr); err != nil {
			return err
		}
		settings, target := s.job.scripts, s.job.executor
		if !s.frame.isComposite() { // `defaults` do not apply inside composite actions
			shellValue = cmp.Or(shellValue, settings.defaults.shell)
			dir = cmp.Or(dir, settings.defaults.workingDirectory)
		}
		dir = resolveInWorkspace(s.job.dirs.Workspace, dir)
		searchPath := s.getSearchPath()
		program, shell, err := resolveShell(shellValue, settings.hasContainer, func(name string) (string, error) {
			return target.LookPath(name, getShellSearchPath(name, searchPath, s.job.options))
		})
		if err != nil {
			return err
		}
		s.logHeader([]string{script, "shell: " + program + " " + shell.arguments}, nil)

		path, err := files.WriteScript(shell.extension, convertLineEndings(shell.prologue+script+shell.epilogue))
		if err != nil {
			return stream.NewFailure(stream.ReasonOutage, "%w", err)
		}
		if shell.extension == powerShell.extension && strings.Contains(shell.arguments, "'{0}'") {
			path = strings.ReplaceAll(path, "'", "''")
		}
		command := buildShellCommand(program, shell.arguments, path)
		command.Dir = dir
		command.Env = s.buildEnviron(environParams{baseEnv: target.BaseEnv(), searchPath: searchPath, audience: service.AllSteps})
		err = s.runProcess(ctx, target, command)
		if errors.Is(err, os.ErrNotExist) {
			if _, statErr := os.Stat(target.HostPath(dir)); statErr != nil {
				return fmt.Errorf("the working directory %s does not exist", dir)
			}
		}
		return err
	})
}

// resolveShell resolves the value of `shell`: "", the name of a built-in shell, or a command line that contains {0}.
func resolveShell(value string, hasContainer bool, lookPath func(name string) (string, error)) (program string, _ shell, _ error) {
	name, arguments, _ := strings.Cut(strings.TrimSpace(value), " ")
	candidates := []string{name}
	switch name {
	case "":
		name, candidates = getDefaultShell(hasContainer)
	case "python":
		candidates = append(candidates, "python3") // GitHub's images have both; many machines have only python3
	}
	resolved := builtInShells[strings.ToLower(name)]
	resolved.arguments = cmp.Or(strings.TrimSpace(arguments), resolved.arguments)
	if !strings.Contains(resolved.arguments, "{0}") {
		return "", shell{}, fmt.Errorf("shell %q is not bash, sh, python, pwsh, powershell or cmd, and has no {0} for the script", value)
	}
	if filepath.Base(name) != name {
		return name, resolved, nil
	}
	for _, candidate := range candidates {
		if program, err := lookPath(candidate); err == nil {
			return program, resolved, nil
		}
	}
	return "", shell{}, fmt.Errorf("shell %s is not on PATH", candidates[0])
}
