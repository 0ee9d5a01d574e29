// Find-node prints the path of a Node.js 24 for the tests, downloading the pinned release if PATH has none.
package main

import (
	"context"
	"fmt"
	"os"

	"github.com/gha-project/gha/shared/client/nodejs"
)

func main() {
	// The tests require version 24, so the fallback to a newer one is an error.
	path, err := nodejs.NewFinder(nodejs.Options{Warn: exitWithError}).Find(context.Background(), "node24")
	if err != nil {
		exitWithError(err.Error())
	}
	fmt.Println(path)
}

func exitWithError(message string) {
	fmt.Fprintln(os.Stderr, "find-node:", message)
	os.Exit(1)
}
