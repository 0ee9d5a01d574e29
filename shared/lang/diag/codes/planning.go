package codes

import "github.com/gha-project/gha/shared/lang/diag"

// Codes for matching an event and planning its jobs.
var (
	PathFilterEvidence = diag.Code{
		ID: "path-filter-evidence", Class: diag.Evidence, Title: "A path filter that cannot be evaluated",
		Help: "The list of changed files is not available. Run the workflow in a build that GitHub's webhook starts.",
	}
	PlanFailed = diag.Code{
		ID: "plan-failed", Class: diag.Invalid, Title: "A job that cannot be planned",
		Help: "Fix the cause that the message names.",
	}
	DynamicEnvironment = diag.Code{
		ID: "dynamic-environment", Class: diag.Unsupported, Title: "An environment chosen by a job output",
		Help: "Environments must be known before the run starts. Write one job for each environment.",
	}
	DynamicSecret = diag.Code{
		ID: "dynamic-secret", Class: diag.Unsupported, Title: "A secret whose name is computed",
		Help: "A job gets only the secrets that its workflow names. Name each secret, as in secrets.NAME.",
	}
	SecretAlias = diag.Code{
		ID: "secret-alias", Class: diag.Unsupported, Title: "A secret passed as a computed value",
		Help: "Pass each secret to a called workflow as one direct reference, such as ${{ secrets.NAME }}.",
	}
	RemoteSecrets = diag.Code{
		ID: "remote-secrets", Class: diag.Unsupported, Title: "Secrets passed to another repository's workflow",
		Help: "Copy the called workflow into the repository, or keep the caller on GitHub.",
	}
	SchedulingToken = diag.Code{
		ID: "scheduling-token", Class: diag.Unsupported, Title: "The job token in runs-on or concurrency",
		Help: "These keys are evaluated before a token exists. Remove github.token from them.",
	}
	ExecutablePaths = diag.Code{
		ID: "executable-paths", Class: diag.Unsupported, Title: "Actions with too many executable files",
		Help: "The paths of the actions' executables exceed the size limit for one job. Split the job.",
	}
)

func listPlanningCodes() []diag.Code {
	return []diag.Code{
		PathFilterEvidence, PlanFailed, DynamicEnvironment, DynamicSecret, SecretAlias,
		RemoteSecrets, SchedulingToken, ExecutablePaths,
	}
}
