package blob

import (
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"sync"

	"github.com/gha-project/gha/shared/base/tempdir"
)

// The first two limits are Azure's.
const (
	maxBlocks    = 100_000
	maxIDBytes   = 88
	maxListBytes = 8 << 20

	// A client may send hundreds of blocks concurrently. Those beyond maxWriters wait in their sockets.
	maxWriters  = 4
	bufferBytes = 1 << 20
)

var buffers = sync.Pool{New: func() any { return new([bufferBytes]byte) }}

// An Upload collects one blob in a file.
//
// Blocks arrive in any order, and only the block list gives the final order. Each block is written at its probable
// offset, so that a commit moves few bytes or none.
type Upload struct {
	dir   *tempdir.Dir
	file  *os.File
	limit int64

	hasChecksum bool

	// layout is read-locked while a block is written, and write-locked while blocks move.
	layout  sync.RWMutex
	writers chan struct{}
	writing sync.Mutex

	mu          sync.Mutex
	blocks      map[string]*block
	grid        blockGrid
	end         int64
	isCommitted bool   // the file is exactly the last committed list
	checksum    uint32 // of the last committed list
	closed      bool
}

type block struct {
	offset, size   int64
	checksum       uint32
	busy, complete bool
}

// FileName is the name of an upload's file.
const FileName = "archive"

// Create starts an upload of at most limit bytes, in a directory of its own under base.
func Create(base string, limit int64) (*Upload, error) {
	dir, err := tempdir.New(base)
	if err != nil {
		return nil, err
	}
	file, err := os.OpenFile(filepath.Join(dir.Path, FileName), os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return nil, errors.Join(err, dir.Remove())
	}
	return &Upload{dir: dir, file: file, limit: limit, writers: make(chan struct{}, maxWriters), blocks: map[string]*block{}}, nil
}

// Path returns the upload's file.
func (u *Upload) Path() string { return u.file.Name() }

// EnableChecksum makes the upload compute a CRC-32C while it receives blocks. Call it before the first request.
func (u *Upload) EnableChecksum() { u.hasChecksum = true }

// GetChecksum returns the CRC-32C of the committed blob. It requires [Upload.EnableChecksum].
func (u *Upload) GetChecksum() uint32 {
	u.layout.RLock()
	defer u.layout.RUnlock()
	return u.checksum
}

// Finish closes the upload. It fails unless the client committed a blob of size bytes. If durable is true, it
// syncs the file.
func (u *Upload) Finish(size int64, durable bool) (err error) {
	u.layout.Lock()
	defer u.layout.Unlock()
	switch {
	case !u.isCommitted:
		err = errors.New("the upload was not completed")
	case u.end != size:
		err = fmt.Errorf("the upload is incomplete: expected %d bytes, got %d", size, u.end)
	case durable:
		err = u.file.Sync()
	}
	u.closed = true
	return errors.Join(err, u.file.Close())
}

// Discard closes the upload and removes its directory, including the file unless that was moved.
func (u *Upload) Discard() {
	_ = u.file.Close() // it may already be closed
	u.dir.Discard()
}

// ServeHTTP handles the client's Put requests.
func (u *Upload) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if err := u.handlePut(r); err != nil {
		drainBody(r)
		WriteError(w, err)
		return
	}
	setBlobHeaders(w, r.ContentLength)
	w.WriteHeader(http.StatusCreated)
}

func (u *Upload) handlePut(r *http.Request) error {
	if r.Method != http.MethodPut {
		return newError(http.StatusForbidden, "AuthorizationPermissionMismatch", "this URL is for writing")
	}
	switch query := r.URL.Query(); query.Get("comp") {
	case "":
		if err := u.putBlock("", r); err != nil {
			return err
		}
		return u.commitBlocks([]string{""})
	case "block":
		id := query.Get("blockid")
		if id == "" || len(id) > maxIDBytes {
			return newError(http.StatusBadRequest, "InvalidBlockId", "a block id has 1 to %d characters", maxIDBytes)
		}
		return u.putBlock(id, r)
	case "blocklist":
		var list struct {
			IDs []string `xml:",any"` // Latest, Committed and Uncommitted alike
		}
		if err := xml.NewDecoder(io.LimitReader(r.Body, maxListBytes)).Decode(&list); err != nil {
			return newError(http.StatusBadRequest, "InvalidXmlDocument", "block list: %v", err)
		}
		return u.commitBlocks(list.IDs)
	default:
		return newError(http.StatusBadRequest, "UnsupportedQueryParameter", "comp=%q is not served", query.Get("comp"))
	}
}

func (u *Upload) putBlock(id string, r *http.Request) error {
	u.layout.RLock()
	defer u.layout.RUnlock()
	b, err := u.allocateBlock(id, r.ContentLength)
	if err != nil {
		return err
	}
	err = u.writeBlock(b, r.Body)

	u.mu.Lock()
	defer u.mu.Unlock()
	b.busy, b.complete = false, err == nil
	return err
}

