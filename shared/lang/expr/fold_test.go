package expr_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/gha-project/gha/shared/lang/expr"
	"github.com/gha-project/gha/shared/lang/expr/exprtest"
)

// replaceWithUnknowns replaces some of v, at any depth, with values that are not known yet.
func replaceWithUnknowns(r *rand.Rand, v expr.Value) expr.Value {
	if r.IntN(3) == 0 {
		if _, ok := v.(expr.Bool); ok {
			return expr.EitherBool
		}
		return expr.Anything
	}
	switch v := v.(type) {
	case *expr.Array:
		hidden := &expr.Array{}
		for _, item := range v.Items {
			hidden.Items = append(hidden.Items, replaceWithUnknowns(r, item))
		}
		return hidden
	case *expr.Object:
		hidden := expr.NewObject()
		for key, member := range v.All() {
			hidden.Set(key, replaceWithUnknowns(r, member))
		}
		return hidden
	}
	return v
}

// evalWithSecretReads also returns the keys of the secrets that evaluation reads.
func evalWithSecretReads(e *expr.Expr, contexts *expr.Object) (v expr.Value, secrets []expr.Value, err error) {
	scope := newScope(contexts)
	scope.OnRead = func(context string, key expr.Value) {
		if context == "secrets" {
			secrets = append(secrets, key)
		}
	}
	v, err = e.Eval(scope)
	return v, secrets, err
}

// isConsistent reports whether the final value is one of the values that the partial result allows.
func isConsistent(early, final expr.Value) bool {
	switch early := early.(type) {
	case *expr.Unknown:
		options, listed := expr.ListTruthyValues(early)
		if !expr.IsKnown(final) {
			return !listed // only a whole context is read like that
		}
		fits := func(option expr.Value) bool { return isConsistent(option, final) }
		return expr.MayBe(early, expr.IsTruthy(final)) && (!listed || !expr.IsTruthy(final) || slices.ContainsFunc(options, fits))
	case *expr.Array:
		final, ok := final.(*expr.Array)
		return ok && slices.EqualFunc(early.Items, final.Items, isConsistent)
	case *expr.Object:
		final, ok := final.(*expr.Object)
		return ok && slices.EqualFunc(early.Keys(), final.Keys(), func(a, b string) bool { return a == b && isConsistent(early.Get(a), final.Get(b)) })
	}
	return expr.IsKnown(final) && expr.ToJSON(early) == expr.ToJSON(final)
}

// The result of partial evaluation must be consistent with the result of evaluating with everything known.
func TestFoldingAgreesWithEvaluatingOnce(t *testing.T) {
	const rounds = 40_000
	r, known := rand.New(rand.NewPCG(1, 1)), parseTestContexts(t)
	seen := map[string]int{}
	for range rounds {
		e, err := expr.Parse(exprtest.GenerateRandomExpression(r))
		if err != nil {
			t.Fatal(err)
		}
		partial := expr.NewObject()
		for name, context := range known.All() {
			partial.Set(name, replaceWithUnknowns(r, context))
		}
		early, mayRead, earlyErr := evalWithSecretReads(e, partial)
		final, read, finalErr := evalWithSecretReads(e, known)
		switch {
		case earlyErr != nil && finalErr == nil:
			t.Fatalf("%s fails only early: %v", e, earlyErr)
		case earlyErr != nil:
			seen["error"]++
		case finalErr != nil && early != expr.Anything:
			t.Fatalf("%s was folded to %s, but fails: %v", e, formatValue(early), finalErr)
		case finalErr == nil && !isConsistent(early, final):
			t.Fatalf("%s was folded to %s, but is %s", e, formatValue(early), formatValue(final))
		case expr.IsKnown(early):
			seen["value"]++
		case !expr.MayBe(early, true) || !expr.MayBe(early, false):
			seen["truth"]++
		}
		for _, key := range read {
			seen["secret"]++
			if earlyErr == nil && !slices.ContainsFunc(mayRead, func(early expr.Value) bool { return isConsistent(early, key) }) {
				t.Fatalf("%s reads the secret %s, which partial evaluation did not report", e, formatValue(key))
			}
		}
	}
	for _, kind := range []string{"error", "value", "truth", "secret"} {
		if seen[kind] < rounds/200 {
			t.Errorf("only %d expressions folded a %s", seen[kind], kind)
		}
	}
}
