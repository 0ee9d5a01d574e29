package permissions

// A DenialReason is the reason that a job gets no token. Its values are stable identifiers.
type DenialReason string

// The reasons for which there is no token.
const (
	DeniedEmpty       DenialReason = "empty"
	DeniedWriteAll    DenialReason = "write-all"
	DeniedPullRequest DenialReason = "pull-request"
	DeniedMergeQueue  DenialReason = "merge-queue"
	DeniedProvenance  DenialReason = "provenance"
	DeniedCeiling     DenialReason = "ceiling"
)

func (r DenialReason) Error() string {
	cause, _ := r.getCauseAndHelp()
	return cause
}

// GetHelp returns the suggested fix.
func (r DenialReason) GetHelp() string {
	_, help := r.getCauseAndHelp()
	return help
}

func (r DenialReason) getCauseAndHelp() (cause, help string) {
	switch r {
	case DeniedEmpty:
		return "the permissions that count grant no repository scope",
			"name the scopes in the workflow's top-level permissions or, if your token command follows each job's own, set token.job-permissions = true"
	case DeniedWriteAll:
		return "write-all gets no token", "list the required scopes instead"
	case DeniedPullRequest:
		return "a pull request gets at most contents: read, which the permissions leave out", "add contents: read to the permissions"
	case DeniedMergeQueue:
		return "a merge queue build gets no token", "keep what needs the token out of merge_group runs, or give it a secret"
	case DeniedCeiling:
		return "the operator's ceiling allows none of the requested scopes", "raise the ceiling"
	}
	return "what started the build cannot be traced", "start a new build"
}
