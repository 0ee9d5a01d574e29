package report

import (
	"github.com/gha-project/gha/shared/lang/diag"
	"github.com/gha-project/gha/shared/lang/diag/codes"
)

// classifyEffect returns the status that a diagnostic gives its workflow.
func classifyEffect(d *diag.Diagnostic) Status {
	switch d.Code {
	case codes.UndeliveredTrigger.ID, codes.MissingScopes.ID, codes.NoToken.ID, codes.NoOIDC.ID:
		return Blocked // their class is setup, but they usually require a change to the workflow
	case codes.SourceUnavailable.ID:
		return Ready // the same as a source that was not resolved
	}
	switch {
	case d.Class == diag.Setup:
		return Setup
	case d.Class == diag.Unavailable:
		return Unchecked
	case d.Class == diag.Unsupported, d.Severity == diag.Error && d.Class != diag.Evidence:
		return Blocked
	}
	return Ready
}

// ListSetupCodes returns the valid values of [Options.CompletedSetup].
func ListSetupCodes() []string {
	return []string{
		codes.Secret.ID, codes.TokenSetting.ID, codes.NoTokenIssuer.ID, codes.OIDCTrust.ID, codes.UnmappedRunner.ID,
		codes.UnknownRunner.ID, codes.EnvironmentUnknown.ID, codes.Webhook.ID, codes.Schedule.ID,
	}
}

// describeCode returns the registry's entry for id. A stream from another version of gha can have an unregistered code.
func describeCode(id string) diag.Code {
	if code, ok := codes.Find(id); ok {
		return code
	}
	return diag.Code{ID: id, Title: "A diagnostic from another version of gha", Help: "Create the stream and the report with the same version."}
}
