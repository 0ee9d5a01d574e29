// Package checkoutspec parses and validates the inputs of actions/checkout.
//
// [ParseInputs] reads a step's `with`, and [Inputs.Validate] rejects the values that no
// checkout can use. Policy calls them at plan time, and the checkout package at run time.
package checkoutspec

import (
	"math"
	"strconv"
	"strings"
)

// Submodules selects which submodules to check out.
type Submodules int

// The values of the submodules input: false, true and recursive.
const (
	NoSubmodules Submodules = iota
	TopSubmodules
	AllSubmodules
)

// Inputs are the action's inputs. set-safe-directory and show-progress
// have no field, because they do not affect the result.
type Inputs struct {
	Repository string // empty means the event's
	Ref        string
	Path       string
	ServerURL  string
	// KeepUntracked is `clean: false`.
	KeepUntracked bool

	Token              string // the caller supplies the default, github.token, if the job was granted it
	PersistCredentials bool
	SSHKey             string
	SSHKnownHosts      string
	SSHUser            string
	SSHStrict          bool

	FetchDepth     int // zero means all history
	FetchTags      bool
	Filter         string
	SparsePatterns []string
	SparseCone     bool
	LFS            bool
	Submodules     Submodules

	AllowUnsafePRCheckout bool
}

// ParseInputs reads a step's `with` as leniently as the stock action does.
func ParseInputs(with map[string]string) Inputs {
	values := make(map[string]string, len(with))
	for name, value := range with {
		values[strings.ToLower(name)] = strings.TrimSpace(value)
	}
	isTrue := func(name string) bool { return strings.EqualFold(values[name], "true") }
	isTrueOrEmpty := func(name string) bool { return values[name] == "" || isTrue(name) }
	_, hasPersistInput := values["persist-credentials"]
	inputs := Inputs{
		Repository:            values["repository"],
		Ref:                   values["ref"],
		Path:                  values["path"],
		ServerURL:             values["github-server-url"],
		KeepUntracked:         !isTrueOrEmpty("clean"),
		Token:                 values["token"],
		PersistCredentials:    !hasPersistInput || isTrue("persist-credentials"),
		SSHKey:                values["ssh-key"],
		SSHKnownHosts:         values["ssh-known-hosts"],
		SSHUser:               values["ssh-user"],
		SSHStrict:             isTrueOrEmpty("ssh-strict"),
		FetchDepth:            parseDepth(values["fetch-depth"]),
		FetchTags:             isTrue("fetch-tags"),
		Filter:                values["filter"],
		SparseCone:            isTrueOrEmpty("sparse-checkout-cone-mode"),
		LFS:                   isTrue("lfs"),
		AllowUnsafePRCheckout: isTrue("allow-unsafe-pr-checkout"),
	}
	for line := range strings.Lines(values["sparse-checkout"]) {
		if line = strings.TrimSpace(line); line != "" {
			inputs.SparsePatterns = append(inputs.SparsePatterns, line)
		}
	}
	if isTrue("submodules") {
		inputs.Submodules = TopSubmodules
	} else if strings.EqualFold(values["submodules"], "recursive") {
		inputs.Submodules = AllSubmodules
	}
	return inputs
}

func parseDepth(text string) int {
	if text == "" {
		return 1
	}
	if depth, err := strconv.ParseFloat(text, 64); err == nil && depth >= 1 {
		return int(min(depth, math.MaxInt32))
	}
	return 0
}
