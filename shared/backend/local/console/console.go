// Package console displays the log and the results of a run.
//
// A [Console] takes each job's log through [Console.StartJob] and each result through
// [Console.FinishJob]. It writes lines prefixed with the job's name, keeps a live
// view below them on a terminal, and ends with a summary. It removes every escape
// sequence but colour from users' text. It masks no secret: logs and results
// must already be masked.
//
// Writes are batched, so call [Console.Close]. Once the writer fails, output is
// dropped and the run continues. All methods are safe for concurrent use.
package console

import (
	"io"
	"math"
	"os"
	"sync"
	"time"

	"golang.org/x/term"

	"github.com/gha-project/gha/shared/base/ansi"
	"github.com/gha-project/gha/shared/execution/joblog"
	"github.com/gha-project/gha/shared/model/stream"
)

// Options configure a [Console].
type Options struct {
	Terminal bool // keep a live view below the log
	Color    bool
	Verbose  bool // expand the runner's collapsed groups, and do not truncate the summary

	// Size returns the size of the window, and is called before every redraw. Nil means 80 by 24.
	Size func() (columns, rows int)
}

// DetectOptions returns the options that suit w and the environment variables of getenv.
func DetectOptions(w io.Writer, getenv func(string) string) Options {
	f, ok := w.(*os.File)
	if !ok {
		return Options{}
	}
	fd := int(f.Fd())
	if !term.IsTerminal(fd) || getenv("TERM") == "dumb" || !enableEscapes(f) {
		return Options{}
	}
	size := func() (int, int) {
		columns, rows, _ := term.GetSize(fd)
		return columns, rows
	}
	inCI := getenv("CI") != "" && getenv("CI") != "false" && getenv("CI") != "0"
	return Options{Terminal: !inCI, Color: getenv("NO_COLOR") == "", Size: size}
}

// A Console is the view of one run.
type Console struct {
	opts    Options
	started time.Time
	pauseMu sync.Mutex // held from Pause to Resume

	mu              sync.Mutex
	screen          screen
	scratch         []byte
	jobs            []*job // by rank, then in order of first mention
	byKey           map[string]*job
	nameWidth       int  // columns of the widest name so far
	openLineJob     *job // the job whose last output did not end its line
	redrawTimer     *time.Timer
	redrawScheduled bool
	frame           int
	closed          bool
}

// New returns a console that writes to w.
func New(w io.Writer, opts Options) *Console {
	return &Console{opts: opts, started: time.Now(), screen: screen{w: w}, byKey: map[string]*job{}}
}

// AddPendingJob lists a job as waiting, after all jobs of the same or a lower rank. key must equal the
// [stream.Result.Key] of its result.
func (c *Console) AddPendingJob(key, name string, rank int) {
	c.mu.Lock()
	defer c.unlockAndFlush()
	j := c.getOrAddJob(key, name)
	j.rank = rank
	for i := len(c.jobs) - 1; i > 0 && c.jobs[i] == j && c.jobs[i-1].rank > rank; i-- {
		c.jobs[i-1], c.jobs[i] = j, c.jobs[i-1]
	}
}

// StartJob marks a job as running, adding it if necessary, and returns the sink for its log.
func (c *Console) StartJob(key, name string) joblog.Sink {
	c.mu.Lock()
	defer c.unlockAndFlush()
	j := c.getOrAddJob(key, name)
	j.started = time.Now()
	return j
}

// FinishJob records the result of a job, which need not have been added or started.
func (c *Console) FinishJob(r *stream.Result) {
	c.mu.Lock()
	defer c.unlockAndFlush()
	j := c.getOrAddJob(r.Key(), r.Name)
	j.result, j.runningSteps = r, nil
	j.writeLine(c.formatMark(r) + " " + c.colorize(dim, formatFinalStatus(r)))
}

// Write inserts the program's own messages, which must be whole lines, between the lines of the log.
func (c *Console) Write(p []byte) (int, error) {
	c.mu.Lock()
	defer c.unlockAndFlush()
	c.endLine()
	c.screen.pending = ansi.AppendSanitized(c.screen.pending, p, c.opts.Color)
	return len(p), nil
}

// Pause clears the live view and buffers output until [Console.Resume], so that another program can use the
// terminal. A second caller blocks until then.
func (c *Console) Pause() {
	c.pauseMu.Lock()
	c.mu.Lock()
	defer c.unlockAndFlush()
	c.endLine()
	c.screen.flush(nil)
	c.screen.paused = true
}

// Resume ends a pause and writes the buffered output.
func (c *Console) Resume() {
	defer c.pauseMu.Unlock()
	c.mu.Lock()
	defer c.unlockAndFlush()
	c.screen.resume()
}

// Close replaces the live view with the summary, if there are any results. Later writes are not buffered.
func (c *Console) Close() {
	c.mu.Lock()
	defer c.unlockAndFlush()
	if !c.closed {
		c.closed = true
		c.endLine()
		c.screen.resume()
		c.writeSummary()
	}
}

func (c *Console) getOrAddJob(key, name string) *job {
	j := c.byKey[key]
	if j == nil {
		j = &job{console: c, rank: math.MaxInt, color: jobColors[len(c.jobs)%len(jobColors)]}
		c.byKey[key] = j
		c.jobs = append(c.jobs, j)
	}
	// The final name may be known only when the job starts.
	name = truncateMiddle(toSingleLine(name), maxNameWidth)
	if name != j.name {
		j.name, j.prefix = name, ""
		c.nameWidth = max(c.nameWidth, measureWidth(name))
	}
	return j
}

// endLine terminates a partial line before other output is written.
func (c *Console) endLine() {
	if c.openLineJob != nil {
		c.openLineJob = nil
		c.screen.pending = append(c.screen.pending, c.filterEscape(reset)+"\n"...)
	}
}

// unlockAndFlush releases mu. It flushes a full buffer, and otherwise schedules a redraw.
func (c *Console) unlockAndFlush() {
	defer c.mu.Unlock()
	if c.closed || len(c.screen.pending) >= batchSize {
		c.screen.flush(nil)
	}
	if c.closed || c.redrawScheduled || c.screen.paused || len(c.screen.pending) == 0 && !c.opts.Terminal {
		return
	}
	c.redrawScheduled = true
	if c.redrawTimer == nil {
		c.redrawTimer = time.AfterFunc(redrawInterval, c.redraw)
	} else {
		c.redrawTimer.Reset(redrawInterval)
	}
}

func (c *Console) redraw() {
	c.mu.Lock()
	defer c.unlockAndFlush()
	c.redrawScheduled = false
	if c.closed || c.screen.paused {
		return
	}
	var view []string
	if c.opts.Terminal && c.openLineJob == nil {
		c.frame++
		view = c.renderLiveView()
	}
	c.screen.flush(view)
}
