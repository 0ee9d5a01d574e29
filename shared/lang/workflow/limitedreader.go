package workflow

import (
	"bytes"
	"errors"
	"strings"

	"go.yaml.in/yaml/v4"
)

// maxFlowSeparators limits the separators in one run of flow collections, [ ] and { }.
// GitHub has the same limit on the values of a whole file.
const maxFlowSeparators = 50_000

// maxValues limits the number of values, as estimated from punctuation. A file with that many
// exceeds MaxExpandedBytes, which can be measured only after all of them are loaded.
const maxValues = 220_000

var (
	errTooManyValues     = errors.New("too many values")
	errTooDeep           = errors.New("too deep")
	errTooManySeparators = errors.New("too many separators")
)

// A limitedReader is the YAML scanner's input, and fails before the scanner uses much memory.
// The scanner buffers all the tokens of a flow collection, in case it is a key, at several
// hundred times the size of their text.
type limitedReader struct {
	text     *strings.Reader
	maxDepth int

	inFlow         bool // the scanner has opened a [ or { since it last opened a block
	separatorCount int
	valueCount     int
	lastByte       byte
	perItem        int // values that a comma introduces: one in [ ], two in { }
	limitErr       error
}

func (r *limitedReader) Read(chunk []byte) (int, error) {
	n, err := r.text.Read(chunk)
	if r.inFlow {
		for _, mark := range []byte(",:?[{") {
			r.separatorCount += bytes.Count(chunk[:n], []byte{mark})
		}
	}
	if r.separatorCount > maxFlowSeparators {
		r.limitErr = errTooManySeparators
		return 0, r.limitErr
	}
	if r.text.Size() > maxValues/2 {
		r.countValues(chunk[:n])
	}
	if r.valueCount > maxValues {
		r.limitErr = errTooManyValues
		return 0, r.limitErr
	}
	return n, err
}

// countValues estimates the values in chunk. It also counts punctuation inside scripts, but no script has enough to reach the limit.
func (r *limitedReader) countValues(chunk []byte) {
	for _, c := range chunk {
		switch {
		case c <= ' ' && r.lastByte == '-':
			r.valueCount++
		case c <= ' ' && (r.lastByte == ':' || r.lastByte == '?'):
			r.valueCount += 2
		case c == '[':
			r.perItem = 1
		case c == '{':
			r.perItem = 2
		}
		r.lastByte = c
		if r.inFlow && (c == ',' || c == '[' || c == '{') {
			r.valueCount += r.perItem
		}
	}
}

// CheckDepth implements [yaml.LoaderLimitsPlugin].
func (r *limitedReader) CheckDepth(depth int, opened *yaml.DepthContext) error {
	if r.inFlow = opened.Kind == yaml.DepthKindFlow; !r.inFlow {
		r.separatorCount = 0
	}
	if depth > r.maxDepth {
		r.limitErr = errTooDeep
	}
	return r.limitErr
}

// CheckAlias allows all: loading nodes expands no alias.
func (*limitedReader) CheckAlias(_, _ int) error { return nil }
