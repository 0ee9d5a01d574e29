// Certutil stands in for `certutil -hashfile FILE SHA256`, which Wine's own lacks, and prints what that of Windows 10 does.
package main

import (
	"crypto/sha256"
	"fmt"
	"log"
	"os"
)

func main() {
	if len(os.Args) != 4 || os.Args[1] != "-hashfile" || os.Args[3] != "SHA256" {
		log.Fatal("usage: certutil -hashfile FILE SHA256")
	}
	data, err := os.ReadFile(os.Args[2])
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("SHA256 hash of %s:\r\n%x\r\nCertUtil: -hashfile command completed successfully.\r\n", os.Args[2], sha256.Sum256(data))
}
