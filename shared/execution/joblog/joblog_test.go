package joblog

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/txtar"

	"github.com/gha-project/gha/shared/base/envvar"
	"github.com/gha-project/gha/shared/execution/mask"
)

// A transcript is a sink that writes notes as lines in angle brackets.
type transcript struct{ strings.Builder }

func (t *transcript) WriteOutput(_ *StepInfo, p []byte) { t.Write(p) }

func (t *transcript) WriteNote(_ *StepInfo, note Note) {
	switch n := note.(type) {
	case StepStarted:
	case Annotation:
		fmt.Fprintf(t, "<%s %s:%d-%d:%d-%d title=%s code=%s %q>\n",
			n.Level, n.File, n.Line, n.EndLine, n.Column, n.EndColumn, n.Title, n.Code, n.Message)
	default:
		fmt.Fprintf(t, "<%s%q>\n", strings.TrimPrefix(fmt.Sprintf("%T", n), "joblog."), n)
	}
}

func newLog(secrets ...string) (*Log, *transcript) {
	out, masker := new(transcript), new(mask.Masker)
	for _, secret := range secrets {
		masker.Add(secret)
	}
	return New(Options{Sink: out, Masker: masker}), out
}

func assertTranscript(t *testing.T, expected string, actual *transcript) {
	t.Helper()
	if diff := cmp.Diff(expected, actual.String()); diff != "" {
		t.Errorf("(-expected +actual):\n%.2000s", diff)
	}
}

func writeInChunks(w io.Writer, text string, size int) {
	for chunk := range slices.Chunk([]byte(text), size) {
		_, _ = w.Write(chunk)
	}
}

// TestLog_Cases writes each file named "step" of a case, with the options that follow the name, and compares the
// log and effects with "expected". Other files are written to the workspace. The result must not depend on line
// endings or on the size of writes.
func TestLog_Cases(t *testing.T) {
	paths, _ := filepath.Glob("testdata/*.txtar")
	if len(paths) == 0 {
		t.Fatal("no cases")
	}
	for _, path := range paths {
		for size, lineEnd := range map[int]string{1: "\r\n", 7: "\r", 1 << 20: "\n"} {
			t.Run(fmt.Sprint(filepath.Base(path), "/", size), func(t *testing.T) { runCase(t, path, size, lineEnd) })
		}
	}
}

func runCase(t *testing.T, path string, size int, lineEnd string) {
	archive, err := txtar.ParseFile(path)
	if err != nil {
		t.Fatal(err)
	}
	dir, out := t.TempDir(), new(transcript)
	hostPath := func(path string) string { return strings.Replace(path, "/container", dir, 1) }
	log := New(Options{Sink: out, Workspace: dir, HostPath: hostPath, Debug: strings.Contains(path, "debug")})
	expand := strings.NewReplacer("\n", lineEnd, "$ESC", "\x1b")
	for _, file := range archive.Files {
		switch name, options, _ := strings.Cut(file.Name, " "); name {
		case "step":
			step := log.StartStep(StepOptions{Commands: options == "unsecure", StopTokens: options == "unsecure"})
			writeInChunks(step.Stdout(), expand.Replace(string(file.Data)), size)
			if effects := step.Close(); !cmp.Equal(effects, Effects{}) {
				fmt.Fprintf(out, "%+v\n", effects)
			}
		case "expected":
			assertTranscript(t, strings.ReplaceAll(string(file.Data), "$ESC", "\x1b"), out)
			return
		default:
			if err := os.WriteFile(filepath.Join(dir, name), file.Data, 0o600); err != nil {
				t.Fatal(err)
			}
		}
	}
	t.Fatal(`the case has no "expected"`)
}

func TestStep_BuffersStreamsSeparately(t *testing.T) {
	log, out := newLog("otter")
	step := log.StartStep(StepOptions{})
	fmt.Fprint(step.Stdout(), "ot")
	fmt.Fprint(step.Stderr(), "error\nunfinished")
	fmt.Fprint(step.Stdout(), "ter\n")
	step.Close()
	assertTranscript(t, "error\n***\nunfinished\n", out)
}

