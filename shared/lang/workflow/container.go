package workflow

import (
	"strings"

	"github.com/gha-project/gha/shared/base/envvar"
	"github.com/gha-project/gha/shared/lang/expr"
)

// imagePrefix may be written before any image, and means nothing.
const imagePrefix = "docker://"

// A Container is an evaluated `container`, or one entry of `services`.
type Container struct {
	Name               string // of a service
	Image              string
	Options            string
	Env                []envvar.Var
	Ports, Volumes     []string
	Username, Password string
	// Entrypoint and Command replace a service's own.
	Entrypoint, Command string
}

// AsContainer evaluates `container`. It returns nil when there is no image.
func (t *Template) AsContainer(scope *expr.Scope) (*Container, error) {
	return resolveAs(t, scope, func(v expr.Value) (*Container, error) { return t.asContainer(v) })
}

// AsServices evaluates `services`, leaving out those that have no image.
func (t *Template) AsServices(scope *expr.Scope) ([]*Container, error) {
	return resolveAs(t, scope, func(v expr.Value) (services []*Container, err error) {
		object, err := t.asMapping(v)
		for name, member := range object.All() {
			service, err := t.getFieldOrSelf(name).asContainer(member, "entrypoint", "command")
			if err != nil {
				return nil, err
			}
			if service != nil {
				service.Name = name
				services = append(services, service)
			}
		}
		return services, err
	})
}

func (t *Template) asContainer(v expr.Value, moreKeys ...string) (*Container, error) {
	if expr.IsScalar(v) {
		v = expr.NewObject().Set("image", v)
	}
	object, err := t.asMapping(v, append(moreKeys, "image", "options", "env", "ports", "volumes", "credentials")...)
	if err != nil {
		return nil, err
	}
	login := t.getFieldOrSelf("credentials")
	credentials, err := login.asMapping(object.Get("credentials"), "username", "password")
	c := &Container{
		Image:      strings.TrimPrefix(convertMember(t, object, "image", (*Template).asString, &err), imagePrefix),
		Options:    convertMember(t, object, "options", (*Template).asString, &err),
		Env:        convertMember(t, object, "env", (*Template).asPairs, &err),
		Ports:      convertMember(t, object, "ports", (*Template).asStrings, &err),
		Volumes:    convertMember(t, object, "volumes", (*Template).asStrings, &err),
		Username:   convertMember(login, credentials, "username", (*Template).asString, &err),
		Password:   convertMember(login, credentials, "password", (*Template).asString, &err),
		Entrypoint: convertMember(t, object, "entrypoint", (*Template).asString, &err),
		Command:    convertMember(t, object, "command", (*Template).asString, &err),
	}
	if err != nil || c.Image == "" {
		return nil, err
	}
	return c, nil
}

// convertMember converts one member of t's value, unless there is an error already.
func convertMember[T any](t *Template, object *expr.Object, key string, convert func(*Template, expr.Value) (T, error), err *error) (result T) {
	if *err == nil {
		result, *err = convert(t.getFieldOrSelf(key), object.Get(key))
	}
	return result
}
