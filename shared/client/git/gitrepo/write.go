package gitrepo

import (
	"context"
	"fmt"
	"strings"

	"github.com/gha-project/gha/shared/client/git/gitcmd"
)

// WriteCommit stores, in DataDir, a commit that applies changes to the tree of its parent.
// It takes the message, the signatures and at most one parent from template.
//
// fast-import reads only the trees above the changes, and unlike write-tree
// it never updates the mtime of an object in the user's repository.
func (o *Overlay) WriteCommit(ctx context.Context, template Commit, changes []Entry) (*Commit, error) {
	var script strings.Builder
	fmt.Fprintf(&script, "commit refs/gha/snapshot\nmark :1\nauthor %s\ncommitter %s\ndata %d\n%s\n",
		formatSignature(template.Author), formatSignature(template.Committer), len(template.Message)+1, template.Message)
	for _, parent := range template.Parents {
		fmt.Fprintf(&script, "from %s\n", parent)
	}
	// Deletions come first, because a file can replace a directory and the reverse.
	for _, change := range changes {
		if change.Mode == ModeAbsent {
			fmt.Fprintf(&script, "D %s\n", gitcmd.QuotePath(change.Path))
		}
	}
	for _, change := range changes {
		if change.Mode != ModeAbsent {
			fmt.Fprintf(&script, "M %s %s %s\n", change.Mode, change.Hash, gitcmd.QuotePath(change.Path))
		}
	}
	script.WriteString("\nget-mark :1\nls :1 \"\"\n")
	output, err := o.git.WithStdin(strings.NewReader(script.String())).
		WithEnv("GIT_OBJECT_DIRECTORY="+o.getDataObjectsDir(), "GIT_ALTERNATE_OBJECT_DIRECTORIES="+gitcmd.QuotePath(o.getPath("objects"))).
		WithConfig(gitcmd.NewSetting("fastimport.unpackLimit", "0"), gitcmd.NewSetting("core.fsync", "none")).
		Output(ctx, "fast-import", "--quiet", "--date-format=raw-permissive")
	if err != nil {
		return nil, err
	}
	fields := strings.Fields(output) // COMMIT, then 040000 tree TREE
	if len(fields) < 4 {
		return nil, fmt.Errorf("git fast-import: expected a commit and a tree, got %q", output)
	}
	template.Hash, template.Tree = Hash(fields[0]), Hash(fields[3])
	return &template, nil
}

func formatSignature(signature Signature) string {
	stripDelimiters := strings.NewReplacer("<", "", ">", "").Replace
	return fmt.Sprintf("%s <%s> %d %s", stripDelimiters(signature.Name), stripDelimiters(signature.Email),
		max(signature.When.Unix(), 0), signature.When.Format("-0700"))
}
