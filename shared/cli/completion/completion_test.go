package completion_test

import (
	"os"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/alecthomas/kong"

	"github.com/gha-project/gha/shared/cli/completion"
)

func TestRequest_Complete(t *testing.T) {
	t.Chdir(t.TempDir())
	workflow := &fstest.MapFile{Data: []byte("on: push\njobs: {build: {runs-on: linux, steps: [run: make]}}")}
	if err := os.CopyFS(".", fstest.MapFS{".github/workflows/ci.yml": workflow}); err != nil {
		t.Fatal(err)
	}
	var flags struct {
		Paths    []string `arg:"" optional:"" name:"path"`
		Format   string   `enum:"text,json" default:"text" help:"The format. The default is text."`
		Cache    string   `placeholder:"DIR"`
		Event    string
		Activity string
		Job      string
		Verbose  bool `short:"v"`
	}
	model := kong.Must(&flags).Model.Node
	for _, c := range []struct{ name, before, word, expected string }{
		{"flag with the first sentence of its help", "", "--fo", "words\n--format\tThe format\n"},
		{"enum value", "--format", "", "words\njson\ntext\n"},
		{"value after an equals sign", "", "--format=j", "words\njson\n"},
		{"value of an unknown flag", "", "--absent=", "words\n"},
		{"directory", "--cache", "", "dirs\n"},
		{"argument after a Boolean flag", "-v", "", "files\n"},
		{"argument after the end of flags", "--", "--fo", "files\n"},
		{"event", "--event", "pus", "words\npush\n"},
		{"activity of the given event", "--event=pull_request --activity", "sy", "words\nsynchronize\n"},
		{"job of the repository", "--job", "", "words\nbuild\n"},
	} {
		t.Run(c.name, func(t *testing.T) {
			request := completion.ParseRequest(append([]string{"--complete=" + c.word}, strings.Fields(c.before)...))
			if actual := request.Complete(model); actual != c.expected {
				t.Errorf("expected %q, got %q", c.expected, actual)
			}
		})
	}
}

func TestParseRequest_IgnoresOrdinaryCommandLines(t *testing.T) {
	for _, args := range [][]string{nil, {"run", "--complete="}} {
		if request := completion.ParseRequest(args); request != nil {
			t.Errorf("%q: expected no request, got %+v", args, request)
		}
	}
}
