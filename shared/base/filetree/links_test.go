package filetree_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/gha-project/gha/shared/base/filetree"
)

func TestTree_RejectsLinksThatResolveOutside(t *testing.T) {
	for links, expectedUnsafePath := range map[string]string{
		"a=file b=a dir/c=../b": "",
		"a=missing":             "",
		"a=/etc":                "a",
		"a=..":                  "a",
		"a=C:x":                 "a",
		"a=b b=a":               "a",
		"a=. b=A/..":            "b",
	} {
		var tree filetree.Tree
		for link := range strings.FieldsSeq(links) {
			path, target, _ := strings.Cut(link, "=")
			tree = append(tree, filetree.NewLink(path, target))
		}
		var actualUnsafePath string
		if unsafeErr, ok := errors.AsType[*filetree.UnsafeError](tree.CheckLinks()); ok {
			actualUnsafePath = unsafeErr.Path
		}
		if actualUnsafePath != expectedUnsafePath {
			t.Errorf("%s: expected the unsafe path %q, got %q", links, expectedUnsafePath, actualUnsafePath)
		}
	}
}

func TestTree_RejectsForgeryWithEqualDigest(t *testing.T) {
	file, link := filetree.Entry{Path: "a", Kind: filetree.File, Sum: filetree.HashContent(nil)}, filetree.NewLink("b", "a")
	digest := filetree.Tree{file, link}.ComputeDigest()
	if !(filetree.Tree{file, link}).MatchesDigest(digest) {
		t.Error("expected the genuine tree to match")
	}
	for name, forged := range map[string]filetree.Tree{
		"link target":       {file, {Path: "b", Kind: filetree.Link, Sum: link.Sum, Target: "other"}},
		"separator in path": {{Path: fmt.Sprintf("a\x00l %s b", link.Sum), Kind: filetree.File, Sum: file.Sum}},
		"separator in sum":  {{Path: "b", Kind: filetree.File, Sum: fmt.Sprintf("%s a\x00l %s", file.Sum, link.Sum)}},
		"separator in kind": {{Path: "b", Kind: filetree.Kind(fmt.Sprintf("f %s a\x00l", file.Sum)), Sum: link.Sum}},
	} {
		if forged.ComputeDigest() != digest || forged.MatchesDigest(digest) {
			t.Errorf("%s: expected an equal digest that does not match", name)
		}
	}
}
