package broker

import (
	"context"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/gha-project/gha/shared/base/retry"
)

const (
	readCacheSize = 512
	// minReadInterval separates two reads of one key. Callers that arrive meanwhile share the second read.
	minReadInterval = time.Second
)

// A readCache shares upstream reads between requests. Unlike singleflight and memo.Map, it never
// returns the result of a read that started earlier than the caller allows, even one in progress.
type readCache[K comparable, V any] struct {
	entries *lru.Cache[K, *readCacheEntry[V]]
}

type readCacheEntry[V any] struct {
	semaphore chan struct{} // a mutex whose wait can be cancelled

	value     V
	valueTime time.Time // when the read that returned value started

	lastReadStart, lastReadEnd time.Time
	lastErr                    error
}

func newReadCache[K comparable, V any]() readCache[K, V] {
	return readCache[K, V]{newLRUCache[K, *readCacheEntry[V]](readCacheSize)}
}

// getOrRead returns the result of a read that started less than maxAge before the call.
// An error goes only to the callers that waited for that read, and does not evict an earlier value.
func (c readCache[K, V]) getOrRead(ctx context.Context, key K, maxAge time.Duration, read func() (V, error)) (zero V, _ error) {
	callTime := time.Now()
	entry := getOrAdd(c.entries, key, &readCacheEntry[V]{semaphore: make(chan struct{}, 1)})
	select {
	case entry.semaphore <- struct{}{}:
		defer func() { <-entry.semaphore }()
	case <-ctx.Done():
		return zero, ctx.Err()
	}
	switch {
	case callTime.Sub(entry.valueTime) < maxAge:
		return entry.value, nil
	case entry.lastErr != nil && entry.lastReadEnd.After(callTime):
		return zero, entry.lastErr
	}
	if err := retry.Sleep(ctx, time.Until(entry.lastReadStart.Add(minReadInterval))); err != nil {
		return zero, err
	}
	entry.lastReadStart = time.Now()
	value, err := read()
	entry.lastReadEnd = time.Now()
	entry.lastErr = err
	if err != nil {
		return zero, err
	}
	entry.value = value
	entry.valueTime = entry.lastReadStart
	return value, nil
}

func newLRUCache[K comparable, V any](size int) *lru.Cache[K, V] {
	cache, _ := lru.New[K, V](size) // fails only if size is less than 1
	return cache
}

// getOrAdd returns the value of key, after adding initial if there is none.
func getOrAdd[K comparable, V any](cache *lru.Cache[K, V], key K, initial V) V {
	if value, ok := cache.Get(key); ok {
		return value
	}
	if value, ok, _ := cache.PeekOrAdd(key, initial); ok {
		return value
	}
	return initial
}
