// Package gitrelay provides Git to programs under Wine, where the tests have no Git for Windows.
// The program in git/ calls [RunClient], and [Serve] runs the Linux Git for it.
package gitrelay

import (
	"bufio"
	"bytes"
	"encoding/gob"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"

	"github.com/gha-project/gha/shared/base/atomicfile"
)

// A request starts a connection. The rest of the client's data is Git's stdin.
type request struct {
	Token, Dir string
	Args, Env  []string
}

// A frame is a chunk of output or, as the last message, the exit status.
type frame struct {
	Stdout, Stderr []byte
	IsLast         bool
	ExitStatus     int
}

// RunClient relays this process's arguments, environment and standard streams, and returns Git's exit status.
func RunClient(address, token string) (int, error) {
	dir, err := os.Getwd()
	if err != nil {
		return 0, err
	}
	conn, err := net.Dial("tcp", address)
	if err != nil {
		return 0, err
	}
	defer conn.Close()
	if err := gob.NewEncoder(conn).Encode(request{token, dir, os.Args[1:], os.Environ()}); err != nil {
		return 0, err
	}
	go func() {
		_, _ = io.Copy(struct{ io.Writer }{conn}, os.Stdin) // Git need not read all of it
		_ = conn.(*net.TCPConn).CloseWrite()
	}()
	for decoder := gob.NewDecoder(conn); ; {
		var f frame
		if err := decoder.Decode(&f); err != nil || f.IsLast {
			return f.ExitStatus, err
		}
		_, _ = os.Stdout.Write(f.Stdout)
		_, _ = os.Stderr.Write(f.Stderr)
	}
}

// Serve runs Git for each client that sends token, until listener is closed.
func Serve(listener net.Listener, token string) {
	for {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		go serveConnection(conn, token)
	}
}

func serveConnection(conn net.Conn, token string) {
	defer conn.Close()
	var r request
	input := bufio.NewReader(conn)
	if gob.NewDecoder(input).Decode(&r) != nil || r.Token != token {
		return
	}
	var mu sync.Mutex
	encoder := gob.NewEncoder(conn)
	sendFrame := func(f frame) error {
		mu.Lock()
		defer mu.Unlock()
		return encoder.Encode(f)
	}
	git, err := newGitCommand(r)
	git.Stdout = writerFunc(func(p []byte) error { return sendFrame(frame{Stdout: p}) })
	git.Stderr = writerFunc(func(p []byte) error { return sendFrame(frame{Stderr: p}) })
	if err == nil {
		err = runWithStdin(git, input)
	}
	if git.ProcessState == nil {
		fmt.Fprintln(git.Stderr, "git relay:", err)
	}
	_ = sendFrame(frame{IsLast: true, ExitStatus: git.ProcessState.ExitCode()}) // the client may have been killed
}

// runWithStdin returns when the command exits, even if input is still open.
func runWithStdin(command *exec.Cmd, input io.Reader) error {
	stdin, err := command.StdinPipe()
	if err != nil {
		return err
	}
	go func() {
		_, _ = io.Copy(stdin, input)
		stdin.Close()
	}()
	return command.Run()
}

// newGitCommand converts the Windows paths in r, and in the repository's alternates file.
func newGitCommand(r request) (*exec.Cmd, error) {
	git := exec.Command("git")
	git.Dir, git.Env = toLinuxPath(r.Dir), []string{"PATH=" + os.Getenv("PATH")}
	for _, arg := range r.Args {
		git.Args = append(git.Args, toLinuxPath(arg))
	}
	for _, entry := range r.Env {
		name, value, _ := strings.Cut(entry, "=")
		if strings.HasPrefix(name, "GIT_") || name == "HOME" || name == "XDG_CONFIG_HOME" {
			git.Env = append(git.Env, name+"="+toLinuxPath(value))
		}
		if name != "GIT_DIR" {
			continue
		}
		path := filepath.Join(toLinuxPath(value), "objects", "info", "alternates")
		if text, _ := os.ReadFile(path); bytes.Contains(text, []byte(`"Z:`)) {
			if err := atomicfile.WriteFile(path, bytes.ReplaceAll(text, []byte(`"Z:`), []byte(`"`)), 0o600); err != nil {
				return git, err
			}
		}
	}
	return git, nil
}

var (
	absoluteWinePath = regexp.MustCompile(`^"?(Z:|\\)`)
	pathConverter    = strings.NewReplacer("Z:", "", `\\`, "/", `\`, "/")
)

// toLinuxPath converts an absolute path, which may be quoted, and returns other text unchanged.
func toLinuxPath(text string) string {
	switch {
	case text == "NUL":
		return os.DevNull
	case absoluteWinePath.MatchString(text):
		return pathConverter.Replace(text)
	}
	return text
}

type writerFunc func([]byte) error

func (write writerFunc) Write(p []byte) (int, error) { return len(p), write(p) }
