package secretmigrate

import (
	_ "embed" // for the workflow and its script
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/buildkite/go-buildkite/v4"

	"github.com/gha-project/gha/shared/base/textfile"
	"github.com/gha-project/gha/shared/lang/workflow"
)

// maxSecrets is how many one workflow moves.
const maxSecrets = 40

// marker starts every migration workflow. Its number changes with the text that follows.
const (
	marker    = "# gha-secret-migrate "
	firstLine = marker + "1\n"
)

var (
	//go:embed workflow.tmpl
	workflowFormat string
	//go:embed send.py
	sendScript string
)

// A Manifest determines every byte of a migration workflow. It is stored in the file's first comment.
type Manifest struct {
	Repository   string `json:"repository"`
	RepositoryID int64  `json:"repository_id"`
	OwnerID      int64  `json:"repository_owner_id"`
	Environment  string `json:"environment,omitempty"`
	// Deployment makes the job create a deployment, which custom protection rules require.
	Deployment   bool     `json:"deployment,omitempty"`
	RunsOn       string   `json:"runs_on"`
	Organization string   `json:"organization"`
	Cluster      string   `json:"cluster"`
	Policy       Policy   `json:"policy"`
	Names        []string `json:"secrets"`
}

// Endpoint returns the URL that creates grants, which is also the prefix of the URL that redeems one.
func (m *Manifest) Endpoint() string {
	return buildkite.DefaultBaseURL + "v2/organizations/" + m.Organization + "/clusters/" + m.Cluster + "/github-actions-secret-migrations"
}

func (m *Manifest) listSecrets() (secrets []Secret) {
	for _, name := range m.Names {
		secrets = append(secrets, newSecret(m.Environment, name))
	}
	return secrets
}

func (m *Manifest) listKeys() (keys []string) {
	for _, secret := range m.listSecrets() {
		keys = append(keys, secret.Key)
	}
	return keys
}

// validate rejects a value that could inject syntax into the workflow, or that Buildkite would reject.
func (m *Manifest) validate() error {
	switch {
	case !isRepository(m.Repository) || !isSlug(m.Organization) || !isUUID(m.Cluster):
		return errors.New("the manifest's repository, organization or cluster is malformed")
	case m.Environment != "" && !isLiteralText(m.Environment):
		return fmt.Errorf("the environment %q cannot be named in a workflow", m.Environment)
	case !isLiteralText(m.RunsOn):
		return fmt.Errorf("%q is not a runner's label", m.RunsOn)
	case len(m.Names) == 0 || len(m.Names) > maxSecrets || !slices.IsSorted(m.Names) || len(slices.Compact(slices.Clone(m.Names))) != len(m.Names):
		return fmt.Errorf("the manifest must list 1 to %d distinct secrets, in sorted order", maxSecrets)
	}
	for _, name := range m.Names {
		if !isName(name) || strings.HasPrefix(name, "GITHUB_") {
			return fmt.Errorf("%.60q is not the name of a secret that can be moved", name)
		} else if err := checkKey(newSecret(m.Environment, name).Key); err != nil {
			return err
		}
	}
	if err := m.Policy.validate(); err != nil {
		return fmt.Errorf("invalid policy: %w", err)
	}
	return nil
}

// Render returns the workflow.
func (m *Manifest) Render() (string, error) {
	if err := m.validate(); err != nil {
		return "", err
	}
	header, err := json.MarshalIndent(m, "", "  ")
	name, job := "Migrate secrets to Buildkite", "runs-on: "+strconv.Quote(m.RunsOn)
	if m.Environment != "" {
		// A deployment sends webhooks, which something may act on, so there is one only where it is needed.
		job += "\nenvironment:\n  name: " + strconv.Quote(m.Environment) + "\n  deployment: " + strconv.FormatBool(m.Deployment)
		name = strconv.Quote(name + " (" + m.Environment + ")")
	}
	env := []string{"ENDPOINT: " + m.Endpoint(), "KEYS: " + strconv.Quote(strings.Join(m.listKeys(), " "))}
	for _, secret := range m.listSecrets() {
		env = append(env, "SECRET_"+secret.Key+": ${{ secrets."+secret.Name+" }}")
	}
	const inJob, inStep = "    ", "          "
	return firstLine + indentLines("# ", string(header)) + "\n\n" +
		fmt.Sprintf(normalizeLineEndings(workflowFormat), name, indentLines(inJob, job), indentLines(inStep, strings.Join(env, "\n")), indentLines(inStep, normalizeLineEndings(sendScript))), err
}

func indentLines(prefix, text string) string {
	lines := strings.Split(strings.TrimSuffix(text, "\n"), "\n")
	for i, line := range lines {
		lines[i] = strings.TrimRight(prefix+line, " ")
	}
	return strings.Join(lines, "\n")
}

func normalizeLineEndings(text string) string { return strings.ReplaceAll(text, "\r\n", "\n") }

// readWorkflow returns a file's text, with LF line endings.
func readWorkflow(r io.Reader) (string, error) {
	text, err := textfile.ReadAll(r, workflow.MaxFileBytes)
	return normalizeLineEndings(text), err
}

// parseWorkflow returns the manifest of a workflow that is exactly what [Manifest.Render] makes of it.
func parseWorkflow(text string) (*Manifest, error) {
	rest, ok := strings.CutPrefix(text, firstLine)
	if !ok {
		return nil, errors.New("another version of gha-secret-migrate wrote the workflow")
	}
	header, _, _ := strings.Cut(rest, "\n\n")
	m := &Manifest{}
	if err := json.Unmarshal([]byte(strings.ReplaceAll("\n"+header, "\n#", "\n")), m); err != nil {
		return nil, fmt.Errorf("the workflow has been edited: invalid manifest in the first comment: %w", err)
	}
	expected, err := m.Render()
	if err != nil {
		return nil, fmt.Errorf("the workflow has been edited: %w", err)
	}
	if line := findFirstDifferentLine(text, expected); line > 0 {
		return nil, fmt.Errorf("the workflow has been edited at line %d", line)
	}
	return m, nil
}

// findFirstDifferentLine returns the number of the first line in which two texts differ, or 0.
func findFirstDifferentLine(a, b string) int {
	if a == b {
		return 0
	}
	commonLength := 0
	for commonLength < min(len(a), len(b)) && a[commonLength] == b[commonLength] {
		commonLength++
	}
	return strings.Count(a[:commonLength], "\n") + 1
}
