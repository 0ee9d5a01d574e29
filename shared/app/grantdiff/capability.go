package grantdiff

import (
	"cmp"
	"fmt"
	"strings"
)

// A Capability is one privilege of a job.
type Capability struct {
	Kind Kind
	Name string // what the privilege applies to; see the kinds
}

// Kind classifies a [Capability].
type Kind int

// The kinds of capability. Each comment says what [Capability.Name] holds.
const (
	Secret              Kind = iota // the secret's key
	TokenRead                       // the scope
	TokenWrite                      // the scope
	OIDC                            // nothing
	Environment                     // the environment, in lower case, or the expression that selects it
	ExternalCode                    // an action or image that runs in a job with a credential
	Call                            // a reusable workflow that the stream does not contain
	InheritedSecrets                // nothing; the job passes `secrets: inherit` to such a workflow
	PassedSecret                    // the expression that the job passes to such a workflow
	Runner                          // the queue, or else the labels
	HostAccess                      // the container option or volume that exposes the host
	ContainerExpression             // an expression that selects a container's options or volumes
)

// String returns a verb phrase that completes "the job can".
func (c Capability) String() string {
	switch c.Kind {
	case Secret:
		return "read the secret " + c.Name
	case TokenRead:
		return "use a token with " + c.Name + ": read"
	case TokenWrite:
		return "use a token with " + c.Name + ": write"
	case OIDC:
		return "get OIDC tokens"
	case Environment:
		return "use the environment " + c.Name
	case ExternalCode:
		return "run " + c.Name + " while it holds a credential"
	case Call:
		return "call " + c.Name
	case InheritedSecrets:
		return "pass on every secret"
	case PassedSecret:
		return "pass on " + c.Name
	case Runner:
		return "run on " + c.Name
	case HostAccess:
		return "start a container with " + c.Name
	case ContainerExpression:
		return "start a container with whatever " + c.Name + " gives"
	}
	return fmt.Sprintf("use capability %d %s", c.Kind, c.Name)
}

// isCredential reports whether c gives access to a system outside the job.
func (c Capability) isCredential() bool {
	switch c.Kind {
	case Secret, TokenRead, TokenWrite, OIDC, InheritedSecrets, PassedSecret:
		return true
	}
	return false
}

func compareCapabilities(a, b Capability) int {
	return cmp.Or(cmp.Compare(a.Kind, b.Kind), strings.Compare(a.Name, b.Name))
}
