// Package gitfetch downloads the files of one commit from a repository on github.com.
//
// A [Client] sends anonymous requests in version 2 of Git's protocol, which lists only the requested
// refs; go-git decodes the packets and the packfile. A [Mirror] serves the same requests through installed
// Git, and [FetchPrivate] uses the operator's credential helpers. Each returns a [Pack], whose objects
// are addressed by hashes computed here. [Pack.Export] writes the files unless the tree is unsafe, and
// returns a proof from which [VerifyProof] later derives the same file list without the network.
package gitfetch

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Errors that a retry would not change.
var (
	// ErrNotFound does not distinguish a missing repository or ref from a denied one.
	ErrNotFound = errors.New("not found, or not accessible")
	// ErrRefused is wrapped by the error of each safety check in this package.
	ErrRefused = errors.New("refused")
)

const maxRefLength = 1024

func newRefusedError(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrRefused, fmt.Sprintf(format, args...))
}

// formatURL returns the canonical URL of repository, which is OWNER/NAME.
func formatURL(repository string) string { return "https://github.com/" + repository + ".git" }

// CheckNames returns an error unless repository is OWNER/NAME and ref is one literal ref.
func CheckNames(repository, ref string) error {
	owner, name, _ := strings.Cut(repository, "/")
	if !isValidName(owner) || !isValidName(name) {
		return newRefusedError("%.100q is not a repository name", repository)
	}
	if !isLiteralRef(ref) {
		return newRefusedError("%.100q is not a literal branch, tag or commit", ref)
	}
	return nil
}

func isValidName(name string) bool {
	const allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-"
	return strings.Trim(name, ".") != "" && strings.Trim(name, allowed) == ""
}

// isLiteralRef follows git-check-ref-format, and also rejects the prefix of an option or a forced refspec.
func isLiteralRef(ref string) bool {
	isInvalidComponent := func(component string) bool {
		return component == "" || component[0] == '.' || strings.HasSuffix(component, ".lock")
	}
	isInvalidRune := func(r rune) bool { return r <= ' ' || r == 0x7f || strings.ContainsRune(`~^:?*[\`, r) }
	if len(ref) > maxRefLength || slices.ContainsFunc(strings.Split(ref, "/"), isInvalidComponent) || strings.ContainsFunc(ref, isInvalidRune) {
		return false
	}
	return ref[0] != '+' && ref[0] != '-' && ref != "@" && !strings.HasSuffix(ref, ".") &&
		!strings.Contains(ref, "..") && !strings.Contains(ref, "@{")
}
