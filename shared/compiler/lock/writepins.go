package lock

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/gha-project/gha/shared/base/hint"
	"github.com/gha-project/gha/shared/compiler/lock/lockfile"
)

// writeLockfiles updates gha.lock in each repository whose workflows have no error.
func writeLockfiles(ctx context.Context, resolvers []*resolver, options Options) error {
	if !options.writesLockfile() {
		return nil
	}
	unmatchedSelectors := slices.Clone(options.Update)
	for _, r := range resolvers {
		if r.hasErrors() {
			unmatchedSelectors = nil // a selector may match a source that was not reached
			continue
		}
		used := r.collectUsedPins()
		for key := range used {
			unmatchedSelectors = slices.DeleteFunc(unmatchedSelectors, func(selector string) bool { return matchesUpdate(selector, key) })
		}
		if err := r.writeLockfile(ctx, used); err != nil {
			return fmt.Errorf("update %s: %w", path.Join(r.root, lockfile.Path), err)
		}
	}
	if len(unmatchedSelectors) > 0 {
		return fmt.Errorf("cannot update %s: no workflow uses it", strings.Join(unmatchedSelectors, ", "))
	}
	return nil
}

// writeLockfile applies only this run's changes to the current gha.lock, which another process may have updated since it was read.
func (r *resolver) writeLockfile(ctx context.Context, used lockfile.Pins) error {
	defer r.local.close()
	if r.pins.ghaError != nil && !r.hasReadEveryUse(ctx) {
		return hint.Wrap(errors.New("the file is invalid, and regenerating it from part of the repository would lose pins"),
			"correct the file, or run gha lock --update-all on every workflow in a full checkout")
	}
	if r.pins.gha == nil {
		if isOmitted, _ := r.isIncompleteCheckout(ctx, lockfile.Path); isOmitted { // the first lockfile does not require Git
			return hint.Wrap(errors.New("the file is not checked out, and a new one would lose its pins"), "run git sparse-checkout add /gha.lock")
		}
	}
	unusedKeys := r.findUnusedKeys(ctx, used)
	applyChanges := func(pins lockfile.Pins) {
		for key, pin := range used {
			if _, exists := pins[key]; !exists || r.options.updatesEntry(key) {
				pins[key] = pin
			}
		}
		for _, key := range unusedKeys {
			delete(pins, key)
		}
	}
	if r.pins.gha != nil {
		updated := maps.Clone(r.pins.gha)
		applyChanges(updated)
		if maps.Equal(updated, r.pins.gha) {
			return nil // a read-only checkout could not be locked
		}
	}
	return lockfile.Update(ctx, r.local.dir, r.pins.ghaError != nil, applyChanges)
}
