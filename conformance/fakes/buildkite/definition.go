package buildkite

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
	"uuid"
)

// A pipeline is the document of one upload.
type pipeline struct {
	Env    map[string]scalar `json:"env"`
	Agents tags              `json:"agents"`
	Notify json.RawMessage   `json:"notify"`
	Steps  []*definition     `json:"steps"`
}

// A definition is a step as it was uploaded.
type definition struct {
	Key   string `json:"key"`
	Label string `json:"label"`
	Name  string `json:"name"`

	Command  list[string]    `json:"command"`
	Commands list[string]    `json:"commands"`
	Plugins  json.RawMessage `json:"plugins"`
	Wait     json.RawMessage `json:"wait"`
	Block    json.RawMessage `json:"block"`
	Group    json.RawMessage `json:"group"`
	Steps    []*definition   `json:"steps"`

	DependsOn              list[dependency] `json:"depends_on"` // nil if absent; null is the empty list
	AllowDependencyFailure bool             `json:"allow_dependency_failure"`
	ContinueOnFailure      bool             `json:"continue_on_failure"`
	If                     scalar           `json:"if"`
	Skip                   scalar           `json:"skip"`

	Env      map[string]scalar `json:"env"`
	Agents   tags              `json:"agents"`
	SoftFail list[softFail]    `json:"soft_fail"`
	Retry    retry             `json:"retry"`

	Concurrency       int    `json:"concurrency"`
	ConcurrencyGroup  string `json:"concurrency_group"`
	ConcurrencyMethod string `json:"concurrency_method"`

	AllowedTeams list[string] `json:"allowed_teams"`

	// These are accepted and ignored.
	Notify       json.RawMessage `json:"notify"`
	Image        string          `json:"image"`
	Cache        json.RawMessage `json:"cache"`
	Prompt       string          `json:"prompt"`
	BlockedState string          `json:"blocked_state"`

	kind Kind
}

// Kind is the type of a step.
type Kind string

// The kinds of step. A group has no job of its own.
const (
	Command Kind = "command"
	Wait    Kind = "wait"
	Block   Kind = "block"
	group   Kind = "group"
)

func decodeStrictly(data []byte, into any) error {
	dec := json.NewDecoder(bytes.NewReader(data))
	dec.DisallowUnknownFields()
	return dec.Decode(into)
}

func (d *definition) UnmarshalJSON(data []byte) error {
	if word := Kind(strings.Trim(string(data), `"`)); word == Wait || word == Block {
		data = fmt.Appendf(nil, "{%q: null}", word)
	}
	type plain definition
	var attributes map[string]json.RawMessage
	if err := cmp.Or(decodeStrictly(data, (*plain)(d)), json.Unmarshal(data, &attributes)); err != nil {
		return err
	}
	if d.Command = append(d.Command, d.Commands...); len(d.Command) > 0 || d.Plugins != nil {
		d.kind = Command
	}
	d.Label = cmp.Or(d.Label, d.Name)
	for _, kind := range []Kind{Wait, Block, group} {
		if value, ok := attributes[string(kind)]; ok {
			var label scalar
			if err := json.Unmarshal(value, &label); err != nil {
				return err
			}
			d.kind, d.Label = kind, cmp.Or(d.Label, string(label))
		}
	}
	return d.validateAttributes()
}

func (d *definition) validateAttributes() error {
	const keyCharacters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-:"
	for _, rule := range []struct {
		broken  bool
		message string
	}{
		{d.kind == "", "is of no known type"},
		{len(d.Key) > 100, "has a key of more than 100 characters"},
		{strings.Trim(d.Key, keyCharacters) != "", "has a key with characters other than letters, digits, _, - and :"},
		{isUUID(d.Key), "has a key that looks like a UUID"},
		{utf8.RuneCountInString(string(d.Skip)) > 70, "has a skip reason of more than 70 characters"},
		{d.If != "" && d.If != "true" && d.If != "false", "has a condition, which the fake does not evaluate"},
		{(d.Concurrency > 0) != (d.ConcurrencyGroup != ""), "needs both concurrency and concurrency_group"},
		{utf8.RuneCountInString(d.ConcurrencyGroup) > 200, "has a concurrency_group of more than 200 characters"},
		{d.ConcurrencyGroup != "" && d.kind != Command, "cannot have a concurrency_group"},
		{!slices.Contains([]string{"", "ordered", "eager"}, d.ConcurrencyMethod), "has an unknown concurrency_method"},
		{(d.kind == group) != (len(d.Steps) > 0), "must be a group with steps, or neither"},
		{slices.ContainsFunc(d.Steps, func(member *definition) bool { return member == nil || member.kind == group }), "holds a group or an empty step"},
		{slices.ContainsFunc(d.Retry.Automatic, func(r retryRule) bool { return r.Limit > 10 }), "has a retry limit of more than 10"},
	} {
		if rule.broken {
			return fmt.Errorf("the step %q %s", cmp.Or(d.Key, d.Label), rule.message)
		}
	}
	return nil
}

