//go:build !linux

package sandbox

// probe has nothing to try: only on Linux is the child confined.
func probe(string) []string { return nil }
