package results

import (
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"time"

	"github.com/gha-project/gha/shared/execution/service/results/cache"
)

// Clients read these IDs from the token and send them back. A service belongs to one job, so they can be
// constants.
const (
	runID = "00000000-0000-4000-8000-000000000001"
	jobID = "00000000-0000-4000-8000-000000000002"
)

// newToken returns a random secret formatted as a JWT, because clients decode it. The service compares the whole
// token and ignores its claims.
func newToken(access cache.Access) string {
	const read, write = 1, 2
	type scope struct {
		Scope      string
		Permission int
	}
	scopes := []scope{}
	for i, name := range access.Scopes {
		s := scope{Scope: name}
		if access.Mode.AllowsRead() {
			s.Permission |= read
		}
		if access.Mode.AllowsWrite() && i == 0 {
			s.Permission |= write
		}
		scopes = append(scopes, s)
	}
	marshalJSON := func(v any) []byte {
		text, _ := json.Marshal(v) // strings and numbers always encode
		return text
	}
	now := time.Now()
	claims := marshalJSON(struct {
		IDs string `json:"scp"`
		// BuildKit refuses a token that lacks any of these three.
		Scopes    string `json:"ac"`
		NotBefore int64  `json:"nbf"`
		Expires   int64  `json:"exp"`
	}{"Actions.Results:" + runID + ":" + jobID, string(marshalJSON(scopes)), now.Add(-time.Hour).Unix(), now.AddDate(0, 1, 0).Unix()})

	secret := make([]byte, 32)
	rand.Read(secret)
	encodeSegment := base64.RawURLEncoding.EncodeToString
	return encodeSegment([]byte(`{"typ":"JWT","alg":"HS256"}`)) + "." + encodeSegment(claims) + "." + encodeSegment(secret)
}
