package codes

import "github.com/gha-project/gha/shared/lang/diag"

// Codes that only the migration report emits.
var (
	ReadOnlyToken = diag.Code{
		ID: "read-only-token", Class: diag.Unsupported, Title: "A job that writes without requesting permission",
		Help: "Name the scopes that the job writes to in the top-level permissions.",
	}
	GitPush = diag.Code{
		ID: "git-push", Class: diag.Unsupported, Title: "A git push with no credential",
		Help: "Give the checkout persist-credentials: true, and the workflow contents: write.",
	}
	ScriptOIDC = diag.Code{
		ID: "script-oidc", Class: diag.Unsupported, Title: "OIDC in a script",
		Help: "Get the token with core.getIDToken() in actions/github-script.",
	}
	Attestation = diag.Code{
		ID: "attestation", Class: diag.Unsupported, Title: "Attestations and keyless signing",
		Help: "Keep this job on GitHub, or sign with a key.",
	}
	TrustedPublishing = diag.Code{
		ID: "trusted-publishing", Class: diag.Unsupported, Title: "Trusted publishing",
		Help: "Publish with the registry's API token in a secret, or keep this job on GitHub.",
	}
	GitHubService = diag.Code{
		ID: "github-service", Class: diag.Unsupported, Title: "A service that only GitHub's runs can use",
		Help: "Keep this job on GitHub.",
	}
	AllSkipped = diag.Code{
		ID: "all-skipped", Class: diag.Unsupported, Title: "A workflow whose jobs the configuration all skips",
		Help: "Keep the workflow on GitHub.",
	}
	SecretName = diag.Code{
		ID: "secret-name", Class: diag.Unsupported, Title: "A secret name that Buildkite rejects",
		Help: "Rename the secret to start with a letter, and not with BK or BUILDKITE.",
	}
	Secret = diag.Code{
		ID: "secret", Class: diag.Setup, Title: "Secrets to migrate",
		Help: "Copy the secrets with gha-secret-migrate prepare --used.",
	}
	TokenSetting = diag.Code{
		ID: "token-setting", Class: diag.Setup, Title: "The pipeline's token setting",
		Help: `Turn on "Allow workflow-authorized GitHub access tokens" for the pipeline.`,
	}
	OIDCTrust = diag.Code{
		ID: "oidc-trust", Class: diag.Setup, Title: "OIDC trust to change",
		Help: "Configure the service that the job authenticates with to trust the issuer https://agent.buildkite.com for this pipeline.",
	}
	UnknownRunner = diag.Code{
		ID: "unknown-runner", Class: diag.Setup, Title: "Labels that are known only at run time",
		Help: "Check that every label that the job can get has a queue.",
	}
	Webhook = diag.Code{
		ID: "webhook", Class: diag.Setup, Title: "Webhooks to enable",
		Help: "Change the pipeline's GitHub settings; gha report --starter lists them.",
	}
	Schedule = diag.Code{
		ID: "schedule", Class: diag.Setup, Title: "Schedules to create",
		Help: "Create a Buildkite schedule with GHA_SCHEDULE set to the cron expression; gha report --starter lists them.",
	}
	UnreadWorkflow = diag.Code{
		ID: "unread-workflow", Class: diag.Unavailable, Title: "A called workflow that was not read",
		Help: "Run gha report --resolve in the checkout.",
	}
	SkippedRunner = diag.Code{
		ID: "skipped-runner", Class: diag.Advice, Title: "Jobs that the configuration skips",
		Help: "Keep those jobs on GitHub.",
	}
)

func listMigrationCodes() []diag.Code {
	return []diag.Code{
		ReadOnlyToken, GitPush, ScriptOIDC, Attestation, TrustedPublishing, GitHubService,
		AllSkipped, SecretName, Secret, TokenSetting, OIDCTrust, UnknownRunner,
		Webhook, Schedule, UnreadWorkflow, SkippedRunner,
	}
}
