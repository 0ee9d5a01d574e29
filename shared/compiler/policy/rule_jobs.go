package policy

import (
	"github.com/gha-project/gha/shared/compiler/plan"
	"github.com/gha-project/gha/shared/compiler/rule"
	"github.com/gha-project/gha/shared/lang/diag"
	"github.com/gha-project/gha/shared/lang/diag/codes"
)

// executablesRule limits the total size of the executable paths in a job's locks.
var executablesRule = rule.Rule[*checker]{
	Codes:    []diag.Code{codes.ExecutablePaths},
	CheckJob: (*checker).checkExecutables,
}

func (c *checker) checkExecutables(n *plan.Node) {
	if d := n.CheckExecutables(); d != nil {
		c.report(n.Workflow.File, d)
	}
}

// snapshotRule rejects the `snapshot` key.
var snapshotRule = rule.Rule[*checker]{
	Codes:    []diag.Code{codes.Snapshot},
	CheckJob: (*checker).checkSnapshot,
}

func (c *checker) checkSnapshot(n *plan.Node) {
	if t := n.Definition.Snapshot; t != nil {
		c.report(n.Workflow.File, diag.New(codes.Snapshot, t.Pos, "only GitHub's larger runners can make a custom image").
			WithHelp("keep this job on GitHub"))
	}
}
