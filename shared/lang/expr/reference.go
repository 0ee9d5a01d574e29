package expr

import "strings"

// ReferencePath returns the lower-case dotted path of a context property whose keys are all
// literals, such as "github.event.commits.0.id" for `github.event['commits'][0].id`. For any
// other node, or a key that contains a dot, it returns false.
func (n *Node) ReferencePath() (string, bool) {
	if n.Op == OpContext {
		return n.Name, true
	}
	if n.Op != OpIndex || n.Args[1].Op != OpLiteral {
		return "", false
	}
	literal := n.Args[1].Value
	_, isString := literal.(String)
	_, isNumber := literal.(Number)
	key := ToString(literal)
	if !isString && !isNumber || strings.Contains(key, ".") {
		return "", false
	}
	parent, ok := n.Args[0].ReferencePath()
	return parent + "." + strings.ToLower(key), ok
}

// lookupResolved returns the value that the scope has resolved in advance for n, if any.
func (s *Scope) lookupResolved(n *Node) (Value, bool) {
	if s == nil || s.Resolved == nil {
		return nil, false
	}
	path, ok := n.ReferencePath()
	if !ok {
		return nil, false
	}
	return s.Resolved(path)
}
