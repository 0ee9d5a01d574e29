package process

import (
	"os/exec"
	"path/filepath"
)

// A NotFoundError reports that no program has the given name.
type NotFoundError struct{ Name string }

func (e *NotFoundError) Error() string { return e.Name + ": command not found" }

// LookPath searches for a program in pathList, which has the syntax of PATH, or returns a [*NotFoundError].
// Relative directories are skipped.
func LookPath(name, pathList string) (string, error) { return findProgram(name, "", pathList) }

// LookPath calls the function [LookPath], since the group's processes run on this host.
func (g *Group) LookPath(name, pathList string) (string, error) { return LookPath(name, pathList) }

// findProgram keeps no cache: any step may install a program earlier in PATH.
func findProgram(name, workDir, pathList string) (string, error) {
	if filepath.Base(name) != name {
		path := name
		if !filepath.IsAbs(path) {
			path = filepath.Join(workDir, name)
		}
		if path, err := filepath.Abs(path); err == nil {
			if found, err := exec.LookPath(path); err == nil {
				return found, nil
			}
		}
		return "", &NotFoundError{name}
	}
	for _, dir := range filepath.SplitList(pathList) {
		if !filepath.IsAbs(dir) {
			continue
		}
		if found, err := exec.LookPath(filepath.Join(dir, name)); err == nil {
			return found, nil
		}
	}
	return "", &NotFoundError{name}
}
