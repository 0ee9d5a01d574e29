// Package lockset traverses and validates the locks of a job. It imports no
// fetching code, so that the planner and the verifier stay small.
package lockset

import (
	"fmt"
	"maps"
	"slices"

	"github.com/gha-project/gha/shared/base/filetree"
	"github.com/gha-project/gha/shared/model/stream"
)

// ExecutableBudget is the maximum total length, in bytes, of the executables' paths in the locks of one plan.
const ExecutableBudget = 1 << 20

// CheckExecutables checks that each list of executables in the transitive closure of roots is sorted and
// unique, and that together they fit in [ExecutableBudget]. findLock returns the lock with a digest, or nil.
func CheckExecutables(roots map[string]stream.Digest, findLock func(stream.Digest) *stream.Lock) error {
	totalBytes := 0
	for _, lock := range CollectTransitive(roots, findLock) {
		for index, path := range lock.Executables {
			if index > 0 && lock.Executables[index-1] >= path {
				return fmt.Errorf("the executables of %s are not sorted and unique", lock.Uses)
			}
			totalBytes += len(path)
		}
	}
	if totalBytes > ExecutableBudget {
		return fmt.Errorf("the paths of the actions' executables total %d bytes, over the limit of %d MiB", totalBytes, ExecutableBudget>>20)
	}
	return nil
}

// CollectTransitive returns the transitive closure of roots, without duplicates, in a deterministic order.
func CollectTransitive(roots map[string]stream.Digest, findLock func(stream.Digest) *stream.Lock) []*stream.Lock {
	var closure []*stream.Lock
	isVisited := map[stream.Digest]bool{}
	for queue := slices.Sorted(maps.Values(roots)); len(queue) > 0; queue = queue[1:] {
		if lock := findLock(queue[0]); lock != nil && !isVisited[queue[0]] {
			isVisited[queue[0]] = true
			closure = append(closure, lock)
			queue = append(queue, slices.Sorted(maps.Values(lock.Locks))...)
		}
	}
	return closure
}

// CheckRunnable returns an error for a lock that was created only for validation.
func CheckRunnable(lock *stream.Lock) error {
	switch {
	case lock.Type == stream.LockUnresolved:
		return fmt.Errorf("%s was not resolved", lock.Uses)
	case lock.Type == stream.LockAction && !filetree.IsDigest(lock.Tree):
		return fmt.Errorf("the lock of %s has no tree digest", lock.Uses)
	}
	return nil
}
