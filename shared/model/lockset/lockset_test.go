package lockset_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/gha-project/gha/shared/model/lockset"
	"github.com/gha-project/gha/shared/model/stream"
)

func TestCheckRunnable_RejectsValidationLocks(t *testing.T) {
	for lock, expected := range map[*stream.Lock]string{
		{Uses: "a", Type: stream.LockUnresolved}:                                    "a was not resolved",
		{Uses: "a", Type: stream.LockAction}:                                        "the lock of a has no tree digest",
		{Uses: "a", Type: stream.LockUnlocked}:                                      "<nil>",
		{Uses: "a", Type: stream.LockAction, Tree: "t1:" + strings.Repeat("0", 64)}: "<nil>",
	} {
		if err := lockset.CheckRunnable(lock); fmt.Sprint(err) != expected {
			t.Errorf("%s: expected %q, got %v", lock.Type, expected, err)
		}
	}
}

func TestCheckExecutables_CountsEachTransitiveLockOnce(t *testing.T) {
	budgetPath := strings.Repeat("x", lockset.ExecutableBudget)
	for name, test := range map[string]struct {
		parentExecutables, childExecutables []string
		expected                            string
	}{
		"at the budget":   {nil, []string{budgetPath}, "<nil>"},
		"over the budget": {[]string{"a"}, []string{budgetPath}, "total 1048577 bytes"},
		"unsorted":        {nil, []string{"b", "a"}, "child are not sorted and unique"},
		"duplicate":       {nil, []string{"a", "a"}, "child are not sorted and unique"},
	} {
		locks := map[stream.Digest]*stream.Lock{
			"parent": {Executables: test.parentExecutables, Locks: map[string]stream.Digest{"./a": "child", "./b": "child"}},
			"child":  {Uses: "child", Executables: test.childExecutables},
		}
		err := lockset.CheckExecutables(map[string]stream.Digest{"./c": "parent"}, func(digest stream.Digest) *stream.Lock { return locks[digest] })
		if !strings.Contains(fmt.Sprint(err), test.expected) {
			t.Errorf("%s: expected %q, got %v", name, test.expected, err)
		}
	}
}
