package secretmigrate

import (
	"fmt"
	"slices"
)

// A claim is a repository's request for a key in a cluster.
type claim struct {
	task    *task
	cluster string
	secret  Secret
}

// isSharedWith reports whether two claims are to one organization secret that has been moved for both.
func (c claim) isSharedWith(other claim) bool {
	return c.secret.Level == OrganizationLevel && other.secret.Level == OrganizationLevel && c.task.repo.ownerID == other.task.repo.ownerID &&
		c.secret.State == Present && other.secret.State == Present
}

// rejectDuplicateKeys fails each task that claims a key which another claim has too.
func rejectDuplicateKeys(claims []claim) {
	byKey := map[[2]string][]claim{}
	for _, c := range claims {
		if c.secret.State == Missing || c.secret.State == Present {
			key := [2]string{c.cluster, c.secret.Key}
			byKey[key] = append(byKey[key], c)
		}
	}
	for _, c := range claims {
		claimants := byKey[[2]string{c.cluster, c.secret.Key}]
		i := slices.IndexFunc(claimants, func(other claim) bool { return other != c && !c.isSharedWith(other) })
		if i < 0 || c.secret.State == Taken {
			continue
		}
		hintText := "rename one of them, leave it out with --except, or use another cluster"
		if c.secret.Level == OrganizationLevel && claimants[i].secret.Level == OrganizationLevel {
			hintText = "move an organization's secret once, from one repository, with a --policy that names every pipeline that needs it"
		}
		c.task.recordError(newConflictError(fmt.Errorf("the key %s is also claimed by %s of %s", c.secret.Key, claimants[i].secret, claimants[i].task.repo), hintText))
	}
}
