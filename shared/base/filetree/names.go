package filetree

import (
	"path"
	"path/filepath"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

const (
	reasonInvalidUTF8 = "has a name that is not UTF-8"
	maxNameLength     = 255
)

// NameSet validates the file names in one directory of an untrusted tree. It maps folded names to their spellings.
type NameSet map[string]string

// Add returns an *[UnsafeError] if name could escape dir, denote a Git directory, or
// collide with an earlier name on a file system that ignores case or Unicode form.
func (n NameSet) Add(dir, name string) error {
	foldedName := foldName(name)
	var reason string
	switch earlierName, collides := n[foldedName]; {
	case !utf8.ValidString(name):
		reason = reasonInvalidUTF8
	case name == "." || len(name) > maxNameLength || strings.ContainsAny(name, `/\`) || !filepath.IsLocal(name):
		reason = "is not a plain file name"
	case foldedName == ".git" || foldedName == "git~1":
		reason = "could be treated as a Git directory"
	case collides:
		reason = "collides with " + path.Join(dir, earlierName)
	default:
		n[foldedName] = name
		return nil
	}
	return &UnsafeError{strings.TrimPrefix(dir+"/"+name, "/"), reason}
}

// foldName removes the differences between names that macOS or Windows may ignore.
func foldName(name string) string {
	return strings.TrimRight(strings.Map(func(r rune) rune {
		if r >= utf8.RuneSelf && unicode.Is(unicode.Cf, r) {
			return -1
		}
		return unicode.ToLower(unicode.ToUpper(r))
	}, norm.NFC.String(name)), ". ")
}
