package restapi

import (
	"crypto/rand"
	"crypto/rsa"
	"net/http"
	"sync"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"

	"github.com/gha-project/gha/conformance/fakes/resthttp"
)

// Issuer signs the identities of jobs.
const Issuer = "https://token.actions.githubusercontent.com"

// Claims are the claims of a job's OIDC token. GitHub writes the ids as strings.
type Claims struct {
	jwt.Claims
	Repository   string `json:"repository"`
	RepositoryID string `json:"repository_id"`
	OwnerID      string `json:"repository_owner_id"`
	WorkflowRef  string `json:"workflow_ref"`
	WorkflowSHA  string `json:"workflow_sha"`
	Ref          string `json:"ref"`
	Event        string `json:"event_name"`
}

// getSigningKey is shared by all fakes in a process, because it is slow to generate.
var getSigningKey = sync.OnceValues(func() (*rsa.PrivateKey, error) { return rsa.GenerateKey(rand.Reader, 2048) })

func (a *API) serveIdentity(w http.ResponseWriter, r *http.Request) {
	a.mu.Lock()
	claims, ok := a.claimsByToken[resthttp.GetBearerToken(r)]
	a.mu.Unlock()
	if !ok {
		resthttp.WriteError(w, http.StatusUnauthorized, "no running job has that token")
		return
	}
	claims.Issuer, claims.Audience = Issuer, jwt.Audience{r.URL.Query().Get("audience")}
	claims.Expiry = jwt.NewNumericDate(time.Now().Add(5 * time.Minute))
	if token, err := signClaims(claims); err != nil {
		resthttp.WriteError(w, http.StatusInternalServerError, "%v", err)
	} else {
		resthttp.WriteJSON(w, http.StatusOK, map[string]string{"value": token})
	}
}

func signClaims(claims Claims) (string, error) {
	key, err := getSigningKey()
	if err != nil {
		return "", err
	}
	signer, err := jose.NewSigner(jose.SigningKey{Algorithm: jose.RS256, Key: key}, nil)
	if err != nil {
		return "", err
	}
	return jwt.Signed(signer).Claims(claims).Serialize()
}

// VerifyToken returns the claims of a current token that the issuer signed for an audience.
func VerifyToken(token, audience string) (claims Claims, err error) {
	key, err := getSigningKey()
	if err != nil {
		return claims, err
	}
	parsed, err := jwt.ParseSigned(token, []jose.SignatureAlgorithm{jose.RS256})
	if err == nil {
		err = parsed.Claims(&key.PublicKey, &claims)
	}
	if err == nil {
		err = claims.Validate(jwt.Expected{Issuer: Issuer, AnyAudience: jwt.Audience{audience}})
	}
	return claims, err
}
