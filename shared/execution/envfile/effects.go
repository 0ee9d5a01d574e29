package envfile

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"runtime"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/gha-project/gha/shared/base/envvar"
)

// The most that a step may write to one file, in bytes.
const (
	MaxSummary = 1 << 20
	MaxFile    = 16 << 20
)

// Kind is one of a step's files.
type Kind int

// The files, in the order in which they are read.
const (
	Path Kind = iota
	Env
	Summary
	State
	Output
)

// Kinds lists every kind.
var Kinds = [...]Kind{Path, Env, Summary, State, Output}

var kindNames = [...]struct{ variable, property string }{
	Path:    {"GITHUB_PATH", "path"},
	Env:     {"GITHUB_ENV", "env"},
	Summary: {"GITHUB_STEP_SUMMARY", "step_summary"},
	State:   {"GITHUB_STATE", "state"},
	Output:  {"GITHUB_OUTPUT", "output"},
}

// Variable is the environment variable that names the file.
func (k Kind) Variable() string { return kindNames[k].variable }

// Property is the property of the github context that names the file.
func (k Kind) Property() string { return kindNames[k].property }

// Effects is what a step wrote to its files, in order and not masked.
type Effects struct {
	Env, Output, State []envvar.Var
	Path               []string // each is prepended to PATH in turn
	Summary            string

	// NonFatalErrors are logged as errors but, as on GitHub, do not fail the step: NODE_OPTIONS in GITHUB_ENV, and a
	// summary that is too large or unreadable.
	NonFatalErrors []error
}

// readFile adds one file's effects. An error fails the step.
func (e *Effects) readFile(dir *os.Root, k Kind) error {
	limit := MaxFile
	if k == Summary {
		limit = MaxSummary
	}
	text, err := readText(dir, k.Property(), limit)
	if err == nil {
		err = e.parseFile(k, text)
	}
	if err == nil {
		return nil
	}
	err = fmt.Errorf("$%s: %w", k.Variable(), err)
	if k == Summary {
		e.NonFatalErrors = append(e.NonFatalErrors, err)
		return nil
	}
	return err
}

func (e *Effects) parseFile(k Kind, text string) (err error) {
	const crlf = runtime.GOOS == "windows"
	switch k {
	case Path:
		e.Path = parsePaths(text)
	case Summary:
		e.Summary = text
	case State:
		e.State, err = parsePairs(text, crlf)
	case Env:
		e.Env, err = parsePairs(text, crlf)
		if slices.ContainsFunc(e.Env, isBlockedVariable) {
			e.NonFatalErrors = append(e.NonFatalErrors, errors.New("$GITHUB_ENV: NODE_OPTIONS cannot be set this way; use env: instead"))
		}
		e.Env = slices.DeleteFunc(e.Env, func(p envvar.Var) bool { return isBlockedVariable(p) || hasEmptyName(p) })
	case Output:
		e.Output, err = parsePairs(text, crlf)
		if i := slices.IndexFunc(e.Output, hasEmptyName); i >= 0 {
			e.Output, err = e.Output[:i], fmt.Errorf("output %d has no name", i+1)
		}
	}
	return err
}

func isBlockedVariable(p envvar.Var) bool { return strings.EqualFold(p.Name, "NODE_OPTIONS") }
func hasEmptyName(p envvar.Var) bool      { return p.Name == "" }

// readText reads the file that now has name, which the step may have replaced. A missing file counts as empty.
func readText(dir *os.Root, name string, limit int) (string, error) {
	file, err := dir.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	} else if err != nil {
		return "", err
	}
	defer file.Close()
	info, err := file.Stat()
	switch {
	case err != nil:
		return "", err
	case !info.Mode().IsRegular():
		return "", errors.New("no longer a regular file")
	case info.Size() > int64(limit):
		return "", fmt.Errorf("%d bytes is over the limit of %d MiB", info.Size(), limit>>20)
	}
	data := make([]byte, info.Size())
	if _, err := io.ReadFull(file, data); err != nil {
		return "", err
	}
	data, _, err = transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), data)
	return string(data), err
}
