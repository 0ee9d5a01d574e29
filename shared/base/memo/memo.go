// Package memo caches the results of a function by key, and runs one call per key at a time.
package memo

import (
	"context"
	"sync"
)

// A Map caches results by key. Its zero value is ready to use.
type Map[K comparable, V any] struct {
	// KeepErrors also caches an error, unless the context of its caller was cancelled.
	// Otherwise the next caller computes the result again.
	KeepErrors bool

	entries sync.Map
}

type entry[V any] struct {
	semaphore chan struct{} // a mutex whose wait can be cancelled
	isCached  bool
	value     V
	err       error
}

// Do returns the cached result for key, or calls compute.
func (m *Map[K, V]) Do(ctx context.Context, key K, compute func() (V, error)) (V, error) {
	stored, _ := m.entries.LoadOrStore(key, &entry[V]{semaphore: make(chan struct{}, 1)})
	result := stored.(*entry[V])
	select {
	case result.semaphore <- struct{}{}:
		defer func() { <-result.semaphore }()
	case <-ctx.Done():
		var zero V
		return zero, ctx.Err()
	}
	if !result.isCached {
		result.value, result.err = compute()
		result.isCached = result.err == nil || m.KeepErrors && ctx.Err() == nil
	}
	return result.value, result.err
}
