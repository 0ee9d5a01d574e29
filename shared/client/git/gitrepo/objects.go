package gitrepo

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os/exec"
	"strconv"
	"strings"
)

const (
	sha1Length   = 40
	sha256Length = 64

	maxObjectSize = 64 << 20
)

// A Hash is a full SHA-1 or SHA-256 object ID in lower-case hexadecimal. The empty Hash means no object.
type Hash string

// String returns the digits, or 40 zeros for no object, as GitHub's payloads do.
func (h Hash) String() string { return cmp.Or(string(h), strings.Repeat("0", sha1Length)) }

// IsZero reports whether h names no object.
func (h Hash) IsZero() bool { return strings.Trim(string(h), "0") == "" }

// IsValid reports whether h has the form of an object ID.
func (h Hash) IsValid() bool {
	return (len(h) == sha1Length || len(h) == sha256Length) && strings.Trim(string(h), "0123456789abcdef") == ""
}

// errObjectMissing means that a name resolves to no object.
var errObjectMissing = errors.New("no such object")

type object struct {
	hash       Hash
	objectType string
	content    []byte
}

// An objectReader is one `git cat-file --batch` process, which serves all reads of a repository.
type objectReader struct {
	cmd    *exec.Cmd
	stdin  io.WriteCloser
	stdout *bufio.Reader
	stderr bytes.Buffer
}

func startObjectReader(cmd *exec.Cmd) (*objectReader, error) {
	reader := &objectReader{cmd: cmd}
	cmd.Stderr = &reader.stderr
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	reader.stdin, reader.stdout = stdin, bufio.NewReader(stdout)
	return reader, cmd.Start()
}

func (o *objectReader) close() {
	_ = o.stdin.Close()
	_, _ = io.Copy(io.Discard, o.stdout)
	_ = o.cmd.Wait() // a failure has already been returned by readObject
}

func (o *objectReader) readObject(name string) (object, error) {
	if _, err := io.WriteString(o.stdin, name+"\n"); err != nil {
		return object{}, err
	}
	header, err := o.stdout.ReadString('\n')
	if err != nil {
		return object{}, err
	}
	fields := strings.Fields(header) // HASH TYPE SIZE, or NAME missing
	if len(fields) != 3 || strings.HasSuffix(header, " missing\n") {
		return object{}, errObjectMissing
	}
	size, err := strconv.Atoi(fields[2])
	if err != nil || size > maxObjectSize {
		return object{}, fmt.Errorf("expected at most %d bytes, got %s", maxObjectSize, fields[2])
	}
	content := make([]byte, size+len("\n"))
	_, err = io.ReadFull(o.stdout, content)
	return object{Hash(fields[0]), fields[1], content[:size]}, err
}

// ensureObjectReader starts the process that reads objects, unless it is running.
func (r *Repository) ensureObjectReader() error {
	if r.objects != nil {
		return nil
	}
	reader, err := startObjectReader(r.git.Command(r.ctx, "cat-file", "--batch"))
	if err != nil {
		return fmt.Errorf("git cat-file: %w", err)
	}
	r.objects = reader
	return nil
}

// readObject returns the object that a revision expression names.
func (r *Repository) readObject(name string) (object, error) {
	if strings.ContainsAny(name, "\n\x00") {
		return object{}, errObjectMissing
	}
	if err := r.ensureObjectReader(); err != nil {
		return object{}, err
	}
	reader := r.objects
	result, err := reader.readObject(name)
	if err != nil && !errors.Is(err, errObjectMissing) {
		r.RefreshObjects()
		return object{}, fmt.Errorf("git cat-file: %s", cmp.Or(strings.TrimSpace(reader.stderr.String()), err.Error()))
	}
	return result, err
}

// ReadFile returns a file of commit, by its path from the opened directory.
func (r *Repository) ReadFile(commit *Commit, path string) ([]byte, error) {
	blob, err := r.readObject(commit.Hash.String() + ":" + r.prefix + path)
	if errors.Is(err, errObjectMissing) || err == nil && blob.objectType != "blob" {
		return nil, fs.ErrNotExist
	}
	return blob.content, err
}
