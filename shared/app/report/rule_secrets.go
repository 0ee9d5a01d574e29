package report

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/gha-project/gha/shared/client/buildkite/agent"
	"github.com/gha-project/gha/shared/compiler/plan"
	"github.com/gha-project/gha/shared/compiler/rule"
	"github.com/gha-project/gha/shared/lang/diag"
	"github.com/gha-project/gha/shared/lang/diag/codes"
	"github.com/gha-project/gha/shared/model/stream"
)

// secretRule records a row's environment and secrets, and reports each secret that must be migrated.
var secretRule = rule.Rule[*checker]{
	Codes:     []diag.Code{codes.Secret, codes.SecretName},
	CheckPlan: (*checker).checkSecrets,
}

func (c *checker) checkSecrets(n *plan.Node, p *stream.Plan) {
	job, environment := c.job.summary, c.opts.Policy.Environments.FindByName(p.Environment)
	if p.Environment != "" {
		job.Environments = append(job.Environments, p.Environment)
		c.subjects[location{n.Workflow.File.Path, n.Definition.Environment.Name.Pos}] = p.Environment
	}
	for _, localName := range slices.Sorted(maps.Keys(p.Grants.Reads)) {
		key := p.Grants.Reads[localName]
		if key == stream.TokenSecret {
			continue
		}
		if environment != nil && slices.Contains(environment.Secrets, localName) {
			key = stream.FormatEnvironmentSecret(environment.Name, localName)
		}
		job.Secrets = append(job.Secrets, key)
		// A reusable workflow's secrets are parameters that its callers bind.
		// So is a name with a hyphen, which GitHub does not allow for a stored secret.
		if c.result.IsReusable() || strings.Contains(key, "-") {
			continue
		}
		if pos := c.findSecretPos(n, localName); agent.IsSecretName(key) {
			c.reportOnce(n.Workflow.File, key, diag.New(codes.Secret, pos, "the secret %s must be in the Buildkite cluster", key))
		} else {
			c.reportOnce(n.Workflow.File, key, diag.New(codes.SecretName, pos, "Buildkite cannot store a secret named %s", key))
		}
	}
}

// findSecretPos returns the first reference to a secret in the job's file, or else the position of the job.
func (c *checker) findSecretPos(n *plan.Node, name string) diag.Pos {
	file := n.Workflow.File
	if c.secretPositions[file.Path] == nil {
		c.secretPositions[file.Path] = indexSecretReferences(file.Text)
	}
	return cmp.Or(c.secretPositions[file.Path][name], n.Definition.Pos)
}

var getSecretReferencePattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)\bsecrets(?:\.|\[ *')([\w-]+)`) })

// indexSecretReferences returns the first position of each secret in text, by upper-case name.
// It searches the text because a template has only the position of its start, even for a long script.
func indexSecretReferences(text string) map[string]diag.Pos {
	positions, lineNumber := map[string]diag.Pos{}, 0
	for line := range strings.Lines(text) {
		lineNumber++
		if strings.HasPrefix(strings.TrimSpace(line), "#") {
			continue
		}
		pos, offset := diag.Pos{Line: lineNumber, Column: 1}, 0
		for _, match := range getSecretReferencePattern().FindAllStringSubmatchIndex(line, -1) {
			pos = pos.After(line[offset:match[0]])
			offset = match[0]
			name := strings.ToUpper(line[match[2]:match[3]])
			positions[name] = cmp.Or(positions[name], pos)
		}
	}
	return positions
}
