package event

import (
	"os"
	"os/exec"
	"testing"
)

func TestCheckoutCache_ReadsOnceAndReturnsCopies(t *testing.T) {
	t.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	dir, cache := t.TempDir(), &CheckoutCache{}
	if output, err := exec.Command("git", "init", "-b", "feature", dir).CombinedOutput(); err != nil {
		t.Fatalf("git init: %v\n%s", err, output)
	}
	for _, c := range []struct{ ref, expected string }{{"refs/tags/v1", "refs/tags/v1"}, {"", "refs/heads/feature"}} {
		actual, err := openCheckout(t.Context(), dir, Options{Ref: c.ref, Checkouts: cache})
		if err != nil {
			t.Fatal(err)
		}
		actual.close()
		if actual.ref != c.expected {
			t.Errorf("--ref %q: expected %s, got %s", c.ref, c.expected, actual.ref)
		}
		t.Setenv("PATH", "") // a second read would not find Git
	}
}
