package policy

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/gha-project/gha/shared/lang/diag"
	"github.com/gha-project/gha/shared/model/config"
	"github.com/gha-project/gha/shared/model/stream"
)

// newAdmission returns the admission record of s, and sorts its diagnostics.
func newAdmission(s *stream.Stream, profile string, policy config.Policy) *stream.Admission {
	s.Diagnostics = s.Diagnostics.Sorted()
	a := &stream.Admission{
		Profile: profile, Policy: policy,
		Plans: listDigests(s.Plans), Deferred: listDigests(s.Deferred), Errors: []stream.Digest{},
		Refused: append([]string{}, slices.Sorted(maps.Keys(s.FindFailedWorkflows()))...),
	}
	for _, d := range s.Diagnostics {
		if d.Severity == diag.Error {
			a.Errors = append(a.Errors, stream.ComputeDigest(d))
		}
	}
	// The field names are part of the digest, and so of the stream format.
	rest := struct {
		Begin       stream.Begin
		Records     []stream.Digest
		Marks       []stream.Annotations
		Diagnostics diag.List
	}{s.Begin, slices.Concat(listDigests(s.Workflows), listDigests(s.Events), listDigests(s.Facts), listDigests(s.Locks), listDigests(s.Jobs)), nil, s.Diagnostics}
	for _, w := range s.Workflows {
		rest.Marks = append(rest.Marks, w.Annotations)
	}
	if len(rest.Diagnostics) == 0 {
		rest.Diagnostics = nil
	}
	a.Rest = stream.ComputeDigest(rest)
	return stream.SetDigest(a)
}

func listDigests[R stream.DigestedRecord](records []R) []stream.Digest {
	list := make([]stream.Digest, len(records))
	for i, r := range records {
		list[i] = r.GetDigest()
	}
	return list
}

func compareAdmissions(actual, expected *stream.Admission) error {
	for _, part := range []struct {
		name             string
		actual, expected []stream.Digest
	}{{"plans", actual.Plans, expected.Plans}, {"deferred jobs", actual.Deferred, expected.Deferred}, {"errors", actual.Errors, expected.Errors}} {
		if len(part.actual) != len(part.expected) {
			return fmt.Errorf("expected %d %s, got %d", len(part.expected), part.name, len(part.actual))
		}
	}
	if actual.Digest != expected.Digest {
		return errors.New("a record was changed, added, dropped or moved")
	}
	return nil
}
