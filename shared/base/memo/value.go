package memo

import "sync"

// A Value caches one result. Unlike [sync.OnceValue] it allocates nothing, so it suits
// the fields of numerous objects. Its zero value is ready to use, and must not be copied.
type Value[V any] struct {
	once  sync.Once
	value V
}

// Do returns the cached result, or calls compute.
func (v *Value[V]) Do(compute func() V) V {
	v.once.Do(func() { v.value = compute() })
	return v.value
}
