package event

import (
	"cmp"
	"fmt"
	"strings"
)

// A comparison is the value of one field in some source and in the build.
type comparison struct{ field, actual, expected string }

// checkAgainstBuild returns an error for the first field in which source differs from the build.
func checkAgainstBuild(source string, comparisons ...comparison) error {
	for _, c := range comparisons {
		if c.actual != c.expected {
			return fmt.Errorf("%s does not match the build: expected the %s %.200q, got %.200q", source, c.field, c.expected, c.actual)
		}
	}
	return nil
}

func compareRepository(actual, expected string) comparison {
	return comparison{"repository", strings.ToLower(actual), strings.ToLower(expected)}
}

// verifySelectedWorkflow fails if the server selected the workflow from another repository or commit than the checkout's.
func (m *matcher) verifySelectedWorkflow(local *checkout) error {
	selected, commit := m.opts.Build.Selected, local.head.Hash.String()
	comparisons := []comparison{
		compareRepository(cmp.Or(selected.Repository, m.event.Repository), m.event.Repository),
		{"commit", cmp.Or(selected.Commit, commit), commit},
	}
	if selected.Path != "" && local.checkedOut != nil {
		comparisons = append(comparisons, comparison{"checkout", local.checkedOut.Hash.String(), m.event.SHA})
	}
	return checkAgainstBuild("the selected workflow", comparisons...)
}

// verifyWebhook fails if a release or merge group is not the one that the build was created for.
func (m *matcher) verifyWebhook() error {
	e, b := m.event, m.opts.Build
	getField := func(path ...string) string { return getString(e.ParsePayload(), path...) }
	comparisons := []comparison{
		compareRepository(getField("repository", "full_name"), e.Repository),
		{"event", e.Name, cmp.Or(b.WebhookEvent, e.Name)},
		{"activity", getField("action"), cmp.Or(b.Activity, getField("action"))},
	}
	switch e.Name {
	case "release":
		tag := getField("release", "tag_name")
		comparisons = append(comparisons, comparison{"tag", tag, b.Tag}, comparison{"branch", tag, b.Branch}, comparison{"ref", tagPrefix + tag, e.Ref})
	case "merge_group":
		comparisons = append(comparisons, comparison{"commit", getField("merge_group", "head_sha"), e.SHA},
			comparison{"ref", getField("merge_group", "head_ref"), e.Ref},
			comparison{"base branch", shortenRef(getField("merge_group", "base_ref")), b.MergeQueue.BaseBranch},
			comparison{"base commit", getField("merge_group", "base_sha"), b.MergeQueue.BaseCommit})
	default:
		return nil
	}
	return checkAgainstBuild("the "+e.Name+" webhook", comparisons...)
}
