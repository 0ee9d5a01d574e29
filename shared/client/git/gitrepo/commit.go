package gitrepo

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// A Commit is a parsed commit object.
type Commit struct {
	Hash, Tree        Hash
	Parents           []Hash
	Author, Committer Signature
	Message           string // without trailing newlines
}

// A Signature is an author or committer, with a time in their own time zone.
type Signature struct {
	Name, Email string
	When        time.Time
}

// ReadCommit returns the commit that a full object ID or ref names, through any tag objects.
func (r *Repository) ReadCommit(name string) (*Commit, error) {
	commit, err := r.readObject(name + "^{commit}")
	if err != nil {
		return nil, fmt.Errorf("read commit %s in %s: %w", name, r.workTree, err)
	}
	return parseCommit(commit.hash, string(commit.content)), nil
}

func parseCommit(hash Hash, text string) *Commit {
	headers, message, _ := strings.Cut(text, "\n\n")
	c := &Commit{Hash: hash, Message: strings.TrimRight(message, "\r\n")}
	for line := range strings.SplitSeq(headers, "\n") {
		switch key, value, _ := strings.Cut(line, " "); key {
		case "tree":
			c.Tree = Hash(value)
		case "parent":
			c.Parents = append(c.Parents, Hash(value))
		case "author":
			c.Author = parseSignature(value)
		case "committer":
			c.Committer = parseSignature(value)
		}
	}
	return c
}

// parseSignature reads "NAME <EMAIL> SECONDS +HHMM". Like Git, it reads an invalid date as zero.
func parseSignature(text string) Signature {
	name, rest, _ := strings.Cut(text, "<")
	email, rest, _ := strings.Cut(rest, ">")
	timestamp, zone, _ := strings.Cut(strings.TrimSpace(rest), " ")
	seconds, _ := strconv.ParseInt(timestamp, 10, 64)
	offset, _ := strconv.Atoi(zone)
	return Signature{strings.TrimSpace(name), email, time.Unix(seconds, 0).In(time.FixedZone("", offset/100*3600+offset%100*60))}
}
