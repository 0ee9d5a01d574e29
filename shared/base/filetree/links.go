package filetree

import (
	"fmt"
	"strings"
)

const (
	maxLinkCount = 10_000
	// maxResolutionSteps bounds the path components that one resolution visits, which ends a cycle of links.
	maxResolutionSteps = 512
)

// CheckLinks returns an *[UnsafeError] for a link that resolves outside t, directly or through other links.
func (t Tree) CheckLinks() error {
	targets := t.indexLinkTargets()
	for _, entry := range t {
		if entry.Kind != Link {
			continue
		}
		if len(targets) > maxLinkCount {
			return &UnsafeError{entry.Path, fmt.Sprintf("is one of more than %d links", maxLinkCount)}
		}
		if _, ok := resolvePath(targets, entry.Path); !ok {
			return &UnsafeError{entry.Path, "is a link that does not resolve inside the repository"}
		}
	}
	return nil
}

// ResolveEntry returns the entry at path, following links.
func (t Tree) ResolveEntry(path string) (Entry, bool) {
	path, ok := resolvePath(t.indexLinkTargets(), path)
	if !ok {
		return Entry{}, false
	}
	return t.FindEntry(path)
}

// indexLinkTargets is keyed by folded path, because on some file systems "A/.." traverses the link "a".
func (t Tree) indexLinkTargets() map[string]string {
	targets := map[string]string{}
	for _, entry := range t {
		if entry.Kind == Link {
			targets[foldPath(entry.Path)] = entry.Target
		}
	}
	return targets
}

func foldPath(path string) string {
	var folded strings.Builder
	for component := range strings.SplitSeq(path, "/") {
		folded.WriteString(foldName(component) + "/")
	}
	return folded.String()
}

// resolvePath resolves path as the kernel would, and reports whether it stays inside the tree.
func resolvePath(targets map[string]string, path string) (string, bool) {
	var resolved []string
	foldedPrefixes := []string{""} // element i is the folded path of resolved[:i]
	remaining := strings.Split(path, "/")
	for stepCount := 0; len(remaining) > 0; stepCount++ {
		component := remaining[0]
		remaining = remaining[1:]
		switch {
		case stepCount == maxResolutionSteps || component == ".." && len(resolved) == 0:
			return "", false
		case component == "..":
			resolved = resolved[:len(resolved)-1]
			foldedPrefixes = foldedPrefixes[:len(foldedPrefixes)-1]
		case component != "" && component != ".":
			foldedPath := foldedPrefixes[len(resolved)] + foldPath(component)
			target, isLink := targets[foldedPath]
			if !isLink {
				resolved = append(resolved, component)
				foldedPrefixes = append(foldedPrefixes, foldedPath)
				continue
			}
			if target == "" || target[0] == '/' || strings.ContainsAny(target, "\\:\x00") {
				return "", false
			}
			remaining = append(strings.Split(target, "/"), remaining...)
		}
	}
	return strings.Join(resolved, "/"), true
}
