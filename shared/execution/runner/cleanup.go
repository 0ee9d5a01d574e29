package runner

import (
	"errors"
	"slices"
	"sync"
)

// A cleanupStack holds the functions that release a job's resources. Background steps push concurrently.
type cleanupStack struct {
	mu        sync.Mutex
	functions []func() error
}

func (c *cleanupStack) push(fn func() error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.functions = append(c.functions, fn)
}

// pushFunc is push for a function that cannot fail.
func (c *cleanupStack) pushFunc(fn func()) {
	c.push(func() error {
		fn()
		return nil
	})
}

// runAll calls every function in reverse order, once all steps have ended, and joins the errors.
func (c *cleanupStack) runAll() (err error) {
	for _, fn := range slices.Backward(c.functions) {
		err = errors.Join(err, fn())
	}
	return err
}
