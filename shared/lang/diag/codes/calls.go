package codes

import "github.com/gha-project/gha/shared/lang/diag"

// Codes for inputs, and for calls of reusable workflows.
var (
	UnknownInput = diag.Code{
		ID: "unknown-input", Class: diag.Invalid, Title: "An input that is not declared",
		Help: "Check the input's spelling, or declare it in the workflow that receives it.",
	}
	MissingInput = diag.Code{
		ID: "missing-input", Class: diag.Invalid, Title: "A required input without a value",
		Help: "Pass the input, or give it a default.",
	}
	InvalidInput = diag.Code{
		ID: "invalid-input", Class: diag.Invalid, Title: "An input with an invalid value",
		Help: "Pass a value of the input's type, or one of its options.",
	}
	UnknownSecret = diag.Code{
		ID: "unknown-secret", Class: diag.Invalid, Title: "A secret that the called workflow does not declare",
		Help: "Check the secret's spelling, or declare it under on.workflow_call.secrets.",
	}
	MissingSecret = diag.Code{
		ID: "missing-secret", Class: diag.Invalid, Title: "A required secret that the caller does not pass",
		Help: "Pass it under secrets in the calling job, or use secrets: inherit.",
	}
	NotCallable = diag.Code{
		ID: "not-callable", Class: diag.Invalid, Title: "A call of a workflow that is not reusable",
		Help: "Add the workflow_call trigger to the called workflow.",
	}
	PermissionsExceeded = diag.Code{
		ID: "permissions-exceeded", Class: diag.Invalid, Title: "A called workflow with more permissions than its caller",
		Help: "Grant the permissions in the calling job, or reduce them in the called workflow.",
	}
	CacheModeExceeded = diag.Code{
		ID: "cache-mode-exceeded", Class: diag.Invalid, Title: "A called workflow with more cache access than its caller",
		Help: "Widen cache-mode in the calling job, or narrow it in the called workflow.",
	}
	CallDepth = diag.Code{
		ID: "call-depth", Class: diag.Invalid, Title: "Workflow calls that are nested too deeply",
		Help: "Remove a level of reusable workflows.",
	}
	TooManyWorkflows = diag.Code{
		ID: "too-many-workflows", Class: diag.Invalid, Title: "Too many called workflows",
		Help: "Reduce the distinct reusable workflows, nested ones included, to the limit in the message.",
	}
)

func listCallsCodes() []diag.Code {
	return []diag.Code{
		UnknownInput, MissingInput, InvalidInput, UnknownSecret, MissingSecret, NotCallable,
		PermissionsExceeded, CacheModeExceeded, CallDepth, TooManyWorkflows,
	}
}
