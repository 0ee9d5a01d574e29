package expr

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

var builtins = [...]Signature{
	{"case", 3, 255},
	{"contains", 2, 2},
	{"endsWith", 2, 2},
	{"format", 1, 255},
	{"fromJSON", 1, 1},
	{"join", 1, 2},
	{"startsWith", 2, 2},
	{"toJSON", 1, 1},
}

// evalCall evaluates an argument only when the function needs it, as GitHub's runner does,
// so an error in an unused argument is ignored.
func (ev *evaluator) evalCall(n *Node) (Value, error) {
	builtin := findSignature(n.Name, builtins[:])
	if builtin == nil {
		return ev.callScopeFunction(n)
	}
	if err := builtin.checkArgumentCount(len(n.Args)); err != nil {
		return nil, err
	}
	if n.Name == "case" {
		return ev.evalCase(n.Args)
	}

	first, err := ev.evalNode(n.Args[0])
	if err != nil {
		return nil, err
	}
	rest := n.Args[1:]
	if isUnknown(first) {
		for _, arg := range rest {
			ev.evalSpeculatively(arg)
		}
		ev.mayFail = ev.mayFail || n.Name == "format" || n.Name == "fromjson"
		if n.Name == "contains" || strings.HasSuffix(n.Name, "with") {
			return EitherBool, nil
		}
		return Anything, nil
	}
	switch n.Name {
	case "contains":
		if list, ok := first.(*Array); ok {
			return ev.containsItem(list.Items, rest[0])
		}
		return ev.evalStringPredicate(strings.Contains, first, rest[0])
	case "startswith":
		return ev.evalStringPredicate(strings.HasPrefix, first, rest[0])
	case "endswith":
		return ev.evalStringPredicate(strings.HasSuffix, first, rest[0])
	case "format":
		return ev.evalFormat(ToString(first), rest)
	case "join":
		return ev.evalJoin(first, rest)
	case "fromjson":
		return ev.evalFromJSON(ToString(first))
	}
	if !IsKnown(first) {
		return Anything, nil
	}
	return ev.concatValues([]Value{String(ToJSON(first))})
}

func (ev *evaluator) evalFromJSON(text string) (Value, error) {
	const perMember = 8 * StepCost
	if err := ev.scope.chargeBudget(len(text) + perMember*(strings.Count(text, ",")+strings.Count(text, "["))); err != nil {
		return nil, err
	}
	v, err := ParseJSON(text)
	if err != nil {
		return nil, fmt.Errorf("fromJSON: %w", err)
	}
	return v, nil
}

func (ev *evaluator) callScopeFunction(n *Node) (Value, error) {
	args := make([]Value, len(n.Args))
	for i, arg := range n.Args {
		var err error
		if args[i], err = ev.evalNode(arg); err != nil {
			return nil, err
		}
	}
	switch {
	case ev.scope.Call == nil:
		return nil, fmt.Errorf("%s() is not available here", n.text)
	case !IsKnown(&Array{Items: args}):
		ev.mayFail = true
		return Anything, nil
	}
	return ev.scope.Call(n.Name, args)
}

// evalCase implements case().
func (ev *evaluator) evalCase(args []*Node) (Value, error) {
	for ; len(args) > 1; args = args[2:] {
		predicate, err := ev.evalNode(args[0])
		switch {
		case err != nil:
			return nil, err
		case isUnknown(predicate):
			return ev.collectCaseOutcomes(predicate, args), nil
		case predicate == Bool(true):
			return ev.evalNode(args[1])
		case predicate != Bool(false):
			return nil, fmt.Errorf("case: a predicate is %s, expected a boolean", DescribeKind(predicate))
		}
	}
	return ev.evalNode(args[0])
}