// writeBlock writes full buffers, however the bytes arrive, because few large writes cost the kernel less.
func (u *Upload) writeBlock(b *block, body io.Reader) error {
	u.writers <- struct{}{}
	defer func() { <-u.writers }()
	buffer := buffers.Get().(*[bufferBytes]byte)
	defer buffers.Put(buffer)
	b.checksum = 0 // the block may be resent
	for done := int64(0); done < b.size; done += bufferBytes {
		chunk := buffer[:min(bufferBytes, b.size-done)]
		if _, err := io.ReadFull(body, chunk); err != nil {
			return err
		}
		if u.hasChecksum {
			b.checksum = updateChecksum(b.checksum, chunk)
		}
		if err := u.writeAt(chunk, b.offset+done); err != nil {
			return err
		}
	}
	return nil
}

// writeAt serializes writes, because concurrent writers would spin on the file's lock in the kernel.
func (u *Upload) writeAt(chunk []byte, offset int64) error {
	u.writing.Lock()
	defer u.writing.Unlock()
	preallocateRange(u.file, offset, int64(len(chunk)))
	_, err := u.file.WriteAt(chunk, offset)
	return err
}

// allocateBlock reserves a range for a block. A resent block keeps its range, so that a retry does not shift later
// blocks.
func (u *Upload) allocateBlock(id string, size int64) (*block, error) {
	u.mu.Lock()
	defer u.mu.Unlock()
	b := u.blocks[id]
	switch {
	case u.closed:
		return nil, newClosedError()
	case size < 0:
		return nil, newError(http.StatusLengthRequired, "MissingContentLengthHeader", "Content-Length is required")
	case b != nil && !b.busy && b.size == size:
	case len(u.blocks) >= maxBlocks:
		return nil, newError(http.StatusConflict, "BlockCountExceedsLimit", "a blob has at most %d blocks", maxBlocks)
	default:
		b = &block{offset: u.grid.chooseOffset(id, size, u.end), size: size}
		if size > u.limit-b.offset {
			return nil, u.newTooLargeError()
		}
		u.blocks[id] = b
		u.end = max(u.end, b.offset+size)
	}
	b.busy, b.complete, u.isCommitted = true, false, false
	return b, nil
}

// A move copies a block to its offset in the committed list.
type move struct{ from, to, size int64 }

func (u *Upload) commitBlocks(ids []string) error {
	u.layout.Lock()
	defer u.layout.Unlock()
	if u.closed {
		return newClosedError()
	}
	var moves []move
	var end int64
	var checksum uint32
	kept := make(map[string]*block, len(ids))
	for _, id := range ids {
		b := u.blocks[id]
		if b == nil || !b.complete {
			return newError(http.StatusBadRequest, "InvalidBlockList", "block %q was not uploaded", id)
		}
		if b.size > u.limit-end {
			return u.newTooLargeError()
		}
		if b.offset != end {
			moves = append(moves, move{b.offset, end, b.size})
		}
		kept[id] = &block{offset: end, size: b.size, checksum: b.checksum, complete: true}
		checksum = combineChecksums(checksum, b.checksum, b.size)
		end += b.size
	}
	u.grid.isDisabled = true
	u.blocks, u.isCommitted = map[string]*block{}, false // if moving fails, no block can be trusted
	if err := errors.Join(u.moveBlocks(moves), u.file.Truncate(end)); err != nil {
		return err
	}
	u.blocks, u.end, u.checksum, u.isCommitted = kept, end, checksum, true
	return nil
}

// moveBlocks copies through a scratch file, because one block's target range may be another's source.
func (u *Upload) moveBlocks(moves []move) error {
	if len(moves) == 0 {
		return nil
	}
	scratch, err := os.CreateTemp(u.dir.Path, "")
	if err != nil {
		return err
	}
	defer os.Remove(scratch.Name())
	defer scratch.Close()
	for _, m := range moves {
		if err := copyRange(scratch, m.to, u.file, m.from, m.size); err != nil {
			return err
		}
	}
	for _, m := range moves {
		if err := copyRange(u.file, m.to, scratch, m.to, m.size); err != nil {
			return err
		}
	}
	return nil
}

// copyRange seeks, rather than wrap the files, so that the kernel does the copying.
func copyRange(dst *os.File, to int64, src *os.File, from, size int64) error {
	if _, err := dst.Seek(to, io.SeekStart); err != nil {
		return err
	}
	if _, err := src.Seek(from, io.SeekStart); err != nil {
		return err
	}
	_, err := io.CopyN(dst, src, size)
	return err
}

func newClosedError() error {
	return newError(http.StatusConflict, "BlobImmutableDueToPolicy", "the upload is finished")
}

func (u *Upload) newTooLargeError() error {
	return newError(http.StatusRequestEntityTooLarge, "RequestBodyTooLarge", "the upload is larger than the limit of %d bytes", u.limit)
}
