// Package codes is the registry of diagnostic codes.
//
// Every diagnostic that a tool can emit has a [diag.Code] here. The reference page and the SARIF rules
// are generated from [ListGroups]. To add a code, declare it in the file of its group and add it to the
// list at the end of that file. The values are static data, so the package needs no initialisation.
package codes

import (
	"sync"

	"github.com/gha-project/gha/shared/lang/diag"
)

// A Group is the codes of one topic.
type Group struct {
	Title string
	Codes []diag.Code
}

// ListGroups returns all codes by topic, in the order of the stages that emit them.
func ListGroups() []Group {
	return []Group{
		{"YAML", listYAMLCodes()},
		{"Workflow syntax", listSyntaxCodes()},
		{"Expressions", listExpressionsCodes()},
		{"Inputs and reusable workflows", listCallsCodes()},
		{"Sources and lockfiles", listSourcesCodes()},
		{"Events and planning", listPlanningCodes()},
		{"Policy", listPolicyCodes()},
		{"Comparison of grants", listGrantsCodes()},
		{"Migration report", listMigrationCodes()},
	}
}

// ListAll returns all codes, in the order of [ListGroups].
func ListAll() (all []diag.Code) {
	for _, group := range ListGroups() {
		all = append(all, group.Codes...)
	}
	return all
}

// index is built by the first call of Find.
var index struct {
	once sync.Once
	byID map[string]diag.Code
}

// Find returns the code with the given ID. A stream from another version can have an ID that is not registered.
func Find(id string) (diag.Code, bool) {
	index.once.Do(func() {
		index.byID = map[string]diag.Code{}
		for _, code := range ListAll() {
			index.byID[code.ID] = code
		}
	})
	code, ok := index.byID[id]
	return code, ok
}
