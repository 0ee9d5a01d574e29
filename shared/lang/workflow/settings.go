package workflow

import (
	"slices"
	"unicode/utf8"

	"github.com/gha-project/gha/shared/lang/diag"
	"github.com/gha-project/gha/shared/lang/diag/codes"
	"github.com/gha-project/gha/shared/lang/expr"
)

// RunsOn is an evaluated `runs-on`.
type RunsOn struct {
	Labels []string `json:"labels,omitempty"`
	Group  string   `json:"group,omitempty"`
}

// Names returns the group, if there is one, and the labels: all that configuration can match.
func (r RunsOn) Names() []string {
	if r.Group == "" {
		return r.Labels
	}
	return append([]string{r.Group}, r.Labels...)
}

// AsRunsOn evaluates `runs-on`.
func (t *Template) AsRunsOn(scope *expr.Scope) (RunsOn, error) {
	return resolveAs(t, scope, func(v expr.Value) (on RunsOn, err error) {
		if object, ok := v.(*expr.Object); ok {
			if _, err = t.asMapping(v, "group", "labels"); err != nil {
				return on, err
			}
			if on.Group, err = t.getFieldOrSelf("group").asString(object.Get("group")); err != nil {
				return on, err
			}
			v = object.Get("labels")
		}
		if on.Labels, err = t.getFieldOrSelf("labels").asStrings(v); err != nil {
			return on, err
		}
		if slices.Contains(on.Labels, "") || len(on.Labels) == 0 && on.Group == "" {
			return on, diag.New(codes.EmptyValue, t.Pos, "runs-on gives an empty label")
		}
		return on, nil
	})
}

// Concurrency is an evaluated `concurrency`.
type Concurrency struct {
	Group            string `json:"group"`
	CancelInProgress bool   `json:"cancel_in_progress,omitempty"`
	// Queue is `queue: max`, under which many runs can be pending. By default, a new run replaces the pending one.
	Queue bool `json:"queue,omitempty"`
}

// AsConcurrency evaluates `concurrency`. It returns nil when there is no group.
func (t *Template) AsConcurrency(scope *expr.Scope) (*Concurrency, error) {
	return resolveAs(t, scope, func(v expr.Value) (*Concurrency, error) {
		if expr.IsScalar(v) {
			v = expr.NewObject().Set("group", v)
		}
		object, err := t.asMapping(v, "group", "cancel-in-progress", "queue")
		if err != nil {
			return nil, err
		}
		queue := expr.ToString(object.Get("queue"))
		if !slices.Contains([]string{"", "single", "max"}, queue) {
			return nil, diag.New(codes.InvalidValue, t.getFieldOrSelf("queue").Pos, "the queue is %.60q, expected single or max", queue)
		}
		c := &Concurrency{Queue: queue == "max"}
		if c.Group, err = t.getFieldOrSelf("group").asString(object.Get("group")); err != nil || c.Group == "" {
			return nil, err
		}
		if c.CancelInProgress, err = t.getFieldOrSelf("cancel-in-progress").asBool(object.Get("cancel-in-progress"), false); err != nil {
			return nil, err
		}
		if errs := c.checkConstraints(t.getFieldOrSelf("group").Pos, t.getFieldOrSelf("queue").Pos); errs != nil {
			return nil, errs[0]
		}
		return c, nil
	})
}

// checkConstraints validates c, whether it is literal or evaluated, against GitHub's limits.
func (c *Concurrency) checkConstraints(group, queue diag.Pos) (list diag.List) {
	const maxGroupLength = 400
	if utf8.RuneCountInString(c.Group) > maxGroupLength {
		list = append(list, diag.New(codes.InvalidValue, group, "the concurrency group is longer than %d characters", maxGroupLength))
	}
	if c.Queue && c.CancelInProgress {
		list = append(list, diag.New(codes.ConflictingKey, queue, "queue: max cannot go with cancel-in-progress: true"))
	}
	return list
}

// Strategy is an evaluated `strategy`.
type Strategy struct {
	FailFast    bool
	MaxParallel int          // 0 is no limit
	Matrix      *expr.Object // nil when there is none
}

// AsStrategy evaluates `strategy`.
func (t *Template) AsStrategy(scope *expr.Scope) (Strategy, error) {
	return resolveAs(t, scope, func(v expr.Value) (s Strategy, err error) {
		object, err := t.asMapping(v, "fail-fast", "max-parallel", "matrix")
		if err != nil {
			return s, err
		}
		if s.FailFast, err = t.getFieldOrSelf("fail-fast").asBool(object.Get("fail-fast"), true); err != nil {
			return s, err
		}
		limit, err := t.getFieldOrSelf("max-parallel").asNumber(object.Get("max-parallel"))
		if err != nil {
			return s, err
		}
		s.MaxParallel = int(max(min(limit, 1<<30), 0))
		if matrix, ok := object.Lookup("matrix"); ok {
			if s.Matrix, ok = matrix.(*expr.Object); !ok {
				return s, t.getFieldOrSelf("matrix").newTypeError(matrix, "a mapping")
			}
		}
		return s, nil
	})
}

// AsEnvironment evaluates the name of a deployment environment.
func (e *Environment) AsEnvironment(scope *expr.Scope) (string, error) {
	if e == nil {
		return "", nil
	}
	return resolveAs(e.Name, scope, func(v expr.Value) (string, error) {
		if object, ok := v.(*expr.Object); ok {
			v = object.Get("name")
		}
		return e.Name.asString(v)
	})
}
