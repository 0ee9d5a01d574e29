package podman

import (
	"context"
	"errors"
	"fmt"

	"github.com/containers/podman/v5/pkg/bindings/network"
	nettypes "go.podman.io/common/libnetwork/types"

	"github.com/gha-project/gha/shared/client/container/server"
	"github.com/gha-project/gha/shared/lang/containerspec"
)

// Containers and volumes have jobLabel. The other labels store the fields of a [server.Network].
const (
	jobLabel   = containerspec.LabelPrefix + "job"
	ownerLabel = containerspec.LabelPrefix + "owner"
	dirLabel   = containerspec.LabelPrefix + "dir"
	keepLabel  = containerspec.LabelPrefix + "keep"
)

func newJobLabels(job string) map[string]string { return map[string]string{jobLabel: job} }

func (b *backend) CreateNetwork(ctx context.Context, jobNetwork server.Network) error {
	labels := map[string]string{ownerLabel: jobNetwork.Owner, dirLabel: jobNetwork.Dir}
	if jobNetwork.KeepDir {
		labels[keepLabel] = "true"
	}
	_, err := network.Create(b.attachConnection(ctx), &nettypes.Network{
		Name: jobNetwork.Name, Labels: labels, Driver: "bridge", DNSEnabled: true, Internal: b.session.NoNetwork,
		Options: map[string]string{"isolate": "true"}, // no route to other jobs' networks
	})
	return err
}

func (b *backend) ListNetworks(ctx context.Context) (networks []server.Network, err error) {
	list, err := network.List(b.attachConnection(ctx), new(network.ListOptions).WithFilters(map[string][]string{"label": {ownerLabel}}))
	for _, item := range list {
		labels := item.Labels
		networks = append(networks, server.Network{Name: item.Name, Owner: labels[ownerLabel], Dir: labels[dirLabel], KeepDir: labels[keepLabel] != ""})
	}
	return networks, err
}

// RemoveNetwork does not force the removal, which would delete the containers that a step attached to the network.
func (b *backend) RemoveNetwork(ctx context.Context, job string) error {
	reports, err := network.Remove(b.attachConnection(ctx), job, nil)
	for _, report := range reports {
		err = errors.Join(err, report.Err)
	}
	if err != nil {
		return fmt.Errorf("remove network %s: %w", job, err)
	}
	return nil
}
