package broker

import (
	"errors"
	"io"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
)

func TestReadCache_SharesOnlySufficientlyRecentReads(t *testing.T) {
	const ms = time.Millisecond
	type call struct{ startTime, maxAge time.Duration }
	for name, test := range map[string]struct {
		calls      []call
		failedRead int   // the number of the read that fails, from 1
		expected   []int // the number of the read that each call gets; 0 is the error
	}{
		"within maxAge":              {[]call{{0, time.Minute}, {50 * ms, time.Minute}, {59 * time.Second, time.Minute}}, 0, []int{1, 1, 1}},
		"after maxAge":               {[]call{{0, time.Minute}, {61 * time.Second, time.Minute}}, 0, []int{1, 2}},
		"read in progress is stale":  {[]call{{0, 0}, {50 * ms, 0}, {60 * ms, 0}, {900 * ms, 0}}, 0, []int{1, 2, 2, 2}},
		"error goes only to waiters": {[]call{{0, time.Minute}, {50 * ms, time.Minute}, {200 * ms, time.Minute}}, 1, []int{0, 0, 2}},
		"error keeps earlier value":  {[]call{{0, time.Minute}, {5 * time.Second, 0}, {9 * time.Second, time.Minute}}, 2, []int{1, 0, 1}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				cache, readCount := newReadCache[string, int](), 0
				read := func() (int, error) {
					readCount++
					time.Sleep(100 * ms)
					if readCount == test.failedRead {
						return 0, io.EOF
					}
					return readCount, nil
				}
				actual := make([]int, len(test.calls))
				var group sync.WaitGroup
				for index, call := range test.calls {
					group.Go(func() {
						time.Sleep(call.startTime)
						value, err := cache.getOrRead(t.Context(), "key", call.maxAge, read)
						if errors.Is(err, io.EOF) != (value == 0) {
							t.Errorf("call %d returned %d with error %v", index, value, err)
						}
						actual[index] = value
					})
				}
				group.Wait()
				if diff := cmp.Diff(test.expected, actual); diff != "" {
					t.Errorf("(-expected +actual):\n%s", diff)
				}
			})
		})
	}
}
