package twirp

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

type sample struct {
	OK   bool     `json:"ok" proto:"1"`
	Key  string   `json:"key" proto:"2"`
	Size Int64    `json:"size_bytes" proto:"3"`
	More []string `json:"more" proto:"4"`
}

func TestDecodeJSON_AcceptsBothNameAndNumberForms(t *testing.T) {
	for _, text := range []string{`{"size_bytes":"5","new":{}}`, `{"sizeBytes":5,"key":null}`} {
		var actual sample
		if err := decodeJSON([]byte(text), &actual); err != nil || actual.Size != 5 {
			t.Errorf("%s: got %+v, %v", text, actual, err)
		}
	}
}

func TestDecodeProto_SkipsUnknownFields(t *testing.T) {
	var actual sample
	wire := "\x12\x01k" + "\x4a\x02\x08\x01" + "\x18\x96\x01" + "\x55abcd" + "\x59abcdefgh" + "\x22\x01a\x22\x00"
	if err := decodeProto([]byte(wire), &actual); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(sample{Key: "k", Size: 150, More: []string{"a", ""}}, actual); diff != "" {
		t.Error(diff)
	}
}

func TestDecodeProto_RejectsTruncatedInput(t *testing.T) {
	for _, wire := range []string{"\x12", "\x12\x05abc", "\x18\x96", "\x55ab", "\x13", "\x12\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01"} {
		if err := decodeProto([]byte(wire), &sample{}); !strings.HasPrefix(fmt.Sprint(err), "invalid protobuf: ") {
			t.Errorf("%q: expected a protobuf error, got %v", wire, err)
		}
	}
}

func FuzzProtobufRoundTrip(f *testing.F) {
	f.Add([]byte("\x08\x01\x12\x01k\x18\x96\x01"))
	f.Fuzz(func(t *testing.T, wire []byte) {
		var first, second sample
		if decodeProto(wire, &first) != nil {
			return
		}
		first.More = nil // only requests have lists
		wire, err := encodeProto(first)
		if err != nil || decodeProto(wire, &second) != nil || !cmp.Equal(first, second) {
			t.Errorf("got %+v, expected %+v (%v)", second, first, err)
		}
	})
}
