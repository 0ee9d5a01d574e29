//go:build !linux

package shim

func dropAmbientKillCapability() {}
