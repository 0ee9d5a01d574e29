// Package blob implements the part of Azure's blob protocol that the toolkit's clients use: Put Blob, Put Block,
// Put Block List, and ranged reads.
//
// An [Upload] receives one blob into a file and [Serve] sends one, both in constant memory. The caller authorizes
// requests.
package blob

import (
	"crypto/rand"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
)

// An Error is an error response in Azure's format.
type Error struct {
	Status  int `xml:"-"`
	Code    string
	Message string
}

func (e *Error) Error() string { return e.Message }

func newError(status int, code, format string, args ...any) *Error {
	return &Error{status, code, fmt.Sprintf(format, args...)}
}

// WriteError writes err as the response. Clients retry 500 and 503 for a minute, so a storage error, which is not
// transient, is sent as 507.
func WriteError(w http.ResponseWriter, err error) {
	blobErr, ok := errors.AsType[*Error](err)
	if !ok {
		blobErr = newError(http.StatusInsufficientStorage, "StorageFailure", "%v", err)
	}
	w.Header().Set("Content-Type", "application/xml")
	w.Header().Set("X-Ms-Error-Code", blobErr.Code)
	w.WriteHeader(blobErr.Status)
	_ = xml.NewEncoder(w).Encode(blobErr) // the client may have disconnected
}

// Serve responds to a GET or HEAD request with the file at path. Headers that are already set are kept.
func Serve(w http.ResponseWriter, r *http.Request, path string) {
	if r.Method != http.MethodGet && r.Method != http.MethodHead {
		WriteError(w, newError(http.StatusForbidden, "AuthorizationPermissionMismatch", "this URL is for reading"))
		return
	}
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		err = newError(http.StatusNotFound, "BlobNotFound", "the blob has been removed")
	}
	if err != nil {
		WriteError(w, err)
		return
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		WriteError(w, err)
		return
	}
	if ranges := r.Header.Get("X-Ms-Range"); ranges != "" {
		r.Header.Set("Range", ranges)
	}
	if w.Header().Get("Content-Type") == "" {
		w.Header().Set("Content-Type", "application/octet-stream")
	}
	setBlobHeaders(w, info.Size())
	http.ServeContent(w, r, "", info.ModTime(), file)
}

// setBlobHeaders sets the headers without which Azure's clients reject a reply.
func setBlobHeaders(w http.ResponseWriter, size int64) {
	w.Header().Set("ETag", fmt.Sprintf(`"%#x"`, size)) // the content of a URL never changes
	w.Header().Set("X-Ms-Blob-Type", "BlockBlob")
	w.Header().Set("X-Ms-Request-Id", rand.Text())
}

// drainBody reads the rest of a request. A client that is disconnected while sending reports a broken pipe and
// retries, without reading the error response.
func drainBody(r *http.Request) { _, _ = io.Copy(io.Discard, r.Body) }
