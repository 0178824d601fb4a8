package domain

import (
	"crypto/sha256"
	"encoding/hex"
)

// Program is a built export. Both parts are hex SHA-256 names in the module store.
type Program struct {
	// Module is the WebAssembly module as it was built, before metering.
	Module string `json:"module"`
	// Script is the JavaScript bundle, set when Module is the JavaScript engine.
	Script string `json:"script,omitempty"`
}

// ModuleHash returns the name of a module or script.
func ModuleHash(content []byte) string {
	sum := sha256.Sum256(content)
	return hex.EncodeToString(sum[:])
}