func TestStep_MasksRunnerMessages(t *testing.T) {
	log, out := newLog("otter")
	step := log.StartStep(StepOptions{Name: "otter"})
	step.Print("::error::ot\x00ter")
	step.AddGroup("Run otter", "env:", "  A: otter")
	step.AddSummary("# otter")
	step.Warning(strings.Repeat("x", maxMessageSize-3) + "otter and more")
	step.Debug("off")
	out.WriteString(step.info.Name)
	assertTranscript(t, `::error::***
<Details{"Run ***" "env:\n  A: ***"}>
<Summary{"# ***"}>
<warning :0-0:0-0 title= code= "`+strings.Repeat("x", maxMessageSize-3)+`***">
***`, out)
}

func TestStep_MasksOutputAfterClose(t *testing.T) {
	log, out := newLog("otter-4417")
	step := log.StartStep(StepOptions{})
	fmt.Fprint(step.Stdout(), "ot")
	step.Close()
	fmt.Fprint(step.Stdout(), "ter-4417\n::add-mask::heron\n::set-env name=A::b\nlast heron")
	log.Close()
	if effects := step.Close(); effects.Failed {
		t.Error("a late command failed the step")
	}
	if actual := out.String(); !strings.HasPrefix(actual, "ot\n***\n") || !strings.HasSuffix(actual, "\nlast ***\n") {
		t.Errorf("got %q", actual)
	}
}

func TestTextWriter_MasksAcrossBase64FoldAndIgnoresCommands(t *testing.T) {
	log, out := newLog("hunter2-Zq8x")
	row := strings.Repeat("MDAw", 17)
	writer := log.StartStep(StepOptions{}).NewTextWriter()
	fmt.Fprint(writer, row+"aHVudGVy\r\nMi1acTh4QGhvc3Q=\n\n::error::text")
	writer.Close()
	assertTranscript(t, row+"***\n***QGhvc3Q=\n\n::error::text\n", out)
}

func TestStep_StreamsLongLine(t *testing.T) {
	for _, size := range []int{1000, 32 << 10, 4 << 20} {
		log, out := newLog("otter-4417")
		step := log.StartStep(StepOptions{})
		writeInChunks(step.Stdout(), strings.Repeat("::é otter-4417", 100_000)+"##[add-mask]heron\nheron\n", size)
		if bufferSize := cap(step.stdout.line); bufferSize > 3*maxLineSize {
			t.Errorf("writes of %d: holding %d bytes", size, bufferSize)
		}
		if actual := out.String(); actual != strings.Repeat("::é ***", 100_000)+"\n***\n" {
			t.Errorf("writes of %d: got %q…%q", size, actual[:40], actual[len(actual)-40:])
		}
	}
}

func TestStep_TerminatesInterruptedLongLine(t *testing.T) {
	log, out := newLog()
	step := log.StartStep(StepOptions{})
	writeInChunks(step.Stdout(), strings.Repeat("x", 3*maxLineSize), 4096)
	fmt.Fprintln(step.Stderr(), "other")
	step.Close()
	lines := strings.Split(out.String(), "\n")
	if len(lines) != 4 || lines[1] != "other" || len(lines[0])+len(lines[2]) != 3*maxLineSize {
		t.Errorf("got %d lines", len(lines))
	}
}

func TestStep_LimitsCommandSize(t *testing.T) {
	log, out := newLog()
	log.warned = []string{"set-output"}
	step := log.StartStep(StepOptions{})
	writeInChunks(step.Stdout(), "::set-output name=a::"+strings.Repeat("%25", 1<<20)+"\n", 32<<10)
	writeInChunks(step.Stdout(), "::add-mask::"+strings.Repeat("s", maxCommandSize)+"\nnext\n", 32<<10)
	if expected := (Effects{Outputs: []envvar.Var{{Name: "a", Value: strings.Repeat("%", 1<<20)}}, Failed: true}); !cmp.Equal(expected, step.Close()) {
		t.Error("expected one output of 1 MiB and a failure")
	}
	assertTranscript(t, "<error :0-0:0-0 title= code= \"a workflow command is longer than the limit of 4 MiB\">\nnext\n", out)
}

func TestLog_ConcurrentSteps(t *testing.T) {
	log, out := newLog("otter")
	var wg sync.WaitGroup
	for range 4 {
		wg.Go(func() {
			step := log.StartStep(StepOptions{})
			writeInChunks(step.Stdout(), strings.Repeat("<otter>\n", 200), 3)
			step.Close()
		})
	}
	wg.Wait()
	assertTranscript(t, strings.Repeat("<***>\n", 800), out)
}

