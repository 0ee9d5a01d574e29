package codes

import "github.com/gha-project/gha/shared/lang/diag"

// Codes for the structure and values of workflows and action metadata.
var (
	UnknownKey = diag.Code{
		ID: "unknown-key", Class: diag.Invalid, Title: "An unknown key",
		Help: "The key is not part of the workflow syntax at this position. Check its spelling and indentation.",
	}
	MissingKey = diag.Code{
		ID: "missing-key", Class: diag.Invalid, Title: "A missing key",
		Help: "Add the key that the message names.",
	}
	DuplicateKey = diag.Code{
		ID: "duplicate-key", Class: diag.Invalid, Title: "A duplicate key",
		Help: "Keys of a mapping must be unique, ignoring case. Remove or rename one of them.",
	}
	ConflictingKey = diag.Code{
		ID: "conflicting-key", Class: diag.Invalid, Title: "Keys that cannot be combined",
		Help: "Two keys exclude each other, such as run and uses in one step. Remove one of them.",
	}
	WrongType = diag.Code{
		ID: "wrong-type", Class: diag.Invalid, Title: "A value of the wrong type",
		Help: "Use a value of the type that the message names.",
	}
	EmptyValue = diag.Code{
		ID: "empty-value", Class: diag.Invalid, Title: "An empty value",
		Help: "Give the key a value, or remove the key.",
	}
	InvalidValue = diag.Code{
		ID: "invalid-value", Class: diag.Invalid, Title: "An invalid value",
		Help: "Use one of the values, or the format, that the key accepts.",
	}
	InvalidID = diag.Code{
		ID: "invalid-id", Class: diag.Invalid, Title: "An invalid job or step ID",
		Help: "An ID starts with a letter or _, and contains only letters, digits, - and _. The prefix __ is reserved.",
	}
	DuplicateID = diag.Code{
		ID: "duplicate-id", Class: diag.Invalid, Title: "A duplicate step ID",
		Help: "Give each step of a job or composite action its own ID.",
	}
	UnknownJob = diag.Code{
		ID: "unknown-job", Class: diag.Invalid, Title: "A dependency on an unknown job",
		Help: "Each entry of needs must be the ID of a job in the same workflow.",
	}
	NeedsCycle = diag.Code{
		ID: "needs-cycle", Class: diag.Invalid, Title: "A cycle in job dependencies",
		Help: "Remove one needs entry of the cycle.",
	}
	TooManyJobs = diag.Code{
		ID: "too-many-jobs", Class: diag.Invalid, Title: "Too many jobs",
		Help: "The workflow, or the run after matrix expansion, exceeds the job limit. Split the workflow or reduce its matrices.",
	}
	UnknownStep = diag.Code{
		ID: "unknown-step", Class: diag.Invalid, Title: "A reference to an unknown step",
		Help: "The target of wait or cancel must be the ID of an earlier step.",
	}
	NotBackground = diag.Code{
		ID: "not-background", Class: diag.Advice, Title: "A reference to a step that has already finished",
		Help: "The target of wait or cancel is not a background step. Set background: true on it, or remove the reference.",
	}
	InvalidShell = diag.Code{
		ID: "invalid-shell", Class: diag.Advice, Title: "A custom shell without a script placeholder",
		Help: "Add {0} to the shell command, where the script's path goes. Without it the step fails.",
	}
	MissingImage = diag.Code{
		ID: "missing-image", Class: diag.Invalid, Title: "A container without an image",
		Help: "Set image on the container or service.",
	}
	InvalidMatrix = diag.Code{
		ID: "invalid-matrix", Class: diag.Invalid, Title: "An invalid matrix",
		Help: "Each variable needs at least one value, include and exclude need non-empty rows, and exclude can name only the matrix's variables.",
	}
	MatrixTooLarge = diag.Code{
		ID: "matrix-too-large", Class: diag.Invalid, Title: "A matrix with too many rows",
		Help: "A matrix can expand to at most 256 rows. Remove values or split the job.",
	}
	InvalidUses = diag.Code{
		ID: "invalid-uses", Class: diag.Invalid, Title: "An invalid action or workflow reference",
		Help: "The value of uses must be a repository with a ref, a path that starts with ./ or, for an action, a docker:// image.",
	}
	PluginAction = diag.Code{
		ID: "plugin-action", Class: diag.Unsupported, Title: "An action that is a runner plugin",
		Help: "The action's code is built into GitHub's runner. Use a later version of the action.",
	}
	InvalidCron = diag.Code{
		ID: "invalid-cron", Class: diag.Invalid, Title: "An invalid cron expression",
		Help: "Write five fields: minute, hour, day of month, month and day of week.",
	}
	InvalidTimezone = diag.Code{
		ID: "invalid-timezone", Class: diag.Invalid, Title: "An invalid time zone",
		Help: "Use an IANA name, such as America/New_York.",
	}
	InvalidPattern = diag.Code{
		ID: "invalid-pattern", Class: diag.Invalid, Title: "An invalid filter pattern",
		Help: "Fix the branch, tag or path pattern. Escape a special character with a backslash to match it literally.",
	}
	IgnoredFilter = diag.Code{
		ID: "ignored-filter", Class: diag.Advice, Title: "A filter that has no effect",
		Help: "The event does not support this filter. Remove it, or use an if condition.",
	}
	ConflictingFilters = diag.Code{
		ID: "conflicting-filters", Class: diag.Advice, Title: "A filter combined with its -ignore form",
		Help: "GitHub does not run a trigger that has both. Keep the positive filter, and exclude with ! patterns.",
	}
	TooManyInputs = diag.Code{
		ID: "too-many-inputs", Class: diag.Invalid, Title: "Too many workflow_dispatch inputs",
		Help: "Reduce the inputs to the limit in the message, for example by combining several into one JSON string.",
	}
	ReservedName = diag.Code{
		ID: "reserved-name", Class: diag.Invalid, Title: "A reserved secret name",
		Help: "Rename the secret. A called workflow gets GITHUB_TOKEN without declaring it.",
	}
)

func listSyntaxCodes() []diag.Code {
	return []diag.Code{
		UnknownKey, MissingKey, DuplicateKey, ConflictingKey, WrongType, EmptyValue,
		InvalidValue, InvalidID, DuplicateID, UnknownJob, NeedsCycle, TooManyJobs,
		UnknownStep, NotBackground, InvalidShell, MissingImage, InvalidMatrix, MatrixTooLarge,
		InvalidUses, PluginAction, InvalidCron, InvalidTimezone, InvalidPattern, IgnoredFilter,
		ConflictingFilters, TooManyInputs, ReservedName,
	}
}
