package codes

import "github.com/gha-project/gha/shared/lang/diag"

// Codes for the resolution and locking of actions and reusable workflows.
var (
	ActionNotFound = diag.Code{
		ID: "action-not-found", Class: diag.Invalid, Title: "An action that does not exist",
		Help: "The directory needs an action.yml, action.yaml or Dockerfile. Check the path in uses.",
	}
	WorkflowNotFound = diag.Code{
		ID: "workflow-not-found", Class: diag.Invalid, Title: "A local reusable workflow that does not exist",
		Help: "Check the path in uses, which is relative to the repository's root.",
	}
	ActionDepth = diag.Code{
		ID: "action-depth", Class: diag.Invalid, Title: "Composite actions that are nested too deeply",
		Help: "Remove a level of composite actions.",
	}
	UsesCycle = diag.Code{
		ID: "uses-cycle", Class: diag.Invalid, Title: "An action or workflow that uses itself",
		Help: "Remove one uses of the cycle that the message lists.",
	}
	UnlockedAction = diag.Code{
		ID: "unlocked-action", Class: diag.Advice, Title: "A local action that exists only at run time",
		Help: "It cannot be checked before the job runs, and policy.unlocked-actions can forbid it. Commit the action to have it checked.",
	}
	NotLocked = diag.Code{
		ID: "not-locked", Class: diag.Refused, Title: "A remote action that the job has not locked",
		Help: "An action created at run time can use only remote actions that the job has already locked. Commit the action, or use the remote action in a step of the job.",
	}
	PrivateAction = diag.Code{
		ID: "private-action", Class: diag.Refused, Title: "An action in a private repository",
		Help: "Check the repository out, and use the action by its path.",
	}
	SourceNotFound = diag.Code{
		ID: "source-not-found", Class: diag.Setup, Title: "A remote source that is missing or inaccessible",
		Help: "Check the repository, path and ref, and GHA_MIRROR if it is set. A private workflow needs the private-reusable-workflows setting and a Git credential helper.",
	}
	SourceUnavailable = diag.Code{
		ID: "source-unavailable", Class: diag.Unavailable, Title: "A source that could not be fetched",
		Help: "The network or disk failed, or --offline prevented a download. Try again where the source can be fetched.",
	}
	SourceUnreadable = diag.Code{
		ID: "source-unreadable", Class: diag.Invalid, Title: "A source file that cannot be read",
		Help: "Check that the action metadata or workflow is a readable text file within the size limit.",
	}
	SourceDiffers = diag.Code{
		ID: "source-differs", Class: diag.Refused, Title: "A source that differs from its lock",
		Help: "The files do not match the locked digest. Review the change before you update the lock.",
	}
	SourceUnsafe = diag.Code{
		ID: "source-unsafe", Class: diag.Refused, Title: "A source that failed a safety check",
		Help: "The source has an unsafe path or link, or exceeds a limit. Use another version of it.",
	}
	LockfileInvalid = diag.Code{
		ID: "lockfile-invalid", Class: diag.Invalid, Title: "A lockfile that cannot be read",
		Help: "Restore the lockfile from version control, or delete it and run gha lock.",
	}
	LockfileDrift = diag.Code{
		ID: "lockfile-drift", Class: diag.Refused, Title: "A source that does not match the lockfile",
		Help: "The lockfile lacks the source, or pins it differently. If the change is intended, run gha lock --update.",
	}
)

func listSourcesCodes() []diag.Code {
	return []diag.Code{
		ActionNotFound, WorkflowNotFound, ActionDepth, UsesCycle, UnlockedAction, NotLocked,
		PrivateAction, SourceNotFound, SourceUnavailable, SourceUnreadable, SourceDiffers, SourceUnsafe,
		LockfileInvalid, LockfileDrift,
	}
}
