package codes

import "github.com/gha-project/gha/shared/lang/diag"

// Codes for admission: the operator's policy, and what the agents support.
var (
	AllowedActions = diag.Code{
		ID: "allowed-actions", Class: diag.Refused, Title: "An action that the policy does not allow",
		Help: "Use an allowed action, or add this one to policy.allowed-actions.",
	}
	AllowedImages = diag.Code{
		ID: "allowed-images", Class: diag.Refused, Title: "An image that the policy does not allow",
		Help: "Use an allowed image, or add this one to policy.allowed-images.",
	}
	AllowedQueues = diag.Code{
		ID: "allowed-queues", Class: diag.Refused, Title: "A queue that the policy does not allow",
		Help: "Change runs-on, or add the queue to policy.allowed-queues.",
	}
	AllowedSecrets = diag.Code{
		ID: "allowed-secrets", Class: diag.Refused, Title: "A secret that the policy does not allow",
		Help: "Stop reading the secret, or add it to policy.allowed-secrets.",
	}
	RequirePins = diag.Code{
		ID: "require-pins", Class: diag.Refused, Title: "A mutable reference where the policy requires a pin",
		Help: "Pin the action or workflow to a commit, or the image to a digest.",
	}
	MaxPermissions = diag.Code{
		ID: "max-permissions", Class: diag.Refused, Title: "Token permissions that exceed the policy",
		Help: "Reduce the job's permissions, or raise policy.max-permissions.",
	}
	DenyOIDC = diag.Code{
		ID: "deny-oidc", Class: diag.Refused, Title: "OIDC where the policy forbids it",
		Help: "Remove id-token: write, or turn off policy.deny-oidc.",
	}
	IsolateWholeJob = diag.Code{
		ID: "isolate-whole-job", Class: diag.Refused, Title: "A job that cannot be isolated",
		Help: "The job is subject to policy.isolate, and its operating system or container settings prevent isolation. Change the job or the policy.",
	}
	ContainerOptions = diag.Code{
		ID: "container-options", Class: diag.Unsupported, Title: "A container option that is not supported or not allowed",
		Help: "Remove the option, port or volume that the message names.",
	}
	DockerAction = diag.Code{
		ID: "docker-action", Class: diag.Invalid, Title: "A Docker action that cannot be built or run",
		Help: "Fix the image or Dockerfile in the action's metadata, or use another version of the action.",
	}
	CheckoutInput = diag.Code{
		ID: "checkout-input", Class: diag.Unsupported, Title: "An unsupported input of actions/checkout",
		Help: "Remove or change the input that the message names.",
	}
	CheckoutSSHKey = diag.Code{
		ID: "checkout-ssh-key", Class: diag.Refused, Title: "An SSH key for actions/checkout",
		Help: "Check out with a token, or set policy.checkout-ssh-key = true.",
	}
	RetiredAction = diag.Code{
		ID: "retired-action", Class: diag.Invalid, Title: "A retired artifact or cache action",
		Help: "GitHub has shut down the protocol that this version uses. Upgrade to the action's current version.",
	}
	Snapshot = diag.Code{
		ID: "snapshot", Class: diag.Unsupported, Title: "A job that creates a runner image",
		Help: "Only GitHub's larger runners can create custom images. Remove snapshot, or keep the job on GitHub.",
	}
	EnvironmentRule = diag.Code{
		ID: "environment-rule", Class: diag.Setup, Title: "Environment protection that cannot be enforced",
		Help: "Describe the environment's protection under [environments], and give every stage the same configuration.",
	}
	EnvironmentUnknown = diag.Code{
		ID: "environment-unknown", Class: diag.Setup, Title: "An environment that is not described",
		Help: "Give each environment its secrets, teams and branches under [environments].",
	}
	EnvironmentRef = diag.Code{
		ID: "environment-ref", Class: diag.Refused, Title: "A ref that the environment does not allow",
		Help: "The job fails on this branch or tag. Restrict the job with an if condition, or allow the ref in the environment.",
	}
	EnvironmentSecretScoped = diag.Code{
		ID: "environment-secret-scoped", Class: diag.Refused, Title: "An environment's secret read outside that environment",
		Help: "Declare the environment in the job, or rename one of the two secrets that share the key.",
	}
	ForkNoCredentials = diag.Code{
		ID: "fork-no-credentials", Class: diag.Setup, Title: "A fork's pull request without credentials",
		Help: "A pull request from a fork gets no secrets and no OIDC token. Make the job work without them, or skip it for forks.",
	}
	UnmappedRunner = diag.Code{
		ID: "unmapped-runner", Class: diag.Setup, Title: "A runner label without a queue",
		Help: "Give each label a queue under [[runners]]; gha report --starter writes the entries.",
	}
	UndeliveredTrigger = diag.Code{
		ID: "undelivered-trigger", Class: diag.Setup, Title: "A trigger that Buildkite never delivers",
		Help: "Use another trigger, or keep the workflow on GitHub.",
	}
	NoToken = diag.Code{
		ID: "no-token", Class: diag.Setup, Title: "A job that needs a token and gets none",
		Help: "Name the scopes in the top-level permissions, or give the job a secret.",
	}
	MissingScopes = diag.Code{
		ID: "missing-scopes", Class: diag.Setup, Title: "A token without the scopes that the job requests",
		Help: "Name the scopes in the top-level permissions, or use gha-broker with job-permissions. A pull request's token only reads, so give that job a secret.",
	}
	NoTokenIssuer = diag.Code{
		ID: "no-token-issuer", Class: diag.Setup, Title: "No token issuer for self-hosted agents",
		Help: "Set token.command in the agents' configuration, for example to gha-broker's client.",
	}
	NoOIDC = diag.Code{
		ID: "no-oidc", Class: diag.Setup, Title: "OIDC in a container",
		Help: "Authenticate from a job that has no container.",
	}
)

func listPolicyCodes() []diag.Code {
	return []diag.Code{
		AllowedActions, AllowedImages, AllowedQueues, AllowedSecrets, RequirePins, MaxPermissions,
		DenyOIDC, IsolateWholeJob, ContainerOptions, DockerAction, CheckoutInput, CheckoutSSHKey,
		RetiredAction, Snapshot, EnvironmentRule, EnvironmentUnknown, EnvironmentRef, EnvironmentSecretScoped,
		ForkNoCredentials, UnmappedRunner, UndeliveredTrigger, NoToken, MissingScopes, NoTokenIssuer,
		NoOIDC,
	}
}