// collectCaseOutcomes returns the possible values of case() when its first predicate is unknown.
func (ev *evaluator) collectCaseOutcomes(predicate Value, args []*Node) Value {
	outcomes := &Unknown{}
	for {
		if _, ok := predicate.(Bool); !ok && predicate != EitherBool {
			ev.mayFail = true
		}
		if MayBe(predicate, true) {
			outcomes.addPossibilities(ev.evalSpeculatively(args[1]))
		}
		if !MayBe(predicate, false) {
			return outcomes.simplify()
		}
		next := ev.evalSpeculatively(args[2])
		args = args[2:]
		if len(args) == 1 {
			outcomes.addPossibilities(next)
			return outcomes.simplify()
		}
		predicate = next
	}
}

func (ev *evaluator) evalStringPredicate(test func(s, part string) bool, subject Value, arg *Node) (Value, error) {
	if !IsScalar(subject) {
		return Bool(false), nil
	}
	part, err := ev.evalNode(arg)
	if err != nil || isUnknown(part) {
		return EitherBool, err
	}
	return Bool(IsScalar(part) && test(foldCase(ToString(subject)), foldCase(ToString(part)))), nil
}

func (ev *evaluator) containsItem(items []Value, arg *Node) (Value, error) {
	if len(items) == 0 {
		return Bool(false), nil
	}
	needle, err := ev.evalNode(arg)
	if err != nil || isUnknown(needle) || slices.ContainsFunc(items, isUnknown) {
		return EitherBool, err
	}
	return Bool(slices.ContainsFunc(items, func(item Value) bool { return Equal(needle, item) })), nil
}

func (ev *evaluator) evalJoin(subject Value, args []*Node) (Value, error) {
	list, ok := subject.(*Array)
	if !ok {
		if !IsScalar(subject) {
			subject = nil
		}
		return String(ToString(subject)), nil
	}
	var separator Value = String(",")
	if len(args) > 0 && len(list.Items) > 1 {
		v, err := ev.evalNode(args[0])
		if err != nil {
			return nil, err
		}
		if IsScalar(v) || isUnknown(v) {
			separator = v
		}
	}
	pieces := make([]Value, 0, 2*len(list.Items))
	for _, item := range list.Items {
		pieces = append(pieces, separator, item)
	}
	return ev.concatValues(pieces[min(1, len(pieces)):])
}

var errFormatBraces = errors.New("format: unbalanced braces; write {{ and }} for literal ones")

func (ev *evaluator) evalFormat(pattern string, args []*Node) (Value, error) {
	var pieces []Value
	values := make(map[uint64]Value, len(args))
	for {
		brace := strings.IndexAny(pattern, "{}")
		if brace < 0 {
			return ev.concatValues(append(pieces, String(pattern)))
		}
		if brace+1 < len(pattern) && pattern[brace+1] == pattern[brace] {
			pieces, pattern = append(pieces, String(pattern[:brace+1])), pattern[brace+2:]
			continue
		}
		digits, rest, closed := strings.Cut(pattern[brace+1:], "}")
		i, err := strconv.ParseUint(strings.TrimSuffix(digits, ":"), 10, 8)
		if pattern[brace] == '}' || !closed || err != nil {
			return nil, errFormatBraces
		}
		if int(i) >= len(args) {
			return nil, fmt.Errorf("format: there is no argument for {%d}", i)
		}
		if _, ok := values[i]; !ok {
			if values[i], err = ev.evalNode(args[i]); err != nil {
				return nil, err
			}
		}
		pieces, pattern = append(pieces, String(pattern[:brace]), values[i]), rest
	}
}

// concatValues joins values as text, within the evaluation's budget.
func (ev *evaluator) concatValues(pieces []Value) (Value, error) {
	if slices.ContainsFunc(pieces, isUnknown) {
		return Anything, nil
	}
	texts, limit := make([]string, len(pieces)), cmp.Or(ev.scope.MaxBytes, MaxBytes)
	before := ev.builtBytes
	for i, piece := range pieces {
		texts[i] = ToString(piece)
		ev.builtBytes += len(texts[i])
		if ev.builtBytes > limit {
			return nil, fmt.Errorf("the expression builds more than %g MiB of text", float64(limit)/(1<<20))
		}
	}
	if err := ev.scope.chargeBudget(ev.builtBytes - before + len(pieces)*StepCost); err != nil {
		return nil, err
	}
	return String(strings.Join(texts, "")), nil
}
