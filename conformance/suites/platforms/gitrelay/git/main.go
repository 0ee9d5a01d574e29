// Git is the client of package gitrelay. The test sets its variables with the linker, because gha filters Git's environment.
package main

import (
	"log"
	"os"

	"github.com/gha-project/gha/conformance/suites/platforms/gitrelay"
)

var address, token string

func main() {
	status, err := gitrelay.RunClient(address, token)
	if err != nil {
		log.Fatal(err)
	}
	os.Exit(status)
}
