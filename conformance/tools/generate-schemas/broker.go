package main

import (
	"reflect"

	"github.com/gha-project/gha/shared/app/broker"
)

// buildBrokerSchema returns the schema of the configuration file of gha-broker.
func buildBrokerSchema(src *source) *schema {
	const repositoryPattern = `^[^/:*]+/[^/:*]+$`
	root := newReflector(src, "toml").reflectType(reflect.TypeFor[broker.Config]()).addRequired("url", "github", "buildkite")
	root.Title = "gha-broker's configuration"
	root.Properties["github"].addRequired("client-id", "key-file")
	root.Properties["buildkite"].addRequired("organization")

	pipeline := root.Properties["pipelines"].AdditionalProperties.(*schema).addRequired("repository")
	pipeline.Properties["repository"].Pattern = repositoryPattern
	pipeline.Properties["checkout"].Items.Pattern = repositoryPattern
	ceiling := pipeline.Properties["ceilings"].Items.addRequired("permissions")
	ceiling.AnyOf = []*schema{new(schema).addRequired("branches"), new(schema).addRequired("tags")}
	return root
}
