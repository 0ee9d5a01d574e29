package secretmigratecmd

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/gha-project/gha/shared/app/secretmigrate"
	"github.com/gha-project/gha/shared/cli"
	"github.com/gha-project/gha/shared/compiler/parse"
	"github.com/gha-project/gha/shared/lang/diag"
	"github.com/gha-project/gha/shared/model/stream"
)

// readRequests returns the requests of the batch, the stream or the directories.
func (f *Repositories) readRequests(env *cli.Env) (requests []secretmigrate.Request, err error) {
	switch {
	case f.Batch != "" && len(f.Dirs) > 0 || len(f.Dirs) > 1 && slices.Contains(f.Dirs, "-"):
		return nil, cli.NewUsageError(errors.New("give only one of directories, a stream and --batch"))
	case f.Batch != "":
		requests, err = readBatch(env, f.Batch)
	case slices.Contains(f.Dirs, "-"):
		requests, err = readStream(env)
	case len(f.Dirs) == 0:
		requests = []secretmigrate.Request{{Dir: makeRelative(env, parse.FindRepositoryRoot(env.Dir))}}
	default:
		for _, dir := range f.Dirs {
			requests = append(requests, secretmigrate.Request{Dir: dir})
		}
	}
	switch {
	case err != nil:
		return nil, err
	case len(requests) == 0:
		return nil, cli.NewUsageError(errors.New("the input names no repository"))
	case f.Repository != "" && len(requests) > 1:
		return nil, cli.NewUsageError(errors.New("--repository names one repository, and there are several"))
	case f.Repository != "":
		requests[0].Repository = f.Repository
		if err := (&secretmigrate.Request{Repository: f.Repository}).Check(); err != nil {
			return nil, cli.NewUsageError(err)
		}
	}
	return requests, nil
}

func readBatch(env *cli.Env, name string) ([]secretmigrate.Request, error) {
	in := env.Stdin
	if name != "-" {
		file, err := os.Open(name)
		if err != nil {
			return nil, cli.NewUsageError(err)
		}
		defer file.Close()
		in = file
	}
	requests, err := secretmigrate.ReadBatch(in)
	if err != nil {
		return nil, cli.NewUsageError(fmt.Errorf("--batch %s: %w", name, err))
	}
	return requests, nil
}

func readStream(env *cli.Env) ([]secretmigrate.Request, error) {
	s, err := env.ReadStream()
	if errors.Is(err, stream.ErrEmpty) {
		return nil, cli.WithHint(cli.NewUsageError(errors.New("stdin has no stream")), namingHint)
	} else if err != nil {
		return nil, err
	}
	requests := secretmigrate.ExtractRequests(s)
	for i := range requests {
		requests[i].Dir = makeRelative(env, requests[i].Dir)
	}
	return requests, nil
}

// makeRelative makes a directory relative, so that results do not depend on where the checkouts are.
func makeRelative(env *cli.Env, dir string) string {
	if rel, err := filepath.Rel(env.Dir, dir); err == nil {
		return filepath.ToSlash(rel)
	}
	return dir
}

// promptForSecrets asks which secrets to move.
func promptForSecrets(env *cli.Env, all []secretmigrate.Secret) (patterns []string, err error) {
	if len(all) == 0 {
		return nil, errors.New("the repository has no secrets")
	}
	for i, secret := range all {
		fmt.Fprintf(env.Stderr, "%4d  %s (%s)\n", i+1, diag.ToPrintable(secret.String()), secret.Level)
	}
	fmt.Fprint(env.Stderr, "Which secrets? Give numbers, names or globs: ")
	line, _ := bufio.NewReader(env.Stdin).ReadString('\n') // EOF also ends the line
	for word := range strings.FieldsSeq(strings.ReplaceAll(line, ",", " ")) {
		if n, err := strconv.Atoi(word); err == nil && n >= 1 && n <= len(all) {
			word = all[n-1].String()
		} else if err := secretmigrate.CheckPattern(word); err != nil {
			return nil, err
		}
		patterns = append(patterns, word)
	}
	if len(patterns) == 0 {
		return nil, errors.New("no secrets were chosen")
	}
	return patterns, nil
}
