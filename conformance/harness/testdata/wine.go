package main

import _ "unsafe"

// Wine 8.0 lacks POSIX delete semantics, and does not return the error that an old
// Windows would, so os.RemoveAll fails. This makes Go use its fallback.
//
//go:linkname deleteatFallback internal/syscall/windows.TestDeleteatFallback
var deleteatFallback bool

func init() { deleteatFallback = true }
