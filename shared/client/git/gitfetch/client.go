package gitfetch

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/format/pktline"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/sideband"

	"github.com/gha-project/gha/shared/lang/workflow"
)

// A Transport reaches the upload-pack service of repositories.
type Transport interface {
	// SendRequest sends request and calls read with the response, again after each transient
	// failure. It returns [ErrNotFound] if repository is missing or denied.
	SendRequest(ctx context.Context, repository string, request []byte, read func(io.Reader) error) error
}

// A Client reads public repositories. Callers must validate names with [CheckNames].
type Client struct{ Transport Transport }

const (
	delimiterPacket = "0001"
	// maxListingSize bounds the part of a response that is not a packfile.
	maxListingSize = 32 << 20
)

func encodeRequest(command string, args ...string) []byte {
	var buffer bytes.Buffer
	// Writes to a buffer cannot fail, and validated names fit in a packet.
	encoder := pktline.NewEncoder(&buffer)
	_ = encoder.EncodeString("command=" + command + "\n")
	buffer.WriteString(delimiterPacket)
	for _, arg := range args {
		_ = encoder.EncodeString(arg + "\n")
	}
	_ = encoder.Flush()
	return buffer.Bytes()
}

// readLines returns the packets before the next flush packet or the packet equal to terminator.
func readLines(reader *bufio.Reader, terminator string) ([]string, error) {
	var lines []string
	scanner := pktline.NewScanner(io.LimitReader(reader, maxListingSize))
	for {
		// go-git's scanner does not support the delimiter packet of protocol version 2.
		if next, _ := reader.Peek(len(delimiterPacket)); string(next) == delimiterPacket {
			_, _ = reader.Discard(len(delimiterPacket))
		}
		if !scanner.Scan() {
			return nil, convertScanError(scanner.Err())
		}
		line := strings.TrimSuffix(string(scanner.Bytes()), "\n")
		if line == "" || line == terminator {
			return lines, nil
		}
		lines = append(lines, line)
	}
}

func convertScanError(err error) error {
	if err == nil {
		return io.ErrUnexpectedEOF
	}
	if errorLine, ok := errors.AsType[*pktline.ErrorLine](err); ok && strings.Contains(errorLine.Text, "not our ref") {
		return ErrNotFound // the protocol has no error codes
	}
	return fmt.Errorf("read Git response: %w", err)
}

// ResolveRef returns the commit of a tag or branch. As on GitHub, a tag takes precedence.
func (c Client) ResolveRef(ctx context.Context, repository, ref string) (string, error) {
	candidates := []string{ref, "refs/" + ref, "refs/tags/" + ref, "refs/heads/" + ref}
	args := []string{"peel"}
	for _, name := range candidates {
		args = append(args, "ref-prefix "+name)
	}
	var lines []string
	err := c.Transport.SendRequest(ctx, repository, encodeRequest("ls-refs", args...), func(response io.Reader) (err error) {
		lines, err = readLines(bufio.NewReader(response), "")
		return err
	})
	if err != nil {
		return "", err
	}
	commits := map[string]string{}
	for _, line := range lines {
		fields := strings.Fields(line) // HASH NAME [peeled:HASH]
		if len(fields) < 2 || !slices.Contains(candidates, fields[1]) {
			continue
		}
		commits[fields[1]] = fields[0]
		if peeled, ok := strings.CutPrefix(fields[len(fields)-1], "peeled:"); ok {
			commits[fields[1]] = peeled
		}
	}
	for _, name := range candidates {
		if workflow.IsCommit(commits[name]) {
			return strings.ToLower(commits[name]), nil
		}
	}
	return "", ErrNotFound
}

// FetchCommit downloads commit, without its history, into a file in dir.
func (c Client) FetchCommit(ctx context.Context, repository, commit, dir string) (pack *Pack, err error) {
	request := encodeRequest("fetch", "no-progress", "ofs-delta", "deepen 1", "want "+commit, "done")
	err = c.Transport.SendRequest(ctx, repository, request, func(response io.Reader) (err error) {
		reader := bufio.NewReaderSize(io.LimitReader(response, maxPackSize), 64<<10)
		if _, err := readLines(reader, "packfile"); err != nil {
			return err
		}
		pack, err = readPack(sideband.NewDemuxer(sideband.Sideband64k, reader), dir, commit)
		return err
	})
	return pack, err
}
