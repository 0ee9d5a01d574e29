package permissions

import "time"

// A Request asks an issuer for a token. The job supplies every field, so the issuer must verify them.
type Request struct {
	Repository  string `json:"repository"`
	Workflow    string `json:"workflow"` // the top-level workflow's file name
	Permissions Scopes `json:"permissions"`
	// Job and Row identify the requesting plan by its `node` and the index of its row.
	Job string `json:"job,omitempty"`
	Row int    `json:"row,omitempty"`
}

// IssuedToken is an issuer's response. Only Token is required.
type IssuedToken struct {
	Token       string    `json:"token"`
	Expires     time.Time `json:"expires_at,omitzero"`
	Permissions Scopes    `json:"permissions,omitempty"`
	// Revocable is true if the issuer accepts a [Revocation] of the token.
	Revocable bool `json:"revocable,omitempty"`
}

// A Revocation asks an issuer to invalidate a token before it expires.
type Revocation struct {
	Revoke string `json:"revoke"`
}
