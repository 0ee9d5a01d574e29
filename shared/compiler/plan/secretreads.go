package plan

import (
	"github.com/gha-project/gha/shared/lang/diag"
	"github.com/gha-project/gha/shared/lang/diag/codes"
	"github.com/gha-project/gha/shared/model/stream"
)

// A SecretRead is a name that some job reads from its secrets context.
type SecretRead struct {
	Name string // as the job reads it, and as its environment would define it
	// RepositorySecret is the repository secret that Name resolves to, or "" if no caller passes one.
	RepositorySecret string
	// Environment is the job's environment, if any. AnyEnvironment is true if its name is not known statically.
	Environment    string
	AnyEnvironment bool
}

// FindSecretReads returns the secret names that the jobs of s read or pass to called workflows, whether or not
// they would be granted. The diagnostics mark the reads whose names are not known statically.
func FindSecretReads(s *stream.Stream) ([]SecretRead, diag.List) {
	c, visited := &secretCollector{}, map[*WorkflowInstance]bool{}
	rowDiagnostics := WalkPotentialJobs(s, func(n *Node, p *stream.Plan) {
		c.addRow(n, &p.Row, p.Environment)
		if call := n.Definition.Call; call != nil && call.InheritSecrets {
			c.addDiagnostics(n, diag.New(codes.RemoteSecrets, call.Uses.Pos, "a workflow in another repository inherits every secret"))
		}
		for in := n.Workflow; in.Caller != nil && !visited[in]; in = in.Caller.Workflow {
			visited[in] = true
			c.addRow(in.Caller, &in.Call.Row, "")
		}
	})
	return c.reads, append(c.diagnostics, rowDiagnostics...).Sorted()
}

type secretCollector struct {
	reads       []SecretRead
	diagnostics diag.List
}

func (c *secretCollector) addDiagnostics(n *Node, diagnostics ...*diag.Diagnostic) {
	n.Workflow.File.Locate(diagnostics...)
	c.diagnostics = append(c.diagnostics, diagnostics...)
}

func (c *secretCollector) addRow(n *Node, row *stream.Row, environment string) {
	reads := n.getAnalysis().findReads(row)
	c.diagnostics = append(c.diagnostics, reads.diagnostics...)
	for _, name := range sortUnique(reads.secrets) {
		if original := n.Workflow.traceSecret(name); original != stream.TokenSecret {
			c.reads = append(c.reads, SecretRead{name, original, environment, environment == "" && n.Definition.Environment != nil})
		}
	}
}
