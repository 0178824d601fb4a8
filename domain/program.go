package domain

// Program is a built export. Both parts are hex SHA-256 names in the module store.
type Program struct {
	// Module is the WebAssembly module as it was built, before metering.
	Module string `json:"module"`
	// Script is the JavaScript bundle, set when Module is the JavaScript engine.
	Script string `json:"script,omitempty"`
}
