package codes

import "github.com/gha-project/gha/shared/lang/diag"

// Codes for ${{ }} expressions.
var (
	ExpressionSyntax = diag.Code{
		ID: "expression-syntax", Class: diag.Invalid, Title: "A syntax error in an expression",
		Help: "Fix the expression at the reported position. Strings use single quotes, and each ${{ needs a closing }}.",
	}
	ExpressionTooLong = diag.Code{
		ID: "expression-too-long", Class: diag.Invalid, Title: "An expression that is too long",
		Help: "An expression, or a string that contains one, is limited to 21,000 characters. Pass the values through env.",
	}
	ExpressionTooDeep = diag.Code{
		ID: "expression-too-deep", Class: diag.Invalid, Title: "An expression that is nested too deeply",
		Help: "Split the expression, for example into step outputs or env values.",
	}
	ExpressionNotAllowed = diag.Code{
		ID: "expression-not-allowed", Class: diag.Invalid, Title: "An expression where only a literal is allowed",
		Help: "Replace the expression with a literal value.",
	}
	ExpressionFailed = diag.Code{
		ID: "expression-failed", Class: diag.Invalid, Title: "An expression that cannot be evaluated",
		Help: "A function failed on its arguments, such as fromJSON on invalid JSON. Fix the value that the message names.",
	}
	UnknownContext = diag.Code{
		ID: "unknown-context", Class: diag.Invalid, Title: "An unknown context",
		Help: "Check the spelling of the context. Put a string literal in single quotes.",
	}
	ContextNotAllowed = diag.Code{
		ID: "context-not-allowed", Class: diag.Invalid, Title: "A context that is not available for this key",
		Help: "Each key can read only certain contexts. Move the expression to a key where the context is available.",
	}
	UnknownFunction = diag.Code{
		ID: "unknown-function", Class: diag.Invalid, Title: "An unknown function",
		Help: "Check the spelling of the function.",
	}
	FunctionNotAllowed = diag.Code{
		ID: "function-not-allowed", Class: diag.Invalid, Title: "A function that is not available for this key",
		Help: "Status functions are available only in conditions, and hashFiles only in steps. Move the call.",
	}
	ArgumentCount = diag.Code{
		ID: "argument-count", Class: diag.Invalid, Title: "The wrong number of arguments",
		Help: "Pass the number of arguments that the message names.",
	}
	ConstantCondition = diag.Code{
		ID: "constant-condition", Class: diag.Advice, Title: "A condition that is always true",
		Help: "Text outside ${{ }} turns the condition into a non-empty string. Put the whole condition in one expression.",
	}
	TooComplex = diag.Code{
		ID: "too-complex", Class: diag.Unsupported, Title: "Expressions that exceed the evaluation budget",
		Help: "Evaluation produced too much data or took too many steps. Simplify the expressions, or reduce the matrix.",
	}
)

func listExpressionsCodes() []diag.Code {
	return []diag.Code{
		ExpressionSyntax, ExpressionTooLong, ExpressionTooDeep, ExpressionNotAllowed, ExpressionFailed, UnknownContext,
		ContextNotAllowed, UnknownFunction, FunctionNotAllowed, ArgumentCount, ConstantCondition, TooComplex,
	}
}
