// Package audit lets someone who trusts neither the operator nor the server check the log: it writes and
// verifies exports and receipts, and replays a log against the rules. docs/formats.md has the formats.
package audit
