package workflow

import (
	"cmp"
	"errors"
	"path"
	"strings"

	"github.com/gha-project/gha/shared/lang/diag/codes"
)

// IsOutside reports whether u names code that is not in the repository of the file that it is in.
func (u *Uses) IsOutside() bool { return u.Kind == UsesRemote || u.Kind == UsesDocker }

// IsPinned reports whether u names a whole commit or an image's digest.
func (u *Uses) IsPinned() bool {
	_, digest, _ := strings.Cut(u.Image, "@sha256:")
	return IsCommit(u.Ref) || IsSHA256(digest)
}

const hexDigits = "0123456789abcdefABCDEF"

// IsCommit reports whether ref is a commit's full name on GitHub.
func IsCommit(ref string) bool { return len(ref) == 40 && hasDigits(ref, "", hexDigits) }

// IsSHA256 reports whether text is a SHA-256 hash in hexadecimal.
func IsSHA256(text string) bool { return len(text) == 64 && hasDigits(text, "", hexDigits) }

// IsCheckout reports whether u names actions/checkout, which the runner does itself.
func (u *Uses) IsCheckout() bool {
	return u.Kind == UsesRemote && u.Path == "" && strings.EqualFold(u.Repository, "actions/checkout")
}

// splitUses reads any form of `uses`, as the runner does for a step.
func splitUses(w String) (Uses, error) {
	u := Uses{Pos: w.Pos, Text: w.Text}
	if image, ok := strings.CutPrefix(w.Text, "docker://"); ok {
		u.Kind, u.Image = UsesDocker, image
		if image == "" {
			return u, errors.New("the image is missing")
		}
		return u, nil
	}
	location, ref, hasRef := strings.Cut(w.Text, "@")
	switch {
	case strings.HasPrefix(w.Text, "./"), strings.HasPrefix(w.Text, `.\`):
		u.Kind, u.Path = UsesLocal, cleanPath(splitSegments(w.Text))
		return u, nil
	case strings.HasPrefix(w.Text, "$/"):
		parts := splitSegments(location)[1:]
		u.Kind, u.Path = UsesSelf, cleanPath(parts)
		if hasRef {
			return u, errors.New("$/ is always the running commit, so it takes no @REF")
		} else if len(parts) == 0 {
			return u, errors.New("$/ needs a path")
		}
		return u, nil
	}
	parts := splitSegments(location)
	switch {
	case len(parts) < 2:
		return u, errors.New("OWNER/NAME is missing")
	case ref == "":
		return u, errors.New("@REF is missing")
	case strings.Contains(ref, "@"):
		return u, errors.New("the reference has more than one @")
	}
	u.Kind, u.Repository, u.Path, u.Ref = UsesRemote, parts[0]+"/"+parts[1], cleanPath(parts[2:]), ref
	return u, nil
}

func splitSegments(location string) []string {
	return strings.FieldsFunc(location, func(c rune) bool { return c == '/' || c == '\\' })
}

func cleanPath(segments []string) string {
	if joined := path.Join(segments...); joined != "." {
		return joined
	}
	return ""
}

func (p *parser) decodeActionUses(w String) Uses {
	u, err := splitUses(w)
	if err != nil {
		p.errorf(codes.InvalidUses, w.Pos, "%.100q is not an action: %v", w.Text, err).
			setHelp("write OWNER/NAME[/PATH]@REF, ./PATH, $/PATH or docker://IMAGE")
	}
	return u
}

func (p *parser) decodeWorkflowUses(w String) Uses {
	u, err := splitUses(w)
	if err == nil {
		err = u.checkWorkflow()
	}
	if err != nil {
		p.errorf(codes.InvalidUses, w.Pos, "%.100q is not a reusable workflow: %v", w.Text, err).
			setHelp("write OWNER/NAME/.github/workflows/FILE@REF, or start with ./ or $/ and leave out the ref")
	}
	return u
}

// checkWorkflow applies the stricter rules for a job's `uses`.
func (u Uses) checkWorkflow() error {
	const nameChars = "/-._0123456789abcdefghijklmnopqrstuvwxyz"
	location, _, _ := strings.Cut(u.Text, "@")
	hasRedundantSegments := len(splitSegments(location)) != len(splitSegments(cmp.Or(u.Repository, ".")+"/"+u.Path))
	directory, file := path.Split(u.Path)
	switch ext := path.Ext(file); {
	case u.Kind != UsesRemote && strings.Contains(u.Text, "@"):
		return errors.New("a workflow of this repository takes no @REF")
	case directory != ".github/workflows/" && directory != ".github/workflows-lab/", hasRedundantSegments:
		return errors.New("the file must be directly in .github/workflows")
	case ext != ".yml" && ext != ".yaml", ext == file:
		return errors.New("the file must be NAME.yml or NAME.yaml")
	case strings.Trim(strings.ToLower(u.Repository), nameChars) != "":
		return errors.New("OWNER and NAME can only have letters, digits, ., _ and -")
	case u.Kind == UsesRemote && !isRefName(u.Ref):
		return errors.New("the ref is not one that Git allows")
	}
	return nil
}

func isRefName(ref string) bool {
	for part := range strings.SplitSeq(ref, "/") {
		if part == "" || part[0] == '.' || strings.HasSuffix(part, ".lock") {
			return false
		}
	}
	return !strings.HasSuffix(ref, ".") && !strings.Contains(ref, "..") &&
		!strings.ContainsFunc(ref, func(c rune) bool { return c <= ' ' || strings.ContainsRune("\x7f?*[]\\~^:", c) })
}
