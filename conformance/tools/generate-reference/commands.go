package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// internalTools are started only by other tools, and are built only for Linux.
var internalTools = []string{"gha-container", "gha-shim"}

// subcommandRow matches a row under "Commands:" in a tool's help.
var subcommandRow = regexp.MustCompile(`(?m)^    ([a-z][a-z-]*)  +[A-Z]`)

// A command is a tool or one of its subcommands.
type command struct {
	Name string // as typed, such as "gha run"
	Help string
}

// listCommands returns the help of each tool in checkout's bins directory, followed by that of its subcommands.
func listCommands(checkout, binDir string) ([]command, error) {
	tools, err := os.ReadDir(filepath.Join(checkout, "bins"))
	if err != nil {
		return nil, err
	}
	var commands []command
	for _, tool := range tools {
		if !tool.IsDir() || slices.Contains(internalTools, tool.Name()) {
			continue
		}
		parent, err := readHelp(binDir, tool.Name())
		if err != nil {
			return nil, err
		}
		commands = append(commands, parent)
		for _, match := range subcommandRow.FindAllStringSubmatch(parent.Help, -1) {
			subcommand, err := readHelp(binDir, tool.Name()+" "+match[1])
			if err != nil {
				return nil, err
			}
			commands = append(commands, subcommand)
		}
	}
	return commands, nil
}

func readHelp(binDir, name string) (command, error) {
	words := strings.Fields(name)
	process := exec.Command(filepath.Join(binDir, words[0]), append(words[1:], "--help")...)
	// The help must not depend on the caller's terminal width or configuration.
	process.Env = []string{"COLUMNS=100"}
	output, err := process.Output()
	if err != nil {
		return command{}, fmt.Errorf("run %s --help: %w", name, err)
	}
	return command{Name: name, Help: strings.TrimSpace(string(output))}, nil
}
