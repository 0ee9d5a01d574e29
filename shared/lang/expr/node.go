package expr

// An Op is the kind of a [Node].
type Op int

// The comments give each kind's syntax in terms of the node's fields.
const (
	OpLiteral Op = iota // Value
	OpContext           // Name
	OpCall              // Name(Args...)
	OpIndex             // Args[0][Args[1]], or Args[0].name with a string literal in Args[1]
	OpFilter            // Args[0].*
	OpNot               // !Args[0]
	OpCompare           // Args[0] Name Args[1]
	OpAnd               // Args[0] && Args[1] && ...
	OpOr                // Args[0] || Args[1] || ...
)

// A Node is a node of an expression's syntax tree. Trees are shared, so callers must not modify them.
type Node struct {
	Op    Op
	Name  string // the context, function or operator, in lower case
	Value Value
	Args  []*Node
	// Start and End are the byte offsets of the node, operands included, in [Expr.String].
	Start, End int

	lexeme // the token that Name comes from
	depth  int
}

// Walk calls visit for n and then, if visit returns true, for the nodes below n in source order.
func Walk(n *Node, visit func(*Node) bool) {
	if visit(n) {
		for _, arg := range n.Args {
			Walk(arg, visit)
		}
	}
}
