package process

import (
	"fmt"
	"sync"
)

const chunkSize = 256 << 10

var chunks = sync.Pool{New: func() any { return new([chunkSize]byte) }}

// output copies a step's stdout and stderr to the writers of its Command.
type output struct {
	stdout, stderr pipe
	err            error // the first failed delivery; later output is dropped
}

func newOutput(c Command) (*output, error) {
	o := new(output)
	if err := o.stdout.open(c.Stdout); err != nil {
		return nil, err
	}
	if err := o.stderr.open(c.Stderr); err != nil {
		o.stdout.close()
		return nil, err
	}
	return o, nil
}

// flush delivers only the bytes that are in the pipes now, so that continuous output cannot block it. Stderr is
// measured first and delivered last, so an add-mask command on stdout arrives before anything written after it on
// stderr.
func (o *output) flush() {
	stderrSize := o.stderr.countPendingBytes()
	stdoutSize := o.stdout.countPendingBytes()
	o.deliverBytes(&o.stdout, stdoutSize)
	o.deliverBytes(&o.stderr, stderrSize)
}

func (o *output) deliverBytes(p *pipe, size int) {
	if size == 0 {
		return
	}
	chunk := chunks.Get().(*[chunkSize]byte)
	defer chunks.Put(chunk)
	for size > 0 {
		n, err := p.read(chunk[:min(size, chunkSize)])
		if n <= 0 {
			o.recordError(err)
			return
		}
		size -= n
		if p.destination != nil && o.err == nil {
			_, err := p.destination.Write(chunk[:n])
			o.recordError(err)
		}
	}
}

func (o *output) recordError(err error) {
	if err != nil && o.err == nil {
		o.err = fmt.Errorf("deliver output: %w", err)
	}
}

// isFinished reports whether all write ends are closed and all output has been delivered.
func (o *output) isFinished() bool { return o.stdout.isAtEOF && o.stderr.isAtEOF }

// closeWriters closes our write ends, so that the pipes can reach EOF.
func (o *output) closeWriters() {
	o.stdout.closeWriter()
	o.stderr.closeWriter()
}

func (o *output) close() {
	o.stdout.close()
	o.stderr.close()
}
