package broker

import (
	"cmp"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/time/rate"
)

const (
	// defaultRequestsPerJob allows for a checkout, which makes one request for each private submodule.
	defaultRequestsPerJob = 120
	maxRateLimitedJobs    = 1 << 14
)

// rateLimiters prevent one job from exhausting the GitHub and Buildkite quotas that all jobs share.
type rateLimiters struct {
	byJobID *lru.Cache[string, *rate.Limiter]
}

func newRateLimiters() rateLimiters {
	return rateLimiters{newLRUCache[string, *rate.Limiter](maxRateLimitedJobs)}
}

// allowRequest counts one request. The burst size is the hourly limit of pipeline.
func (r rateLimiters) allowRequest(jobID string, pipeline *Pipeline) error {
	limit := cmp.Or(int(pipeline.RequestsPerJob), defaultRequestsPerJob)
	limiter := getOrAdd(r.byJobID, jobID, rate.NewLimiter(rate.Every(time.Hour/time.Duration(limit)), limit))
	if !limiter.Allow() {
		return newDeniedError(reasonRate, "the job exceeded the requests-per-job limit of %d requests an hour", limit)
	}
	return nil
}
