package event

import (
	"cmp"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/gha-project/gha/shared/client/git/gitrepo"
	"github.com/gha-project/gha/shared/lang/diag"
	"github.com/gha-project/gha/shared/lang/workflow"
	"github.com/gha-project/gha/shared/model/stream"
)

// A snapshot is an event file that also has the values that a payload may lack.
type snapshot struct {
	Provider   string             `json:"provider"`
	Event      string             `json:"event"`
	Repository snapshotRepository `json:"repository"`
	Ref        string             `json:"ref"`
	SHA        string             `json:"sha"`
	Actor      string             `json:"actor"`
	Payload    jsontext.Value     `json:"payload"`
}

type snapshotRepository struct {
	Owner         string `json:"owner"`
	Name          string `json:"name"`
	CloneURL      string `json:"clone_url"`
	DefaultBranch string `json:"default_branch"`
}

func (s *snapshot) populateEvent(e *stream.Event) {
	remote, _ := gitrepo.ParseRemote(s.Repository.CloneURL)
	e.Origin = stream.OriginSnapshot
	e.Payload = string(s.Payload)
	e.ServerURL = cmp.Or(remote.ServerURL, gitrepo.GitHubURL)
	e.Repository = s.Repository.Owner + "/" + s.Repository.Name
	e.DefaultBranch = cmp.Or(s.Repository.DefaultBranch, getString(e.ParsePayload(), "repository", "default_branch"))
	e.Ref, e.SHA, e.Actor = s.Ref, s.SHA, s.Actor
	populateIDsAndBranches(e, e.DefaultBranch, "")
}

// parseSnapshot decodes and validates content, which must be a syntactically valid JSON object.
func parseSnapshot(content string) (*snapshot, error) {
	s := &snapshot{}
	if err := json.Unmarshal([]byte(content), s, json.RejectUnknownMembers(true), jsontext.AllowInvalidUTF8(true)); err != nil {
		return nil, describeDecodeError(err)
	}
	if len(s.Payload) == 0 || string(s.Payload) == "null" {
		s.Payload = jsontext.Value("{}")
	}
	if pointer, message := s.findInvalidField(); message != "" {
		return nil, newOffsetError(findValueOffset(content, pointer), "%s", message)
	}
	return s, nil
}

// findInvalidField returns the location and description of the first invalid field. The message is "" if there is none.
func (s *snapshot) findInvalidField() (_ jsontext.Pointer, message string) {
	for _, field := range []struct {
		pointer   jsontext.Pointer
		isMissing bool
	}{
		{"/provider", s.Provider == ""}, {"/event", s.Event == ""}, {"/repository", s.Repository == snapshotRepository{}},
		{"/sha", s.SHA == ""}, {"/actor", s.Actor == ""}, {"/ref", s.Ref == "" && !strings.HasPrefix(s.Event, "deployment")},
		{"/repository/owner", s.Repository.Owner == ""}, {"/repository/name", s.Repository.Name == ""},
	} {
		if parent := field.pointer.Parent(); field.isMissing {
			return parent, fmt.Sprintf("%s needs %q", describeField(parent), field.pointer.LastToken())
		}
	}
	switch {
	case s.Provider != "github":
		return "/provider", fmt.Sprintf(`"provider" must be "github", not %.40q`, s.Provider)
	case !slices.Contains(workflow.ListEvents(), s.Event):
		return "/event", fmt.Sprintf("%.40q is not an event%s", s.Event, diag.FormatSuggestion(s.Event, workflow.ListEvents()))
	case s.Ref != "" && !strings.HasPrefix(s.Ref, "refs/"):
		return "/ref", fmt.Sprintf(`"ref" must be a full name, such as %.60q`, branchPrefix+s.Ref)
	case s.Payload.Kind() != '{':
		return "/payload", `"payload" must be a JSON object`
	}
	return "", ""
}

// describeDecodeError restates an error of the JSON decoder without the names of Go types.
func describeDecodeError(err error) error {
	if syntaxErr, ok := errors.AsType[*jsontext.SyntacticError](err); ok && errors.Is(err, jsontext.ErrDuplicateName) {
		return newOffsetError(syntaxErr.ByteOffset, "%s is given twice", describeField(syntaxErr.JSONPointer))
	}
	typeErr, ok := errors.AsType[*json.SemanticError](err)
	if !ok {
		return err
	}
	offset, pointer := typeErr.ByteOffset, typeErr.JSONPointer
	switch {
	case errors.Is(err, json.ErrUnknownName):
		var fieldNames []string
		for field := range typeErr.GoType.Fields() {
			fieldNames = append(fieldNames, field.Tag.Get("json"))
		}
		return newOffsetError(offset, "%s has no field %s%s",
			describeField(pointer.Parent()), describeField(pointer), diag.FormatSuggestion(pointer.LastToken(), fieldNames))
	case typeErr.GoType.Kind() == reflect.Struct:
		return newOffsetError(offset, "%s must be a JSON object", describeField(pointer))
	}
	return newOffsetError(offset, "%s must be a string", describeField(pointer))
}

func describeField(pointer jsontext.Pointer) string {
	if pointer == "" {
		return "the snapshot"
	}
	return fmt.Sprintf("%.40q", pointer.LastToken())
}
