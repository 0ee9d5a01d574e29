package security_test

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/gha-project/gha/conformance/harness"
	"github.com/gha-project/gha/shared/model/stream"
)

func TestSources(t *testing.T) {
	t.Parallel()
	harness.RunGitHubScripts(t, testscript.Params{
		Dir:  "testdata/sources",
		Cmds: harness.Commands{"redigest": redigestFile},
	})
}

// redigestFile gives an edited stream valid digests, so that only a check of its content can reject it.
func redigestFile(ts *testscript.TestScript, _ bool, args []string) {
	text, before := ts.ReadFile(args[0]), ""
	for text != before {
		before = text
		for line := range strings.Lines(before) {
			var record struct{ Kind, Digest string }
			ts.Check(json.Unmarshal([]byte(line), &record))
			digest := map[string]func(*testscript.TestScript, string) stream.Digest{
				"lock": computeDigestAs[*stream.Lock], "job": computeDigestAs[*stream.Job], "plan": computeDigestAs[*stream.Plan], "admission": computeDigestAs[*stream.Admission],
			}[record.Kind]
			if digest != nil {
				text = strings.ReplaceAll(text, record.Digest, string(digest(ts, line)))
			}
		}
	}
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(text), 0o666))
}

func computeDigestAs[R any](ts *testscript.TestScript, line string) stream.Digest {
	var fields map[string]json.RawMessage
	ts.Check(json.Unmarshal([]byte(line), &fields))
	delete(fields, "digest")
	content, err := json.Marshal(fields)
	ts.Check(err)
	var record R
	ts.Check(json.Unmarshal(content, &record))
	return stream.ComputeDigest(record)
}
