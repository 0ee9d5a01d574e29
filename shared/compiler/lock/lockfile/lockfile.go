// Package lockfile reads and writes gha.lock, and reads the pins in GitHub's actions.lock.
package lockfile

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"
	"go.yaml.in/yaml/v4"

	"github.com/gha-project/gha/shared/base/filetree"
	"github.com/gha-project/gha/shared/client/git/gitfetch"
	"github.com/gha-project/gha/shared/lang/workflow"
)

// The paths of the lockfiles, relative to the root of a repository.
const (
	Path       = "gha.lock"
	GitHubPath = ".github/workflows/actions.lock"
)

// Version is the format version of gha.lock.
const Version = 1

// A Pin is the commit and tree digest of a ref. A pin from actions.lock has no Tree.
type Pin struct {
	Commit string `toml:"commit"`
	Tree   string `toml:"tree"`
}

// Pins are keyed by [FormatKey].
type Pins map[string]Pin

// FormatKey returns OWNER/NAME@REF. Only REF is case-sensitive.
func FormatKey(repository, ref string) string { return strings.ToLower(repository) + "@" + ref }

func (p Pins) addPin(name string, pin Pin) error {
	repository, ref, _ := strings.Cut(name, "@")
	pin.Commit = strings.ToLower(pin.Commit)
	switch existing, isDuplicate := p[FormatKey(repository, ref)]; {
	case gitfetch.CheckNames(repository, ref) != nil:
		return fmt.Errorf("%.100q is not OWNER/NAME@REF", name)
	case !workflow.IsCommit(pin.Commit):
		return fmt.Errorf("the commit of %s is not 40 hexadecimal digits", name)
	case isDuplicate && existing != pin:
		return fmt.Errorf("%s has two different pins", name)
	}
	p[FormatKey(repository, ref)] = pin
	return nil
}

type document struct {
	Version int  `toml:"version"`
	Sources Pins `toml:"sources"`
}

// Parse reads gha.lock.
func Parse(text string) (Pins, error) {
	var file document
	metadata, err := toml.Decode(text, &file)
	switch {
	case err != nil:
		return nil, err
	case file.Version != Version:
		return nil, fmt.Errorf("expected format version %d, got %d", Version, file.Version)
	case len(metadata.Undecoded()) > 0:
		return nil, fmt.Errorf("unknown key %s", metadata.Undecoded()[0])
	}
	pins := Pins{}
	for _, name := range slices.Sorted(maps.Keys(file.Sources)) {
		if err := pins.addPin(name, file.Sources[name]); err != nil {
			return nil, err
		}
		if !filetree.IsDigest(file.Sources[name].Tree) {
			return nil, fmt.Errorf("the tree of %s is not a %s digest", name, filetree.DigestPrefix)
		}
	}
	return pins, nil
}

// Format returns the text of gha.lock, sorted by key so that diffs are small.
func (p Pins) Format() ([]byte, error) {
	text := bytes.NewBufferString("# Written by gha-lock. Review changes to this file as you would code.\n")
	encoder := toml.NewEncoder(text)
	encoder.Indent = ""
	err := encoder.Encode(document{Version, p})
	return text.Bytes(), err
}

// ParseGitHub reads actions.lock, whose schema is in github/actions-lockfile.
func ParseGitHub(text string) (Pins, error) {
	var file struct {
		Version      string `yaml:"version"`
		Dependencies map[string]struct {
			Commit string `yaml:"commit"`
		} `yaml:"dependencies"`
	}
	if err := yaml.Unmarshal([]byte(text), &file); err != nil {
		return nil, err
	}
	if file.Version != "v0.0.1" && file.Version != "v0.0.2" {
		return nil, fmt.Errorf("expected version v0.0.1 or v0.0.2, got %.20q", file.Version)
	}
	pins := Pins{}
	for _, key := range slices.Sorted(maps.Keys(file.Dependencies)) {
		name, _, _ := strings.Cut(key, ":") // v0.0.1 repeats the commit here
		if err := pins.addPin(name, Pin{Commit: strings.TrimPrefix(file.Dependencies[key].Commit, "sha1-")}); err != nil {
			return nil, err
		}
	}
	return pins, nil
}
