//go:build !unix

package cache

// readFingerprint returns "" because the file's metadata has no ctime here. Each hit then verifies the checksum.
func readFingerprint(string) string { return "" }