func TestAddMatcher_AcceptsBOMAndUTF16(t *testing.T) {
	const text = `{"ProblemMatcher": [{"owner": "a", "pattern": [{"regexp": "^E (.*)", "message": "1"}]}]}`
	utf16 := "\xff\xfe" + strings.Join(strings.Split(text, ""), "\x00") + "\x00"
	for _, data := range []string{"\uFEFF" + text, utf16} {
		path := filepath.Join(t.TempDir(), "m.json")
		if err := os.WriteFile(path, []byte(data), 0o600); err != nil {
			t.Fatal(err)
		}
		log, out := newLog()
		fmt.Fprintf(log.StartStep(StepOptions{}).Stdout(), "::add-matcher::%s\nE bad\n", path)
		assertTranscript(t, "<error :0-0:0-0 title= code= \"bad\">\n", out)
	}
}

func FuzzParseCommand(f *testing.F) {
	f.Add("name", "a,b:c", "50%25\r\n::")
	data := strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A")
	property := strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A", ":", "%3A", ",", "%2C")
	f.Fuzz(func(t *testing.T, noise, value, text string) {
		known := new(Step).isCommandName
		if cmd, ok := parseCommand([]byte(noise), known); ok && !known([]byte(cmd.name)) {
			t.Fatalf("%q parsed as the unknown command %q", noise, cmd.name)
		}
		line := "::error title=<" + property.Replace(value) + ">::" + data.Replace(text)
		cmd, _ := parseCommand([]byte(line), known)
		if cmd.name != "error" || cmd.properties["title"] != "<"+value+">" || cmd.data != text {
			t.Fatalf("%q parsed as %+v", line, cmd)
		}
	})
}

func FuzzWriteSizeDoesNotMatter(f *testing.F) {
	f.Add("::group::a\r\not\x1b[1mter\r##[error line=1]x\n::stop-commands::t\n::t::", uint8(2))
	f.Fuzz(func(t *testing.T, text string, size uint8) {
		if strings.Contains(strings.ToLower(text), "-matcher") {
			t.Skip("the input would read a file")
		}
		runWithChunkSize := func(size int) *transcript {
			log, out := newLog("otter")
			step := log.StartStep(StepOptions{})
			writeInChunks(step.Stdout(), text, size)
			fmt.Fprint(out, step.Close().Failed)
			return out
		}
		assertTranscript(t, runWithChunkSize(1<<20).String(), runWithChunkSize(int(size)+1))
	})
}

func FuzzPrefilterPassesEveryMatch(f *testing.F) {
	f.Add(`^(a|bc+)?(err|warn)(or)*: (?i:x)`, "bcwarn: X")
	f.Fuzz(func(t *testing.T, source, line string) {
		line = strings.ToValidUTF8(line, "")
		e, err := compileExpression(source)
		if err != nil || e.requiredLiterals == nil {
			t.Skip("there is no prefilter")
		}
		if groups, _ := e.find(line); groups != nil && !e.mayMatch([]byte(line)) {
			t.Fatalf("%q matches %q, but lacks %q", line, source, e.requiredLiterals)
		}
	})
}

type discardSink struct{}

func (discardSink) WriteOutput(*StepInfo, []byte) {}
func (discardSink) WriteNote(*StepInfo, Note)     {}

func BenchmarkMatchers(b *testing.B) {
	archive, err := txtar.ParseFile("testdata/matcher-typical.txtar")
	if err != nil {
		b.Fatal(err)
	}
	dir := b.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "m.json"), archive.Files[0].Data, 0o600); err != nil {
		b.Fatal(err)
	}
	stdout := New(Options{Sink: discardSink{}, Workspace: dir}).StartStep(StepOptions{}).Stdout()
	fmt.Fprintln(stdout, "::add-matcher::m.json")
	chunk := bytes.Repeat([]byte("  compiling the module internal/server (43 files): done in 1.25s, with nothing worth a report to you\n"), 320)
	b.SetBytes(int64(len(chunk)))
	for b.Loop() {
		_, _ = stdout.Write(chunk)
	}
}
