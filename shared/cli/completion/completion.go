// Package completion computes shell completions.
//
// The script from [GetScript] contains no command or flag. It calls the tool as
//
//	TOOL --complete=WORD EARLIER-WORD...
//
// and [Request.Complete] derives the response from the model that parses the
// tool's command line, so the two always agree.
package completion

import (
	"embed"
	"slices"
	"strings"

	"github.com/alecthomas/kong"
)

//go:embed scripts
var scripts embed.FS

// GetScript returns the script that completes every tool in bash, zsh, fish or powershell.
func GetScript(shell string) ([]byte, error) {
	return scripts.ReadFile("scripts/gha." + strings.Replace(shell, "powershell", "ps1", 1))
}

// A Request is a command line up to the cursor.
type Request struct {
	Before []string // the complete arguments
	Word   string   // the argument being typed
	// Commands are the tool's subcommands, if it has some and Before names none.
	Commands []Choice
}

// ParseRequest returns the request in a tool's arguments, or nil if they are an ordinary command line.
func ParseRequest(args []string) *Request {
	if len(args) > 0 {
		if word, ok := strings.CutPrefix(args[0], "--complete="); ok {
			return &Request{Before: args[1:], Word: word}
		}
	}
	return nil
}

// A Choice is one completion.
type Choice struct{ Word, Help string }

// The responses that tell the shell to complete a path itself.
const (
	filesResponse = "files\n"
	dirsResponse  = "dirs\n"
)

// Complete returns the response, whose first line is "files", "dirs" or "words".
// After "words" come the choices, one a line, each with optional help after a
// tab. In --flag=VALUE they replace only the value.
func (r *Request) Complete(model *kong.Node) string {
	line := parseCommandLine(model, r.Before)
	name, value, hasValue := strings.Cut(r.Word, "=")
	isFlag := strings.HasPrefix(r.Word, "-") && !line.hasEndOfFlags
	switch {
	case line.pendingFlag != nil:
		return line.completeValue(line.pendingFlag.Value, r.Word)
	case isFlag && hasValue:
		if flag := findFlag(model, name); flag != nil {
			return line.completeValue(flag.Value, value)
		}
		return formatChoices(nil, "")
	case isFlag:
	case r.Commands != nil && len(r.Before) == 0:
		return formatChoices(r.Commands, r.Word)
	case len(line.arguments) < len(model.Positional):
		return line.completeValue(model.Positional[len(line.arguments)], r.Word)
	case len(model.Positional) > 0 && model.Positional[len(model.Positional)-1].IsCumulative():
		return line.completeValue(model.Positional[len(model.Positional)-1], r.Word)
	}
	var flags []Choice
	for _, flag := range model.Flags {
		summary, _, _ := strings.Cut(flag.Help, ". ")
		flags = append(flags, Choice{"--" + flag.Name, summary})
	}
	return formatChoices(flags, r.Word)
}

// formatChoices returns the response that lists the choices that start with prefix.
func formatChoices(choices []Choice, prefix string) string {
	var lines []string
	for _, c := range choices {
		if strings.HasPrefix(c.Word, prefix) {
			lines = append(lines, strings.TrimRight(c.Word+"\t"+c.Help, ".\t")+"\n")
		}
	}
	slices.Sort(lines)
	return "words\n" + strings.Join(slices.Compact(lines), "")
}

// A commandLine is an incomplete command line, which Kong's parser would reject.
type commandLine struct {
	flags         map[string]string // the last value of each flag
	arguments     []string
	pendingFlag   *kong.Flag // the flag whose value comes next, or nil
	hasEndOfFlags bool       // "--" was given
}

func parseCommandLine(model *kong.Node, args []string) *commandLine {
	line := &commandLine{flags: map[string]string{}}
	for _, arg := range args {
		name, value, hasValue := strings.Cut(arg, "=")
		switch flag := findFlag(model, name); {
		case line.pendingFlag != nil:
			line.flags[line.pendingFlag.Name] = arg
			line.pendingFlag = nil
		case line.hasEndOfFlags || !strings.HasPrefix(arg, "-"):
			line.arguments = append(line.arguments, arg)
		case arg == "--":
			line.hasEndOfFlags = true
		case flag != nil && hasValue:
			line.flags[flag.Name] = value
		case flag != nil && !flag.IsBool():
			line.pendingFlag = flag
		}
	}
	return line
}

func findFlag(model *kong.Node, arg string) *kong.Flag {
	for _, flag := range model.Flags {
		if arg == "--"+flag.Name || arg == "-"+string(flag.Short) {
			return flag
		}
	}
	return nil
}
