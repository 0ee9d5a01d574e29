package tempdir

import (
	"os"
	"testing"
	"time"
)

func TestRemoveIfStale_UsesAgeOnRemoteFileSystem(t *testing.T) {
	for _, c := range []struct {
		age            time.Duration
		held, expected bool
	}{
		{time.Hour, false, true},
		{2 * staleAge, true, true},
		{2 * staleAge, false, false},
	} {
		d, err := New(t.TempDir())
		if err != nil {
			t.Fatal(err)
		}
		if err := os.Chtimes(d.Path, time.Time{}, time.Now().Add(-c.age)); err != nil {
			t.Fatal(err)
		}
		if !c.held {
			d.Release()
		}
		removeIfStale(d.Path, true)
		if _, err := os.Lstat(d.Path); (err == nil) != c.expected {
			t.Errorf("%v old, held %t: stays %t, expected %t", c.age, c.held, err == nil, c.expected)
		}
		d.Release()
	}
}
