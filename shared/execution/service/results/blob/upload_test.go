package blob_test

import (
	"bytes"
	"encoding/base64"
	"errors"
	"flag"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/gha-project/gha/shared/execution/service/results/blob"
)

func createUpload(t testing.TB, limit int64) *blob.Upload {
	u, err := blob.Create(t.TempDir(), limit)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(u.Discard)
	return u
}

// sendPut returns Azure's code for the refusal, or "".
func sendPut(u *blob.Upload, query string, size int, body io.Reader) string {
	r := httptest.NewRequest(http.MethodPut, "/?"+query, body)
	r.ContentLength = int64(size)
	w := httptest.NewRecorder()
	u.ServeHTTP(w, r)
	return w.Header().Get("X-Ms-Error-Code")
}

func putText(u *blob.Upload, query, text string) string {
	return sendPut(u, query, len(text), strings.NewReader(text))
}

func sendBlockList(u *blob.Upload, ids ...string) string {
	return putText(u, "comp=blocklist", "<BlockList><Latest>"+strings.Join(ids, "</Latest><Latest>")+"</Latest></BlockList>")
}

func TestUpload_AssemblesBlocksInListOrder(t *testing.T) {
	_ = flag.Set("rapid.seed", "1")
	rapid.Check(t, func(rt *rapid.T) {
		u, sent := createUpload(t, 1<<20), map[string][]byte{}
		var ids []string
		for range rapid.IntRange(1, 12).Draw(rt, "blocks") {
			id := strconv.Itoa(rapid.IntRange(0, 5).Draw(rt, "id"))
			if rapid.IntRange(0, 9).Draw(rt, "form") < 9 {
				id = base64.StdEncoding.EncodeToString([]byte(strings.Repeat("0", 47) + id)) // as the toolkit's are
			}
			sent[id] = rapid.SliceOfN(rapid.Byte(), 0, 4).Draw(rt, "content")
			if code := putText(u, "comp=block&blockid="+id, string(sent[id])); code != "" {
				rt.Fatal(code)
			}
			ids = append(ids, id)
		}
		list := rapid.SliceOfN(rapid.SampledFrom(ids), 1, 8).Draw(rt, "list")
		expected := []byte{}
		for _, id := range list {
			expected = append(expected, sent[id]...)
		}
		for range 2 { // a client that misses the reply commits again
			if code := sendBlockList(u, list...); code != "" {
				rt.Fatal(code)
			}
		}
		if err := u.Finish(int64(len(expected)), false); err != nil {
			rt.Fatal(err)
		}
		if actual, _ := os.ReadFile(u.Path()); !bytes.Equal(actual, expected) {
			rt.Fatalf("got %v, expected %v", actual, expected)
		}
	})
}

func TestUpload_WritesNumberedBlocksAtFinalOffset(t *testing.T) {
	u := createUpload(t, 5)
	for _, block := range []struct{ number, text string }{{"1", "cd"}, {"2", "e"}, {"0", "ab"}} {
		putText(u, "comp=block&blockid="+base64.StdEncoding.EncodeToString([]byte(strings.Repeat("0", 47)+block.number)), block.text)
	}
	if actual, _ := os.ReadFile(u.Path()); string(actual) != "abcde" {
		t.Errorf("before the commit, got %q", actual)
	}
}

func TestUpload_RequiresResendOfInterruptedBlock(t *testing.T) {
	u := createUpload(t, 100)
	truncated := io.MultiReader(strings.NewReader("ab"), iotest.ErrReader(errors.New("reset")))
	actual := []string{sendPut(u, "comp=block&blockid=a", 4, truncated), sendBlockList(u, "a"), putText(u, "comp=block&blockid=a", "abcd"), sendBlockList(u, "a")}
	if diff := cmp.Diff([]string{"StorageFailure", "InvalidBlockList", "", ""}, actual); diff != "" {
		t.Error(diff)
	}
}

func TestFinish_RejectsIncompleteBlob(t *testing.T) {
	for name, c := range map[string]struct {
		calls    func(*blob.Upload)
		expected string
	}{
		"nothing sent":     {func(*blob.Upload) {}, "not completed"},
		"no list":          {func(u *blob.Upload) { putText(u, "comp=block&blockid=a", "abcd") }, "not completed"},
		"too short":        {func(u *blob.Upload) { putText(u, "", "abc") }, "expected 4 bytes, got 3"},
		"a block too late": {func(u *blob.Upload) { putText(u, "", "ab"); putText(u, "comp=block&blockid=a", "cd") }, "not completed"},
	} {
		u := createUpload(t, 100)
		c.calls(u)
		if err := u.Finish(4, false); err == nil || !strings.Contains(err.Error(), c.expected) {
			t.Errorf("%s: got %v, expected %q", name, err, c.expected)
		}
	}
}

func TestUpload_RejectsInvalidRequests(t *testing.T) {
	u := createUpload(t, 6)
	actual := []string{
		putText(u, "", "1234567"),
		sendPut(u, "", -1, strings.NewReader("x")),
		putText(u, "comp=block", "x"),
		putText(u, "comp=appendblock", "x"),
		putText(u, "comp=blocklist", "<BlockList"),
		putText(u, "comp=block&blockid=a", "1234"),
		sendBlockList(u, "a", "a"),
		sendBlockList(u, "a"),
	}
	if err := u.Finish(4, true); err != nil {
		t.Fatal(err)
	}
	actual = append(actual, putText(u, "comp=block&blockid=a", "evil"), sendBlockList(u, "a"))
	expected := []string{
		"RequestBodyTooLarge", "MissingContentLengthHeader", "InvalidBlockId", "UnsupportedQueryParameter", "InvalidXmlDocument",
		"", "RequestBodyTooLarge", "", "BlobImmutableDueToPolicy", "BlobImmutableDueToPolicy",
	}
	if diff := cmp.Diff(expected, actual); diff != "" {
		t.Error(diff)
	}
}

func TestServe_SupportsBothRangeHeaders(t *testing.T) {
	path := filepath.Join(t.TempDir(), "blob")
	if err := os.WriteFile(path, []byte("0123456789"), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, header := range []string{"Range", "x-ms-range"} {
		w, r := httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, "/", nil)
		r.Header.Set(header, "bytes=2-4")
		blob.Serve(w, r, path)
		if actual := w.Header().Get("Content-Range") + " " + w.Body.String(); actual != "bytes 2-4/10 234" {
			t.Errorf("%s: got %q", header, actual)
		}
	}
}
