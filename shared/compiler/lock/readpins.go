package lock

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"

	"github.com/gha-project/gha/shared/base/filetree"
	"github.com/gha-project/gha/shared/base/textfile"
	"github.com/gha-project/gha/shared/client/source"
	"github.com/gha-project/gha/shared/compiler/lock/lockfile"
	"github.com/gha-project/gha/shared/lang/diag"
	"github.com/gha-project/gha/shared/lang/diag/codes"
	"github.com/gha-project/gha/shared/lang/workflow"
)

// lockfiles holds the pins of one repository. A map is nil if its file is absent or invalid.
type lockfiles struct {
	gha, github lockfile.Pins
	// ghaError and githubError report an invalid file.
	ghaError, githubError *diag.Diagnostic
}

func (r *resolver) readLockfiles(ctx context.Context) (files lockfiles) {
	files.gha, files.ghaError = r.readLockfile(ctx, lockfile.Path, lockfile.Parse)
	files.github, files.githubError = r.readLockfile(ctx, lockfile.GitHubPath, lockfile.ParseGitHub)
	return files
}

func (r *resolver) readLockfile(ctx context.Context, name string, parse func(string) (lockfile.Pins, error)) (pins lockfile.Pins, _ *diag.Diagnostic) {
	text, err := r.local.readText(name)
	if err == nil {
		pins, err = parse(text)
	}
	if err == nil {
		return pins, nil
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil, r.checkNotOmitted(ctx, name)
	}
	diagnostic := newDiagnostic(codes.LockfileInvalid, "cannot read the lockfile: %v", stripPath(err))
	if parseErr, ok := errors.AsType[toml.ParseError](err); ok {
		diagnostic.Message = "cannot read the lockfile: " + parseErr.Message
		diagnostic.Line = parseErr.Position.Line
		// At the start of a line, the library reports the length of the previous line as the column.
		diagnostic.Column = diag.FindPosAtOffset(text, parseErr.Position.Start).Column
	}
	if name == lockfile.Path {
		diagnostic.Help = "correct the file, or regenerate it with gha lock --update-all"
	}
	diag.File{Path: path.Join(r.root, name), Text: text}.Locate(diagnostic)
	return nil, diagnostic
}

// checkNotOmitted reports the absent lockfile name if it is tracked, because its pins would be ignored.
func (r *resolver) checkNotOmitted(ctx context.Context, name string) *diag.Diagnostic {
	if r.options.Files != nil || !mayBeSparseCheckout(r.local.dir) {
		return nil
	}
	if isOmitted, _ := r.isIncompleteCheckout(ctx, name); !isOmitted { // a repository without a lockfile does not require Git
		return nil
	}
	diagnostic := newDiagnostic(codes.LockfileInvalid, "cannot read the lockfile: the sparse checkout omits it").
		WithHelp("run git sparse-checkout add /%s", name)
	diagnostic.Path = path.Join(r.root, name)
	return diagnostic
}

// mayBeSparseCheckout saves a Git process in an ordinary clone at dir. In a linked worktree, .git is a file.
func mayBeSparseCheckout(dir string) bool {
	gitPath := filepath.Join(dir, ".git")
	info, err := os.Stat(gitPath)
	return err == nil && (!info.IsDir() || textfile.Exists(filepath.Join(gitPath, "info", "sparse-checkout")))
}

// listErrors returns the diagnostics that fail every workflow of the repository.
func (f lockfiles) listErrors(options Options) (diagnostics diag.List) {
	if f.ghaError != nil && !options.UpdateAll {
		diagnostics = append(diagnostics, f.ghaError)
	}
	if f.githubError != nil {
		diagnostics = append(diagnostics, f.githubError)
	}
	return diagnostics
}

// matchesUpdate reports whether selector, an element of [Options.Update], selects the entry key.
func matchesUpdate(selector, key string) bool {
	repository, ref, _ := strings.Cut(selector, "@")
	selectedKey := lockfile.FormatKey(repository, ref)
	return key == selectedKey || ref == "" && strings.HasPrefix(key, selectedKey)
}

func (o Options) updatesEntry(key string) bool {
	return o.UpdateAll || slices.ContainsFunc(o.Update, func(selector string) bool { return matchesUpdate(selector, key) })
}

// findPin returns the pin for request. An empty pin means that the ref must be resolved.
func (f lockfiles) findPin(request source.Request, options Options) (lockfile.Pin, *diag.Diagnostic) {
	key := lockfile.FormatKey(request.Repository, request.Ref)
	ghaPin, hasGhaPin := f.gha[key]
	githubPin, hasGitHubPin := f.github[key]
	switch {
	case options.updatesEntry(key):
		return githubPin, nil
	case hasGhaPin && hasGitHubPin && ghaPin.Commit != githubPin.Commit:
		return ghaPin, newDriftDiagnostic(key, "%s is %.12s in %s but %.12s in %s", key, ghaPin.Commit, lockfile.Path, githubPin.Commit, lockfile.GitHubPath)
	case options.Frozen && !hasGhaPin && (f.gha != nil || !hasGitHubPin):
		return ghaPin, newUnpinnedDiagnostic(request)
	}
	return cmp.Or(ghaPin, githubPin), nil
}

func checkPin(request source.Request, pin lockfile.Pin, snapshot *source.Snapshot) *diag.Diagnostic {
	key := lockfile.FormatKey(request.Repository, request.Ref)
	switch {
	case pin.Commit != "" && workflow.IsCommit(request.Ref) && pin.Commit != snapshot.Commit && !strings.EqualFold(pin.Commit, request.Ref):
		return newDriftDiagnostic(key, "%s is pinned to another commit, %.12s", key, pin.Commit)
	case pin.Tree != "" && pin.Tree != snapshot.Digest():
		return newDriftDiagnostic(key, "%s: tree differs from %s: expected %s, got %s",
			key, lockfile.Path, filetree.AbbreviateDigest(pin.Tree), filetree.AbbreviateDigest(snapshot.Digest()))
	}
	return nil
}

func newUnpinnedDiagnostic(request source.Request) *diag.Diagnostic {
	return newDriftDiagnostic("", "%s is not in %s", request, lockfile.Path).WithHelp("add it with gha lock")
}

func newDriftDiagnostic(key, format string, args ...any) *diag.Diagnostic {
	return newDiagnostic(codes.LockfileDrift, format, args...).WithHelp("if the change is intended, run gha lock --update %s", key)
}
