package stream

import "slices"

// Clone returns a copy of s that stages can change without affecting s. Workflow and facts
// records are copied, because stages update them. All other records are immutable, and shared.
func (s *Stream) Clone() *Stream {
	clone := *s
	clone.Workflows = cloneRecords(s.Workflows)
	clone.Facts = cloneRecords(s.Facts)
	clone.Events = slices.Clone(s.Events)
	clone.Locks = slices.Clone(s.Locks)
	clone.Jobs = slices.Clone(s.Jobs)
	clone.Plans = slices.Clone(s.Plans)
	clone.Deferred = slices.Clone(s.Deferred)
	clone.Diagnostics = slices.Clone(s.Diagnostics)
	clone.Results = slices.Clone(s.Results)
	return &clone
}

func cloneRecords[R any](records []*R) []*R {
	clones := slices.Clone(records)
	for i, record := range records {
		clones[i] = new(*record)
	}
	return clones
}
