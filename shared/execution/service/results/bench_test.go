package results_test

import (
	"testing"

	"github.com/gha-project/gha/shared/execution/service/results"
)

func BenchmarkOpenAndClose(b *testing.B) {
	for b.Loop() {
		service, err := results.Start(results.Options{})
		if err != nil {
			b.Fatal(err)
		}
		service.Env()
		service.Close()
	}
}
