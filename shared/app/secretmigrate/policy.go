package secretmigrate

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/gha-project/gha/shared/lang/diag"
)

// maxPolicyBytes bounds the text of a policy.
const maxPolicyBytes = 64 << 10

// A Policy says which jobs may read a secret: those that meet any of its rules.
type Policy []Rule

// A Rule maps each claim that a job must meet to its alternatives.
type Rule map[string][]string

var (
	uuidClaims = []string{"pipeline_id", "cluster_id", "cluster_queue_id", "build_creator_team"}
	textClaims = []string{"pipeline_slug", "build_branch", "build_source", "build_creator", "cluster_queue_key"}
	// YAML 1.1, which Buildkite may read a policy as, takes these for booleans.
	booleanWords = []string{"y", "n", "yes", "no", "on", "off"}
)

// ParsePolicy reads a policy, and refuses one that admits every job or none,
// or that two YAML parsers might read differently.
func ParsePolicy(text string) (Policy, error) {
	policy, err := decodePolicy(text)
	if err == nil {
		err = policy.validate()
	}
	if err != nil {
		return nil, err
	}
	return policy, nil
}

// decodePolicy checks only the syntax, so that it also reads the policies that a cluster already has.
func decodePolicy(text string) (Policy, error) {
	if len(text) > maxPolicyBytes {
		return nil, fmt.Errorf("the policy is larger than the limit of %d KiB", maxPolicyBytes>>10)
	}
	var document yaml.Node
	decoder := yaml.NewDecoder(strings.NewReader(text))
	if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	if !errors.Is(decoder.Decode(new(yaml.Node)), io.EOF) {
		return nil, errors.New("the policy must be one YAML document")
	}
	list := document.Content[0]
	if err := requireTag(list, "!!seq", "a list of rules"); err != nil {
		return nil, err
	}
	var policy Policy
	for _, node := range list.Content {
		rule, err := parseRule(node)
		if err != nil {
			return nil, err
		}
		policy = append(policy, rule)
	}
	return policy, nil
}

func parseRule(node *yaml.Node) (Rule, error) {
	if err := requireTag(node, "!!map", "a rule, such as pipeline_slug: deploy"); err != nil {
		return nil, err
	}
	rule := Rule{}
	for pair := range slices.Chunk(node.Content, 2) {
		claim, values := pair[0], pair[1:]
		if err := requireTag(claim, "!!str", "a claim"); err != nil {
			return nil, err
		}
		if rule[claim.Value] != nil {
			return nil, fmt.Errorf("line %d: the rule has %.40s twice", claim.Line, claim.Value)
		}
		if requireTag(values[0], "!!seq", "") == nil {
			values = values[0].Content
		}
		rule[claim.Value] = []string{}
		for _, value := range values {
			if err := requireTag(value, "!!str", "a string, in quotes if it could be anything else"); err != nil {
				return nil, err
			}
			if slices.Contains(uuidClaims, claim.Value) {
				value.Value = strings.ToLower(value.Value)
			}
			rule[claim.Value] = append(rule[claim.Value], value.Value)
		}
	}
	return rule, nil
}

func requireTag(node *yaml.Node, tag, expectedType string) error {
	switch {
	case node.Kind == yaml.AliasNode || node.Style&yaml.TaggedStyle != 0:
		return fmt.Errorf("line %d: aliases and tags are not allowed", node.Line)
	case node.ShortTag() != tag || node.Style == 0 && slices.Contains(booleanWords, strings.ToLower(node.Value)):
		return fmt.Errorf("line %d: expected %s", node.Line, expectedType)
	}
	return nil
}

func (p Policy) validate() error {
	if len(p) == 0 {
		return errors.New("the policy has no rule, so no job could read the secrets")
	}
	for i, rule := range p {
		if len(rule) == 0 {
			return fmt.Errorf("rule %d has no condition, so every job in the cluster could read the secrets", i+1)
		}
		for _, claim := range slices.Sorted(maps.Keys(rule)) {
			if err := checkClaim(claim, rule[claim]); err != nil {
				return fmt.Errorf("rule %d: %w", i+1, err)
			}
		}
		if rule.matchesEveryJob() {
			return fmt.Errorf("rule %d matches every job in the cluster: add pipeline_id or another claim that is not a wildcard", i+1)
		}
	}
	return nil
}

// matchesEveryJob reports whether no claim of r excludes a job. Only the jobs of a secret's cluster can read it anyway.
func (r Rule) matchesEveryJob() bool {
	for claim, values := range r {
		if claim != "cluster_id" && !slices.ContainsFunc(values, isWildcard) {
			return false
		}
	}
	return true
}

func isWildcard(pattern string) bool {
	return strings.Contains(pattern, "*") && strings.Trim(pattern, "*?") == ""
}

func checkClaim(claim string, values []string) error {
	if claims := slices.Concat(uuidClaims, textClaims); !slices.Contains(claims, claim) {
		return fmt.Errorf("%.40q is not a claim%s", claim, cmp.Or(diag.FormatSuggestion(claim, claims), ": use "+diag.JoinAlternatives(claims)))
	}
	if len(values) == 0 {
		return fmt.Errorf("%s has no value", claim)
	}
	for _, value := range values {
		if !isLiteralText(value) {
			return fmt.Errorf("%s must be one line of text, without ${{", claim)
		} else if slices.Contains(uuidClaims, claim) && !isUUID(value) {
			return fmt.Errorf("%s %.60q is not a UUID", claim, value)
		}
	}
	return nil
}

// String returns the policy as YAML, the same for any order of claims.
func (p Policy) String() string {
	var text strings.Builder
	for _, rule := range p {
		prefix := "-"
		for _, claim := range slices.Sorted(maps.Keys(rule)) {
			var quoted []string
			for _, value := range rule[claim] {
				quoted = append(quoted, strconv.Quote(value))
			}
			value := strings.Join(quoted, ", ")
			if len(quoted) > 1 {
				value = "[" + value + "]"
			}
			fmt.Fprintf(&text, "%s %s: %s\n", prefix, claim, value)
			prefix = " "
		}
	}
	return text.String()
}

func (p Policy) isEqual(other Policy) bool {
	return slices.EqualFunc(p, other, func(a, b Rule) bool { return maps.EqualFunc(a, b, slices.Equal) })
}

// mentionsPipeline reports whether some rule is about a pipeline.
func (p Policy) mentionsPipeline(pipeline pipeline) bool {
	return slices.ContainsFunc(p, func(rule Rule) bool {
		return slices.Contains(rule["pipeline_id"], pipeline.id) || slices.Contains(rule["pipeline_slug"], pipeline.slug)
	})
}
