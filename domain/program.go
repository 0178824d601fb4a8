package domain

import (
	"crypto/sha256"
	"encoding/hex"
)

// JavaScript is the Runtime of a script.
const JavaScript = "javascript"

// Program is a built export. Module and Script are hex SHA-256 names in the module store.
type Program struct {
	// Runtime names what runs Script. The server chooses the engine when it loads the program.
	Runtime string `json:"runtime,omitempty"`
	// Module is the WebAssembly module as it was built, before metering. Beside a Script it is a JavaScript engine:
	// an executor runs the script on that one, and the log has it only in format 1.
	Module string `json:"module,omitempty"`
	// Script is a JavaScript bundle.
	Script string `json:"script,omitempty"`
}

// Portable returns the program as it is stored, without the engine that it was built beside.
func (p Program) Portable() Program {
	if p.Script == "" {
		return Program{Module: p.Module}
	}
	return Program{Runtime: JavaScript, Script: p.Script}
}

// On returns the program as an executor runs it, if engine is the hash of the JavaScript engine.
func (p Program) On(engine string) Program {
	if p.Script == "" {
		return p
	}
	return Program{Module: engine, Script: p.Script}
}

// ModuleHash returns the name of a module or script.
func ModuleHash(content []byte) string {
	sum := sha256.Sum256(content)
	return hex.EncodeToString(sum[:])
}
