package expr

import (
	"math"
	"slices"
)

// A Scope is what an expression is evaluated against. Names arrive in lower case.
type Scope struct {
	// Context returns a context such as github or matrix.
	Context func(name string) Value
	// Call runs a function that is not built in. Its arguments are known.
	Call func(name string, args []Value) (Value, error)
	// OnRead, if set, is called for each context property that evaluation can read.
	// The key is [Anything] when the whole context is used.
	OnRead func(context string, key Value)
	// Resolved, if set, returns the value of a [Node.ReferencePath] that was resolved in advance.
	// Such a reference calls neither Context nor OnRead.
	Resolved func(path string) (Value, bool)
	// MaxBytes, if set, replaces the package's [MaxBytes].
	MaxBytes int
	// Budget, if set, is charged for the evaluation.
	Budget *Budget
}

// MaxBytes bounds the text that one evaluation builds, as on GitHub.
const MaxBytes = 10 << 20

// Eval returns the value of e. A known value or an error that it returns while parts of the scope
// are unknown is also the result for every value that those parts can have.
func (e *Expr) Eval(scope *Scope) (Value, error) {
	ev := evaluator{scope: scope}
	return ev.finishEvaluation(ev.evalNode(e.root))
}

func (s *Scope) chargeBudget(bytes int) error {
	if s == nil {
		return nil
	}
	return s.Budget.Spend(bytes)
}

type evaluator struct {
	scope      *Scope
	builtBytes int // bytes of text so far
	stepCount  int
	mayFail    bool // evaluation can still fail once the unknowns are known
}

func (ev *evaluator) finishEvaluation(v Value, err error) (Value, error) {
	text, _ := v.(String)
	if err := ev.scope.chargeBudget(ev.stepCount*StepCost + len(text)); err != nil {
		return nil, err
	}
	if err == nil && ev.mayFail {
		return Anything, nil
	}
	return v, err
}

func (ev *evaluator) evalNode(n *Node) (Value, error) {
	ev.stepCount++
	switch n.Op {
	case OpContext:
		ev.reportRead(n.Name, Anything)
		return ev.scope.Context(n.Name), nil
	case OpCall:
		return ev.evalCall(n)
	case OpIndex:
		return ev.evalIndex(n)
	case OpFilter:
		base, err := ev.evalNode(n.Args[0])
		return applyObjectFilter(base), err
	case OpNot:
		v, err := ev.evalNode(n.Args[0])
		if MayBe(v, true) && MayBe(v, false) {
			return EitherBool, err
		}
		return Bool(MayBe(v, false)), err
	case OpCompare:
		return ev.evalComparison(n)
	case OpAnd, OpOr:
		return ev.evalLogical(n)
	}
	return n.Value, nil
}

// evalSpeculatively evaluates a node that may not be reached at run time, so an error only sets mayFail.
func (ev *evaluator) evalSpeculatively(n *Node) Value {
	v, err := ev.evalNode(n)
	if err != nil {
		ev.mayFail = true
		return Anything
	}
	return v
}

func (ev *evaluator) reportRead(context string, key Value) {
	if ev.scope.OnRead != nil {
		ev.scope.OnRead(context, key)
	}
}

// evalLogical returns the first operand that short-circuits n, without evaluating the rest.
func (ev *evaluator) evalLogical(n *Node) (Value, error) {
	shortCircuitsOn := n.Op == OpOr
	for i, arg := range n.Args {
		v, err := ev.evalNode(arg)
		if err != nil || i == len(n.Args)-1 || !MayBe(v, !shortCircuitsOn) {
			return v, err
		}
		if MayBe(v, shortCircuitsOn) {
			return ev.collectLogicalOutcomes(v, n.Args[i+1:], shortCircuitsOn), nil
		}
	}
	return nil, nil
}

// collectLogicalOutcomes returns the possible values of a chain of && or || whose operand v may or may not short-circuit it.
func (ev *evaluator) collectLogicalOutcomes(v Value, rest []*Node, shortCircuitsOn bool) Value {
	outcomes := &Unknown{}
	for _, arg := range rest {
		outcomes.addPossibilities(toUnknown(v).filterByTruth(shortCircuitsOn))
		if !MayBe(v, !shortCircuitsOn) {
			return outcomes.simplify()
		}
		v = ev.evalSpeculatively(arg)
	}
	outcomes.addPossibilities(v)
	return outcomes.simplify()
}

func (ev *evaluator) evalComparison(n *Node) (Value, error) {
	a, err := ev.evalNode(n.Args[0])
	if err != nil {
		return nil, err
	}
	b, err := ev.evalNode(n.Args[1])
	if err != nil || isUnknown(a) || isUnknown(b) {
		return EitherBool, err
	}
	order, ordered := compareValues(a, b)
	switch n.Name {
	case "==":
		return Bool(Equal(a, b)), nil
	case "!=":
		return Bool(!Equal(a, b)), nil
	case "<":
		return Bool(ordered && order < 0), nil
	case ">":
		return Bool(ordered && order > 0), nil
	case "<=":
		return Bool(Equal(a, b) || ordered && order < 0), nil
	}
	return Bool(Equal(a, b) || ordered && order > 0), nil
}

func (ev *evaluator) evalIndex(n *Node) (base Value, err error) {
	if value, ok := ev.scope.lookupResolved(n); ok {
		return value, nil
	}
	context := n.Args[0].Op == OpContext
	if context {
		base = ev.scope.Context(n.Args[0].Name)
	} else if base, err = ev.evalNode(n.Args[0]); err != nil {
		return nil, err
	}

	var key Value
	switch {
	case IsScalar(base):
		return nil, nil
	case isUnknown(base):
		key = ev.evalSpeculatively(n.Args[1])
	default:
		if key, err = ev.evalNode(n.Args[1]); err != nil {
			return nil, err
		}
	}
	if context {
		ev.reportRead(n.Args[0].Name, key)
	}
	if isUnknown(base) || isUnknown(key) {
		return Anything, nil
	}
	if list, ok := base.(*Array); ok && list.filtered {
		return indexEachItem(list, key), nil
	}
	v, _ := LookupMember(base, key)
	return v, nil
}

// LookupMember returns base[key], and whether there is such a member.
func LookupMember(base, key Value) (Value, bool) {
	switch base := base.(type) {
	case *Object:
		if IsScalar(key) {
			return base.Lookup(ToString(key))
		}
	case *Array:
		if i := ToNumber(key); i >= 0 && math.Floor(i) < float64(len(base.Items)) {
			return base.Items[int(i)], true
		}
	}
	return nil, false
}

// indexEachItem indexes each item of a filtered array.
func indexEachItem(list *Array, key Value) Value {
	if slices.ContainsFunc(list.Items, isUnknown) {
		return Anything
	}
	result := &Array{filtered: true}
	for _, item := range list.Items {
		if v, ok := LookupMember(item, key); ok {
			result.Items = append(result.Items, v)
		}
	}
	return result
}

// applyObjectFilter is `base.*`.
func applyObjectFilter(base Value) Value {
	parents := []Value{base}
	if list, ok := base.(*Array); ok && list.filtered {
		parents = list.Items
	}
	result := &Array{filtered: true}
	for _, parent := range parents {
		switch parent := parent.(type) {
		case *Unknown:
			return Anything
		case *Array:
			result.Items = append(result.Items, parent.Items...)
		case *Object:
			for _, v := range parent.All() {
				result.Items = append(result.Items, v)
			}
		}
	}
	return result
}
