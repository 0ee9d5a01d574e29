// Package envfile gives each step its script and the files named by
// GITHUB_ENV, GITHUB_OUTPUT, GITHUB_STATE, GITHUB_PATH and GITHUB_STEP_SUMMARY,
// and reads what the step wrote there.
//
// Call [Pool.AcquireFiles] before a step and [Files.CollectEffects] after it. No two steps get the same path. Whatever a step
// does to its files, reading them does not block, leave their directory, or affect a later step. The caller
// applies and masks the effects.
package envfile

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"sync"
)

// Pool provides the files of one job's steps. It is safe for concurrent use.
//
// Creating and deleting six files would dominate the overhead of a short step, so unmodified files are reused, in
// a renamed directory.
type Pool struct {
	dir string

	mu   sync.Mutex
	root *os.Root
	idle []*slot
}

// NewPool returns a pool that keeps its files in dir, which must exist by the first Take.
func NewPool(dir string) *Pool { return &Pool{dir: dir} }

// AcquireFiles returns a set of empty files.
func (p *Pool) AcquireFiles() (*Files, error) {
	s, err := p.takeSlot()
	if err == nil {
		if err = s.createFiles(); err != nil {
			s.removeSlot()
		}
	}
	if err != nil {
		return nil, fmt.Errorf("create the step's files: %w", err)
	}
	return &Files{pool: p, slot: s, dir: filepath.Join(p.dir, s.name) + string(filepath.Separator)}, nil
}

func (p *Pool) takeSlot() (s *slot, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.root == nil {
		if p.root, err = os.OpenRoot(p.dir); err != nil {
			return nil, err
		}
	}
	for len(p.idle) > 0 {
		s, p.idle = p.idle[len(p.idle)-1], p.idle[:len(p.idle)-1]
		if s.isAtPath() {
			return s, nil
		}
		s.removeSlot()
	}
	return newSlot(p.root)
}

// Close removes the pool's files. Every set must have been collected.
func (p *Pool) Close() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, s := range p.idle {
		s.removeSlot()
	}
	root := p.root
	p.idle, p.root = nil, nil
	if root == nil {
		return nil
	}
	return root.Close()
}

// Files are the files of one step.
type Files struct {
	pool *Pool
	slot *slot
	dir  string
}

// Path returns the path of the file of kind k.
func (f *Files) Path(k Kind) string { return f.dir + k.Property() }

// WriteScript stores the step's script and returns its path, which ends in ext (such as ".sh").
func (f *Files) WriteScript(ext, text string) (path string, err error) {
	name := scriptName + ext
	if err := f.slot.writeFile(name, text); err != nil {
		return "", fmt.Errorf("write the step's script: %w", err)
	}
	return f.dir + name, nil
}

// CollectEffects reads the files and returns them to the pool; call it once. An error fails the step but, as on GitHub,
// the returned effects still apply.
func (f *Files) CollectEffects() (Effects, error) {
	s := f.slot
	f.slot = nil
	reusable := s.revokePaths()

	var effects Effects
	var errs []error
	for _, k := range Kinds {
		if s.files[k.Property()] == nil {
			errs = append(errs, effects.readFile(s.dir, k))
		}
	}
	if reusable && s.removeUnheldFiles() == nil {
		f.pool.mu.Lock()
		defer f.pool.mu.Unlock()
		f.pool.idle = append(f.pool.idle, s)
	} else {
		s.removeSlot()
	}
	return effects, errors.Join(errs...)
}

func generateSlotName() string { return "step-" + strconv.FormatUint(rand.Uint64(), 36) }