func isUUID(text string) bool {
	_, err := uuid.Parse(text)
	return err == nil && len(text) == 36
}

func (d *definition) isOmitted() bool { return d.If == "false" || d.Skip != "" && d.Skip != "false" }

// A scalar is a string, or the text of a number or boolean.
type scalar string

func (s *scalar) UnmarshalJSON(data []byte) error {
	switch data[0] {
	case '"', 'n':
		return json.Unmarshal(data, (*string)(s))
	case '{', '[':
		return errors.New("expected a string, a number or a boolean")
	}
	*s = scalar(data)
	return nil
}

// A list may be written as its only item.
type list[T any] []T

func (l *list[T]) UnmarshalJSON(data []byte) error {
	switch data[0] {
	case 'n':
		data = []byte("[]")
	case '[':
	default:
		data = slices.Concat([]byte("["), data, []byte("]"))
	}
	return decodeStrictly(data, (*[]T)(l))
}

// tags are a mapping, or a list of KEY=VALUE.
type tags map[string]string

func (t *tags) UnmarshalJSON(data []byte) error {
	var pairs []string
	var mapping map[string]scalar
	if json.Unmarshal(data, &pairs) != nil {
		if err := json.Unmarshal(data, &mapping); err != nil {
			return err
		}
	}
	*t = parseTags(pairs)
	addAll(*t, mapping)
	return nil
}

func addAll[V ~string](to map[string]string, from map[string]V) {
	for key, value := range from {
		to[key] = string(value)
	}
}

type dependency struct {
	Step         string `json:"step"`
	AllowFailure bool   `json:"allow_failure"`
}

func (d *dependency) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		return json.Unmarshal(data, &d.Step)
	}
	type plain dependency
	return decodeStrictly(data, (*plain)(d))
}

type softFail struct {
	ExitStatus scalar `json:"exit_status"`
}

func (s *softFail) UnmarshalJSON(data []byte) error {
	if all, err := strconv.ParseBool(string(data)); err == nil {
		if all {
			s.ExitStatus = "*"
		}
		return nil
	}
	type plain softFail
	return decodeStrictly(data, (*plain)(s))
}

type retry struct {
	Automatic list[retryRule] `json:"automatic"`
	Manual    manualRetry     `json:"manual"`
}

type retryRule struct {
	ExitStatus list[scalar] `json:"exit_status"`
	Limit      int          `json:"limit"`
}

func (r *retryRule) UnmarshalJSON(data []byte) error {
	if string(data) == "false" {
		return nil
	}
	if r.Limit = 2; string(data) == "true" {
		return nil
	}
	type plain retryRule
	return decodeStrictly(data, (*plain)(r))
}

func (r retryRule) matches(status int) bool {
	// The wildcard is documented as 1 to 255, so it does not cover a lost agent.
	anyStatus := len(r.ExitStatus) == 0 || slices.Contains(r.ExitStatus, "*")
	return anyStatus && status > 0 || slices.Contains(r.ExitStatus, scalar(strconv.Itoa(status)))
}

type manualRetry struct {
	Allowed        scalar `json:"allowed"`
	PermitOnPassed bool   `json:"permit_on_passed"`
	Reason         string `json:"reason"`
}

func (m *manualRetry) UnmarshalJSON(data []byte) error {
	if data[0] != '{' {
		return json.Unmarshal(data, &m.Allowed)
	}
	type plain manualRetry
	return decodeStrictly(data, (*plain)(m))
}
