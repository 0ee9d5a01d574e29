package checkoutspec

import (
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestParseInputs_IsAsLenientAsTheStockAction(t *testing.T) {
	actual := ParseInputs(map[string]string{
		"Fetch-Depth": " 2.9\n", "submodules": "Recursive", "lfs": "TRUE", "clean": "no", "fetch-tags": "yes", "sparse-checkout": "a\r\n\r\n b \r\n",
	})
	expected := Inputs{
		FetchDepth: 2, Submodules: AllSubmodules, LFS: true, SparsePatterns: []string{"a", "b"},
		PersistCredentials: true, SSHStrict: true, SparseCone: true, KeepUntracked: true,
	}
	if diff := cmp.Diff(expected, actual); diff != "" {
		t.Error(diff)
	}
}

func TestValidate_NamesTheInvalidInput(t *testing.T) {
	for input, values := range map[string][]string{
		"path":              {"..", "a/../b", `a\..\b`, ".git", "a/.GIT/b", ".git./x", "GIT~1"},
		"ref":               {"--upload-pack=x", "a:b", "refs/heads/*", "HEAD~1", "a b"},
		"repository":        {"app", "a/b/c", "../b", "a/b?x"},
		"github-server-url": {"http://example.invalid", "file:///tmp", "example.invalid"},
		"ssh-user":          {"-oProxyCommand"},
		"ssh-key":           {"key"},
	} {
		for _, value := range values {
			if errs := ParseInputs(map[string]string{input: value}).Validate(false); len(errs) != 1 || errs[0].Input != input {
				t.Errorf("%s: %s: expected one error for that input, got %v", input, value, errs)
			}
		}
	}
	if errs := ParseInputs(map[string]string{"path": "./.github/x", "ref": "v1.0+b", "repository": "a/.github", "ssh-key": "key"}).Validate(true); errs != nil {
		t.Errorf("valid inputs: expected no error, got %v", errs)
	}
}
