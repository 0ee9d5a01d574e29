// Package bench measures the built tools, and prints the tables of docs/design/performance.md.
//
// BenchmarkTargets measures them against a baseline and against comparable tools, whose paths
// are in BK and ACTIONLINT. BenchmarkFeatures measures each feature at its usual
// size and at ten times that: to add one, add a row to the table in features_test.go.
// BenchmarkResults moves artifacts and cache entries.
package bench
