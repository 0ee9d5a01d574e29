package blob

import (
	"hash/crc32"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
)

func TestUpload_ChecksumMatchesCommittedFile(t *testing.T) {
	upload, err := Create(t.TempDir(), 16<<20)
	if err != nil {
		t.Fatal(err)
	}
	defer upload.Discard()
	upload.EnableChecksum()
	sendPut := func(query, body string) {
		response := httptest.NewRecorder()
		upload.ServeHTTP(response, httptest.NewRequest(http.MethodPut, "/?"+query, strings.NewReader(body)))
		if response.Code != http.StatusCreated {
			t.Fatalf("%s: expected status 201, got %d: %s", query, response.Code, response.Body)
		}
	}
	random := rand.NewChaCha8([32]byte{})
	for range 2 { // the second iteration resends each block with other content
		for id, size := range map[string]int{"large": 2*bufferBytes + 3, "small": 77, "empty": 0, "unused": 5} {
			content := make([]byte, size)
			_, _ = random.Read(content) // never fails
			sendPut("comp=block&blockid="+id, string(content))
		}
	}
	for _, ids := range []string{"small large empty small", "large small", ""} {
		list := ""
		for id := range strings.FieldsSeq(ids) {
			list += "<Latest>" + id + "</Latest>"
		}
		sendPut("comp=blocklist", "<BlockList>"+list+"</BlockList>")
		content, err := os.ReadFile(upload.Path())
		if expected := crc32.Checksum(content, crc32.MakeTable(crc32.Castagnoli)); err != nil || upload.GetChecksum() != expected {
			t.Errorf("blocks %q: expected %08x, got %08x, %v", ids, expected, upload.GetChecksum(), err)
		}
	}
}
