//go:build !linux

package server

import "io/fs"

// Containers run only on Linux. These functions exist so that the package compiles elsewhere.

func clearProcessMarks() {}

func isOwnedByUser(fs.FileInfo) bool { return true }
