package runner

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/gha-project/gha/shared/execution/checkout"
	"github.com/gha-project/gha/shared/execution/joblog"
	"github.com/gha-project/gha/shared/lang/expr"
)

const (
	// minTokenTTL is the remaining lifetime below which GITHUB_TOKEN is renewed before a step. GitHub tokens last 60 minutes.
	minTokenTTL = 30 * time.Minute
	// renewalRetryDelay follows a failed renewal, so that an unavailable issuer does not delay every step.
	renewalRetryDelay = time.Minute

	revokeTimeout = 10 * time.Second
	// revokeTimeoutAfterKill leaves time to publish the result of a job that was killed.
	revokeTimeoutAfterKill = 1500 * time.Millisecond
)

// A tokenLease acquires, renews and revokes a job's GITHUB_TOKEN. A replaced token
// is revoked only when the job ends, because a background step may still use it.
type tokenLease struct {
	provider TokenProvider
	masker   secretMasker
	log      *joblog.Log
	lifetime *jobLifetime
	// refusesUnscoped is set for a fork's job, because a personal token cannot be limited to `contents: read`.
	refusesUnscoped bool

	mu              sync.Mutex
	request         TokenRequest
	issued          []Token // every token to revoke
	current         Token
	lastFailureTime time.Time

	replacer atomic.Pointer[strings.Replacer] // replaces each earlier token with current; nil before the first renewal
}

func newTokenLease(provider TokenProvider, masker secretMasker, log *joblog.Log, lifetime *jobLifetime) *tokenLease {
	return &tokenLease{provider: provider, masker: masker, log: log, lifetime: lifetime}
}

// acquireFirstToken is called at most once, before any step. Renewals repeat request.
func (l *tokenLease) acquireFirstToken(request TokenRequest) (Token, error) {
	l.request = request
	err := l.acquireToken()
	return l.current, err
}

// acquireToken replaces l.current. A token that cannot be masked is never used, but is still revoked.
func (l *tokenLease) acquireToken() error {
	token, err := l.provider.IssueToken(l.lifetime.jobCtx, l.request)
	if err != nil {
		return err
	}
	l.issued = append(l.issued, token)
	if err := l.masker.maskSecret(l.lifetime.jobCtx, token.Token); err != nil {
		return err
	}
	if token.Unscoped && l.refusesUnscoped {
		return fmt.Errorf("%w: a personal token is not given to a pull request from a fork, unless policy.fork-credentials is true", ErrNoToken)
	}
	if l.current.Token != "" && token.Unscoped && !l.current.Unscoped {
		return errors.New("the issuer returned a personal token in place of a scoped one")
	}
	l.current = token
	return nil
}

// renewIfExpiring also updates the credentials that checkouts persisted in checkoutDir. A
// failure is only a warning, because the token may last long enough or not be needed again.
func (l *tokenLease) renewIfExpiring(checkoutDir string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	previous := l.current
	if previous.Expires.IsZero() || time.Until(previous.Expires) > minTokenTTL ||
		time.Since(l.lastFailureTime) < renewalRetryDelay || l.lifetime.isCancelled() {
		return
	}
	runInternalStep(l.log, "Renew GITHUB_TOKEN", func(log *joblog.Step) error {
		if err := l.acquireToken(); err != nil {
			l.lastFailureTime = time.Now()
			log.Warning(fmt.Sprintf("GITHUB_TOKEN expires at %s, and could not be renewed: %v", previous.Expires.UTC().Format(time.RFC3339), err))
			return nil
		}
		var replacements []string
		for _, token := range l.issued {
			replacements = append(replacements, token.Token, l.current.Token)
		}
		l.replacer.Store(strings.NewReplacer(replacements...))
		if err := checkout.RenewToken(checkoutDir, previous.Token, l.current.Token, l.masker.local.Add); err != nil {
			log.Warning(fmt.Sprintf("a checkout keeps the old token: %v", err))
		}
		return nil
	})
}

func (l *tokenLease) hasRenewed() bool { return l.replacer.Load() != nil }

// replaceInText replaces each earlier token in text with the current one.
func (l *tokenLease) replaceInText(text string) string {
	if replacer := l.replacer.Load(); replacer != nil {
		return replacer.Replace(text)
	}
	return text
}

// replaceInObject applies replaceInText to the strings of object. It does not modify object, which steps share.
func (l *tokenLease) replaceInObject(object *expr.Object) *expr.Object {
	if object == nil || !l.hasRenewed() {
		return object
	}
	updated := object.Clone()
	for key, value := range object.All() {
		if text, ok := value.(expr.String); ok {
			updated.SetString(key, l.replaceInText(string(text)))
		}
	}
	return updated
}

// revokeTokens reports a failure as a warning, because the job's steps have ended and the tokens expire anyway.
func (l *tokenLease) revokeTokens() {
	if len(l.issued) == 0 {
		return
	}
	killCtx := l.lifetime.killCtx
	ctx, cancel := context.WithTimeout(context.WithoutCancel(killCtx), revokeTimeout)
	defer cancel()
	stop := context.AfterFunc(killCtx, func() { time.AfterFunc(revokeTimeoutAfterKill, cancel) })
	defer stop()
	var group errgroup.Group
	for _, token := range l.issued {
		if token.Revoke != nil && (token.Expires.IsZero() || time.Now().Before(token.Expires)) {
			group.Go(func() error { return token.Revoke(ctx) })
		}
	}
	if err := group.Wait(); err != nil {
		runInternalStep(l.log, "Revoke GITHUB_TOKEN", func(log *joblog.Step) error {
			log.Warning(fmt.Sprintf("GITHUB_TOKEN was not revoked, and lasts until it expires: %v", err))
			return nil
		})
	}
}
