package stream_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/gha-project/gha/shared/compiler/event"
	"github.com/gha-project/gha/shared/compiler/lock"
	"github.com/gha-project/gha/shared/compiler/parse"
	"github.com/gha-project/gha/shared/compiler/plan"
	"github.com/gha-project/gha/shared/compiler/policy"
	"github.com/gha-project/gha/shared/model/config"
	"github.com/gha-project/gha/shared/model/stream"
)

// compileFixture returns a stream with each kind of record that precedes a run.
func compileFixture(t testing.TB) string {
	s, settings := stream.New(t.TempDir()), &config.Config{}
	assertNoError(t, os.CopyFS(s.Begin.Dir, os.DirFS("testdata/repository")))
	parse.Run(s, parse.FindTargets(s.Begin.Dir, []string{"."}))
	preset, err := settings.ResolvePolicy(config.Local)
	assertNoError(t, errors.Join(err, event.Run(t.Context(), s, event.Options{}), lock.Run(t.Context(), s, lock.Options{}),
		plan.Run(s, nil), policy.Run(s, policy.Options{Profile: config.Local, Policy: preset})))
	if len(s.Plans) != 4 || len(s.Deferred) != 1 {
		t.Fatalf("expected 4 plans and 1 deferred job, got %d and %d: %v", len(s.Plans), len(s.Deferred), s.Diagnostics)
	}
	return encodeStream(t, s)
}

func assertNoError(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func encodeStream(t testing.TB, s *stream.Stream) string {
	var out strings.Builder
	assertNoError(t, s.Write(&out))
	return out.String()
}

// reformatJSON sorts keys, and encodes strings and numbers differently, as jq does.
func reformatJSON(t *testing.T, text string) string {
	var out bytes.Buffer
	for line := range strings.Lines(text) {
		var record any
		assertNoError(t, json.Unmarshal([]byte(line), &record))
		assertNoError(t, json.NewEncoder(&out).Encode(record))
	}
	return out.String()
}

func TestRead_RoundTripsAnyFormatting(t *testing.T) {
	expected := compileFixture(t)
	for name, text := range map[string]string{
		"as written": expected, "reformatted": reformatJSON(t, expected), "no last newline": strings.TrimSpace(expected),
		"saved on Windows": "\ufeff" + strings.ReplaceAll(expected, "\n", "\r\n\r\n"),
	} {
		t.Run(name, func(t *testing.T) {
			s, err := stream.Read(strings.NewReader(text))
			assertNoError(t, err)
			if diff := cmp.Diff(expected, encodeStream(t, s)); diff != "" {
				t.Error(diff)
			}
			if workflows, _, err := policy.CheckAdmission(s, &config.Config{}); len(workflows) != 1 {
				t.Errorf("expected 1 admitted workflow, got %d and error %v", len(workflows), err)
			}
		})
	}
}

func TestRead_DetectsTruncationAtAnyOffset(t *testing.T) {
	text := compileFixture(t)
	for end := strings.Index(text, "\n"); end < len(text)-1; end += 97 {
		if _, err := stream.Read(strings.NewReader(text[:end])); !errors.Is(err, stream.ErrTruncated) {
			t.Fatalf("truncated at offset %d: expected ErrTruncated, got %v", end, err)
		}
	}
}

func TestAdmission_DetectsAnyDroppedRecord(t *testing.T) {
	lines := slices.Collect(strings.Lines(compileFixture(t)))
	for i, line := range lines {
		s, err := stream.Read(strings.NewReader(strings.Join(slices.Concat(lines[:i], lines[i+1:]), "")))
		if err == nil {
			_, _, err = policy.CheckAdmission(s, &config.Config{})
		}
		if err == nil {
			t.Errorf("expected an error without the record %.60s", line)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add(compileFixture(f))
	f.Fuzz(func(t *testing.T, text string) {
		if s, err := stream.Read(strings.NewReader(text)); err == nil {
			_, _, _ = policy.CheckAdmission(s, &config.Config{})
			_, err = stream.Read(strings.NewReader(encodeStream(t, s)))
			assertNoError(t, err)
		}
	})
}

// readGolden returns a stream, with results, that the first release wrote. Never regenerate it.
func readGolden(t *testing.T) string {
	golden, err := os.ReadFile("testdata/format1.jsonl")
	assertNoError(t, err)
	return string(golden)
}

func TestWrite_PreservesEncodingAndDigestsOfFormat1(t *testing.T) {
	golden := readGolden(t)
	s, err := stream.Read(strings.NewReader(golden))
	assertNoError(t, err)
	if diff := cmp.Diff(golden, encodeStream(t, s)); diff != "" {
		t.Errorf("(-expected +actual):\n%s", diff)
	}
}

func TestRead_RejectsInvalidRecord(t *testing.T) {
	const end = `{"kind":"end"}` + "\n"
	golden := readGolden(t)
	for name, test := range map[string]struct{ old, new, expected string }{
		"edited":           {`"actor":"`, `"actor":"x`, "event record: the record was edited"},
		"unknown field":    {`"actor":`, `"extra":1,"actor":`, `unknown object member name "extra"`},
		"duplicate field":  {`"actor":`, `"actor":"x","actor":`, `duplicate object member name "actor"`},
		"unknown kind":     {end, `{"kind":"other"}` + "\n" + end, "other record: unknown kind"},
		"other format":     {`"format":1`, `"format":2`, "expected format 1, got 2"},
		"record after end": {end, end + end, "a record follows the end record"},
		"two on one line":  {"\n" + `{"kind":"facts"`, `{"kind":"facts"`, "after top-level value"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := stream.Read(strings.NewReader(strings.Replace(golden, test.old, test.new, 1)))
			if err == nil || !strings.Contains(err.Error(), test.expected) {
				t.Errorf("expected an error with %q, got %v", test.expected, err)
			}
		})
	}
}
