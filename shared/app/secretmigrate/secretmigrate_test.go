package secretmigrate

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/gha-project/gha/shared/lang/diag"
	"github.com/gha-project/gha/shared/lang/workflow"
)

const testUUID = "0190a1b2-1111-4111-8111-111111111111"

// policyCases maps each text to its canonical form, or to part of its error.
var policyCases = map[string]string{
	"- pipeline_slug: a\n  build_branch: [main, 'r/*']": "- build_branch: [\"main\", \"r/*\"]\n  pipeline_slug: \"a\"\n",
	"- pipeline_id: " + strings.ToUpper(testUUID):       "- pipeline_id: \"" + testUUID + "\"\n",
	"[{build_branch: 'no'}, {build_source: ui}]":        "- build_branch: \"no\"\n- build_source: \"ui\"\n",

	"# nothing":                 "the policy has no rule",
	"- cluster_id: " + testUUID: "rule 1 matches every job",
	"- build_branch: [main, '**']\n  build_source: '*'": "rule 1 matches every job",
	"pipeline_slug: a":                            "line 1: expected a list",
	"-":                                           "line 1: expected a rule",
	"- build_branch: []":                          "build_branch has no value",
	"- build_branch:":                             "expected a string",
	"- build_branch: ''":                          "one line of text",
	"- build_branch: 1.10":                        "expected a string",
	"- build_branch: Off":                         "expected a string",
	"- build_branch: [[a]]":                       "expected a string",
	"- build_branch: !!str a":                     "aliases and tags",
	"- &a {build_branch: a}\n- *a":                "line 2: aliases and tags",
	"- <<: {build_branch: a}":                     "expected a claim",
	"- build_branch: a\n  build_branch: b":        "line 2: the rule has build_branch twice",
	"- build_branch: ${{ github.ref }}":           "without ${{",
	`- build_branch: "a\Nb"`:                      "one line of text",
	"- pipeline_id: widgets":                      "is not a UUID",
	"- pipeline_slg: a":                           `did you mean "pipeline_slug"`,
	"- build_branch: a\n---\n- {}":                "one YAML document",
	strings.Repeat("- build_branch: a\n", 10_000): "limit of 64 KiB",
}

func TestParsePolicy_ValidatesAndCanonicalizes(t *testing.T) {
	for text, expected := range policyCases {
		policy, err := ParsePolicy(text)
		if err == nil && policy.String() != expected || err != nil && !strings.Contains(err.Error(), expected) {
			t.Errorf("%.60q: got %q and %v, expected %q", text, policy, err, expected)
		}
	}
}

// An accepted policy must round-trip through the grant's text, and through a workflow that GitHub can parse.
func FuzzWorkflow(f *testing.F) {
	for text := range policyCases {
		f.Add(text[:min(len(text), 200)], `live "é" \ #: `, "TOKEN")
	}
	f.Add("- build_branch: a", "A\xc3", "A")
	f.Fuzz(func(t *testing.T, policyText, environment, name string) {
		policy, err := ParsePolicy(policyText)
		if err != nil {
			return
		}
		if reparsed, err := ParsePolicy(policy.String()); !reparsed.isEqual(policy) {
			t.Fatalf("%q reads back as %q: %v", policy, reparsed, err)
		}
		m := &Manifest{"acme/widgets", 1, 2, environment, false, "ubuntu-latest", "acme", testUUID, policy, []string{name}}
		text, err := m.Render()
		if err != nil {
			return
		}
		reparsed, err := parseWorkflow(text)
		if diff := cmp.Diff(m, reparsed); diff != "" {
			t.Fatalf("%v\n%s", err, diff)
		}
		parsed, diagnostics := workflow.Parse(diag.File{Path: "migrate.yml", Text: text})
		if parsed == nil {
			t.Fatalf("%v in\n%s", diagnostics, text)
		}
		if actual, err := parsed.Jobs[0].Environment.AsEnvironment(nil); actual != environment {
			t.Fatalf("got environment %q and %v, expected %q", actual, err, environment)
		}
	})
}

type fakeTransport func(*http.Request) (status int, header http.Header, body string)

func (r fakeTransport) RoundTrip(req *http.Request) (*http.Response, error) {
	status, header, body := r(req)
	return &http.Response{StatusCode: status, Header: header, Body: io.NopCloser(strings.NewReader(body)), Request: req}, nil
}

func TestCreateGrant_RejectsForeignURL(t *testing.T) {
	m := &Manifest{Organization: "acme", Cluster: testUUID}
	const id = "0123456789abcdef"
	validURL := m.Endpoint() + "/" + id + "/secrets"
	for response, expected := range map[[3]string]string{
		{id, validURL, validURL}:                    id,
		{id, "https://elsewhere.invalid", validURL}: "",
		{id, validURL, "https://elsewhere.invalid"}: "",
		{"../" + id, m.Endpoint() + "/../" + id + "/secrets", m.Endpoint() + "/../" + id + "/secrets"}: "",
	} {
		b, err := newBuildkite(Options{Transport: fakeTransport(func(*http.Request) (int, http.Header, string) {
			return http.StatusCreated, nil, fmt.Sprintf(`{"id": %q, "migration_url": %q, "audience": %q}`, response[0], response[1], response[2])
		})})
		if err != nil {
			t.Fatal(err)
		}
		if actual, err := b.createGrant(t.Context(), &repository{}, &File{manifest: m}, ""); actual != expected || (err == nil) != (expected != "") {
			t.Errorf("%v: got %q and %v, expected %q", response, actual, err, expected)
		}
	}
}
