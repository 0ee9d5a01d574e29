package gitfetch

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"os"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
)

// Limits on one commit of a repository.
const (
	maxFileSize       = 128 << 20 // GitHub accepts no file over 100 MiB
	maxTreeSize       = 1 << 30
	maxPackSize       = 2 * maxTreeSize
	maxDeltaBaseBytes = 4 * maxTreeSize
	maxEntryCount     = 200_000
)

// A Pack holds the objects of one commit. They are stored inflated in a file, so
// that memory use depends only on the largest object.
type Pack struct {
	revision       plumbing.Hash // a commit, or an annotated tag of one
	file           *os.File
	fileSize       int64
	deltaBaseBytes int64 // read back from file so far
	objects        map[plumbing.Hash]objectLocation
}

type objectLocation struct {
	kind         plumbing.ObjectType
	offset, size int64
}

// Close deletes the file of the pack.
func (p *Pack) Close() error { return errors.Join(p.file.Close(), os.Remove(p.file.Name())) }

// readPack does not use go-git's parser, which allocates whatever size a delta declares.
func readPack(reader io.Reader, dir, revision string) (*Pack, error) {
	file, err := os.CreateTemp(dir, "objects")
	if err != nil {
		return nil, err
	}
	pack := &Pack{revision: plumbing.NewHash(revision), file: file, objects: map[plumbing.Hash]objectLocation{}}
	if err := pack.scanObjects(packfile.NewScanner(reader)); err != nil {
		return nil, errors.Join(err, pack.Close())
	}
	return pack, nil
}

func (p *Pack) scanObjects(scanner *packfile.Scanner) error {
	_, objectCount, err := scanner.Header()
	if err != nil {
		return fmt.Errorf("read packfile: %w", err)
	}
	if objectCount > maxEntryCount {
		return newEntryLimitError()
	}
	byOffset := make(map[int64]objectLocation, objectCount)
	var buffer bytes.Buffer
	for range objectCount {
		header, err := scanner.NextObjectHeader()
		if err != nil {
			return fmt.Errorf("read packfile: %w", err)
		}
		if err := checkSize(uint64(header.Length), p.fileSize); err != nil {
			return err
		}
		buffer.Reset()
		buffer.Grow(int(header.Length))
		if _, _, err := scanner.NextObject(&buffer); err != nil {
			return fmt.Errorf("read packfile: %w", err)
		}
		kind, content := header.Type, buffer.Bytes()
		if kind.IsDelta() {
			base := byOffset[header.OffsetReference]
			if kind == plumbing.REFDeltaObject {
				base = p.objects[header.Reference]
			}
			kind = base.kind
			content, err = p.applyDelta(base, content)
			if err != nil {
				return err
			}
		}
		byOffset[header.Offset], err = p.addObject(kind, content)
		if err != nil {
			return err
		}
	}
	return nil
}

func (p *Pack) applyDelta(base objectLocation, delta []byte) ([]byte, error) {
	_, baseSizeWidth := binary.Uvarint(delta) // a delta starts with the sizes of its base and its result
	resultSize, resultSizeWidth := binary.Uvarint(delta[max(baseSizeWidth, 0):])
	if baseSizeWidth <= 0 || resultSizeWidth <= 0 {
		resultSize = math.MaxUint64
	}
	if err := checkSize(resultSize, p.fileSize); err != nil {
		return nil, err
	}
	p.deltaBaseBytes += base.size
	if p.deltaBaseBytes > maxDeltaBaseBytes {
		return nil, newRefusedError("the packfile of commit %s exceeds the delta base read limit of %d MiB", p.revision, maxDeltaBaseBytes>>20)
	}
	baseContent, err := p.readContent(base)
	if err != nil {
		return nil, err
	}
	content, err := packfile.PatchDelta(baseContent, delta)
	if err != nil {
		return nil, newRefusedError("the packfile of commit %s is malformed: %v", p.revision, err)
	}
	return content, nil
}

func (p *Pack) addObject(kind plumbing.ObjectType, content []byte) (objectLocation, error) {
	location := objectLocation{kind, p.fileSize, int64(len(content))}
	p.objects[plumbing.ComputeHash(kind, content)] = location
	p.fileSize += location.size
	_, err := p.file.Write(content)
	return location, err
}

func (p *Pack) readContent(location objectLocation) ([]byte, error) {
	content := make([]byte, location.size)
	_, err := p.file.ReadAt(content, location.offset)
	return content, err
}

// checkSize returns an error if an object of objectSize bytes, added to totalSize, exceeds a limit.
func checkSize(objectSize uint64, totalSize int64) error {
	switch {
	case objectSize > maxFileSize:
		return newRefusedError("a file exceeds the limit of %d MiB", maxFileSize>>20)
	case totalSize+int64(objectSize) > maxTreeSize:
		return newRefusedError("the repository exceeds the limit of %d MiB", maxTreeSize>>20)
	}
	return nil
}

func newEntryLimitError() error {
	return newRefusedError("the repository exceeds the limit of %d files and directories", maxEntryCount)
}
