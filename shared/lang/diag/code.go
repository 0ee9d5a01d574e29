package diag

// A Code identifies a kind of diagnostic. Package codes declares all of them.
type Code struct {
	ID    string // stable; the value of [Diagnostic.Code]
	Class Class  // the default class; see [Diagnostic.WithClass]
	Title string // a short noun phrase
	Help  string // one or two sentences on the cause and the fix
}
