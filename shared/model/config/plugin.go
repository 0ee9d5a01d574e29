package config

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// A Plugin holds the keys of the Buildkite plugin's configuration that are not part of [Config].
type Plugin struct {
	Workflows []string // paths from the checkout's root; if empty, Buildkite selects the workflow
	Notes     []string // messages about keys that are accepted but have no effect
}

// ApplyPlugin overrides c with the plugin's configuration, which is JSON.
func (c *Config) ApplyPlugin(text string) (p Plugin, err error) {
	var (
		workflow, releaseAge string
		runners              []json.RawMessage
		oidc                 json.RawMessage
		runnerUser           bool
	)
	err = decodeKeys(json.RawMessage(cmp.Or(text, "{}")), "", keyTargets{
		"workflow": &workflow, "workflows": &p.Workflows, "runners": &runners, "oidc": &oidc,
		"private-reusable-workflows": &c.Sources.PrivateReusableWorkflows, "experimental-runner-user": &runnerUser,
		"pull-request-commit": &c.Event.PullRequestCommit,
		// The plugin's installer reads these keys.
		"version": new(string), "source-ref": new(string), "release-url": new(string), "minimum-release-age": &releaseAge,
	})
	if err != nil {
		return p, err
	}
	if workflow != "" && p.Workflows != nil {
		return p, errors.New("workflow and workflows exclude each other")
	} else if workflow != "" {
		p.Workflows = []string{workflow}
	}
	if runnerUser {
		p.Notes = append(p.Notes, "experimental-runner-user has no effect: jobs run as the agent's own user, with sudo only if that user has it")
	}
	if releaseAge != "" {
		p.Notes = append(p.Notes, "minimum-release-age has no effect: no release was chosen by its age")
	}
	return p, cmp.Or(c.prependRunners(runners), decodeKeys(oidc, "oidc.", keyTargets{
		"claims": &c.OIDC.Claims, "aws-session-tags": &c.OIDC.AWSSessionTags, "subject-claim": &c.OIDC.SubjectClaim,
	}))
}

// prependRunners inserts the plugin's entries before the configuration's, so that they take precedence.
func (c *Config) prependRunners(entries []json.RawMessage) error {
	runners := make(Runners, len(entries))
	for i, entry := range entries {
		r, keyPath := &runners[i], fmt.Sprintf("runners[%d].", i)
		var cache json.RawMessage
		err := decodeKeys(entry, keyPath, keyTargets{"runs-on": &r.RunsOn, "queue": &r.Queue, "platform": &r.Platform, "image": &r.Image, "cache": &cache}, "runs-on", "queue")
		if err := cmp.Or(err, decodeKeys(cache, keyPath+"cache.", keyTargets{"paths": &r.Cache.Paths, "name": &r.Cache.Name, "size": &r.Cache.Size}, "paths")); err != nil {
			return err
		}
	}
	c.Runners = slices.Concat(runners, c.Runners)
	return runners.validate()
}

// keyTargets maps each key of an object to the pointer that its value is decoded into.
type keyTargets map[string]any

// decodeKeys decodes the object at keyPath, if it is present. Unlike encoding/json,
// it rejects a key in another letter case, an empty value and null.
func decodeKeys(object json.RawMessage, keyPath string, knownKeys keyTargets, required ...string) error {
	if object == nil {
		return nil
	}
	var values map[string]json.RawMessage
	if json.Unmarshal(object, &values) != nil {
		return fmt.Errorf("%s must be a mapping", cmp.Or(strings.TrimSuffix(keyPath, "."), "the plugin's configuration"))
	}
	for _, key := range slices.Sorted(maps.Keys(values)) {
		target, ok := knownKeys[key]
		if !ok {
			return newUnknownKeyError(keyPath+key, key, knownKeys)
		}
		if err := decodeValue(values[key], keyPath+key, target); err != nil {
			return err
		}
	}
	for _, key := range required {
		if values[key] == nil {
			return fmt.Errorf("%s%s is missing", keyPath, key)
		}
	}
	return nil
}

func decodeValue(value json.RawMessage, name string, target any) error {
	err := json.Unmarshal(value, target)
	_, hasWrongType := errors.AsType[*json.UnmarshalTypeError](err)
	isInvalid, expected := hasWrongType || string(value) == "null", "a string that is not empty"
	switch target := target.(type) {
	case *bool:
		expected = "true or false, without quotes"
	case *string:
		isInvalid = isInvalid || *target == ""
	case *[]string:
		isInvalid, expected = isInvalid || len(*target) == 0 || slices.Contains(*target, ""), "a list of one or more strings"
	case *[]json.RawMessage:
		isInvalid, expected = isInvalid || len(*target) == 0, "a list of one or more mappings"
	case *json.RawMessage:
		expected = "a mapping"
	}
	if isInvalid {
		return fmt.Errorf("%s must be %s", name, expected)
	}
	return err
}
