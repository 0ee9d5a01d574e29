package runner

import (
	"testing"

	"github.com/gha-project/gha/shared/base/process"
	"github.com/gha-project/gha/shared/client/container"
)

func TestBuildDockerCommandLine(t *testing.T) {
	image := &container.Image{Entrypoint: []string{"image-entrypoint"}, Command: []string{"image-command"}}
	for name, test := range map[string]struct {
		entrypoint     string
		args, expected []string
	}{
		"image defaults":           {expected: []string{"image-entrypoint", "image-command"}},
		"args replace the command": {args: []string{"a"}, expected: []string{"image-entrypoint", "a"}},
		"entrypoint replaces both": {entrypoint: "e", expected: []string{"e"}},
	} {
		actual, err := buildDockerCommandLine(test.entrypoint, test.args, image)
		requireNoError(t, err)
		assertEqual(t, name, test.expected, actual)
	}
}

func TestResolveShell(t *testing.T) {
	lookPath := func(name string) (string, error) {
		if name == "python3" || name == "perl" {
			return "found-" + name, nil
		}
		return "", &process.NotFoundError{Name: name}
	}
	for value, expected := range map[string]string{
		"python":      "found-python3 {0}",
		"perl -w {0}": "found-perl -w {0}",
		"perl":        "has no {0} for the script",
		"bash":        "shell bash is not on PATH",
	} {
		program, shell, err := resolveShell(value, false, lookPath)
		if err != nil {
			assertContains(t, err.Error(), expected)
		} else {
			assertEqual(t, value, expected, program+" "+shell.arguments)
		}
	}
}
