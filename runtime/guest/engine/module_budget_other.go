//go:build !linux

package engine

func machineMemory() int { return 0 }

func useLargePages([]byte) {}
