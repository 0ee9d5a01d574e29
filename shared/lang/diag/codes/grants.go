package codes

import "github.com/gha-project/gha/shared/lang/diag"

// Codes for the comparison of grants with a baseline (--against).
var (
	AuthorityGrows = diag.Code{
		ID: "authority-grows", Class: diag.Refused, Title: "A job with more access than in the baseline",
		Help: "The job gains a secret, permission or other capability, or runs new code with one. Review the change, then update the baseline.",
	}
	UncomparedAction = diag.Code{
		ID: "unseen-action", Class: diag.Advice, Title: "An action that was not compared with the baseline",
		Help: "The stream does not contain the action's definition. Create both streams with --all-workflows.",
	}
)

func listGrantsCodes() []diag.Code {
	return []diag.Code{
		AuthorityGrows, UncomparedAction,
	}
}
