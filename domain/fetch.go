package domain

// Fetch is one request that a run made, as its owner is shown it. Each redirect is one more. It has no path, header
// or body, since those may hold credentials.
type Fetch struct {
	Method string `json:"method"`
	Host   string `json:"host"`
	// Status is the answer's. Error says why there was none.
	Status int    `json:"status,omitzero"`
	Error  string `json:"error,omitempty"`
	// Micros is how long the answer's headers took.
	Micros int64 `json:"micros"`
}
