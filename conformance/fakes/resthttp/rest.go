// Package resthttp contains the helpers that the fakes of GitHub's and Buildkite's REST APIs share.
package resthttp

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"
)

// WriteJSON writes a JSON body.
func WriteJSON(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // the client may have disconnected
}

// WriteError writes an error as both services do.
func WriteError(w http.ResponseWriter, status int, format string, args ...any) {
	WriteJSON(w, status, map[string]string{"message": fmt.Sprintf(format, args...)})
}

// WriteFileContents writes a file as GitHub's contents API does.
func WriteFileContents(w http.ResponseWriter, content []byte) {
	WriteJSON(w, http.StatusOK, map[string]any{"type": "file", "encoding": "base64", "content": content})
}

// GetBearerToken returns a request's token.
func GetBearerToken(r *http.Request) string {
	_, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	return token
}

// Paginate returns the items of the requested page, and links to the next page if there is one.
func Paginate[T any](w http.ResponseWriter, r *http.Request, items []T) []T {
	query := r.URL.Query()
	pageNumber, _ := strconv.Atoi(query.Get("page"))
	pageSize, _ := strconv.Atoi(query.Get("per_page"))
	pageNumber, pageSize = max(pageNumber, 1), min(cmp.Or(pageSize, 30), 100)
	if pageNumber*pageSize < len(items) {
		query.Set("page", strconv.Itoa(pageNumber+1))
		w.Header().Set("Link", fmt.Sprintf(`<https://%s%s?%s>; rel="next"`, r.Host, r.URL.EscapedPath(), query.Encode()))
	}
	return append([]T{}, items[min((pageNumber-1)*pageSize, len(items)):min(pageNumber*pageSize, len(items))]...)
}

// A Quota limits the number of requests in each time window. Its zero value allows all.
type Quota struct {
	mu                       sync.Mutex
	limit                    int
	window                   time.Duration
	resetTime                time.Time
	usedCount, rejectedCount int
}

// Set starts a new limit.
func (q *Quota) Set(limit int, window time.Duration) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.limit, q.window, q.resetTime = limit, window, time.Time{}
}

// Take counts a request. remaining is negative if the request exceeds the limit.
func (q *Quota) Take() (remaining int, resetTime time.Time) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.limit == 0 {
		return 1000, time.Now().Add(time.Minute)
	}
	if !time.Now().Before(q.resetTime) {
		q.usedCount, q.resetTime = 0, time.Now().Add(q.window)
	}
	if q.usedCount++; q.usedCount > q.limit {
		q.rejectedCount++
	}
	return q.limit - q.usedCount, q.resetTime
}

// RejectedCount returns the number of requests that exceeded the limit.
func (q *Quota) RejectedCount() int {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.rejectedCount
}
