package sandbox

import "github.com/hookwell/hookwell/runtime/executor/protocol"

// The sandbox's own frames: the server asks whether the child is alive, and the child answers.
const (
	kindPing = protocol.KindTransport + iota
	kindPong
)

// The child's descriptors, after standard input, output and error.
const (
	fdFromServer = 3 + iota
	fdToServer
)

// childFlag marks a child, and is followed by its settings. A program that does not call RunIfChild refuses
// it as an unknown flag, and so cannot start children without end.
const childFlag = "--sandbox-child"

// settings are all that a child is told. Its arguments are public, so they hold nothing secret.
type settings struct {
	CacheDir     string
	WriteCache   bool
	MemoryBudget int
	// CheckBytes makes it a child that checks one program, and is its memory cap.
	CheckBytes uint64
}

// exitOverCap is the exit code of a child that passed its memory cap.
const exitOverCap = 42
