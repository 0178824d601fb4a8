// Package domain holds Hookwell's events and rules. It does no I/O, and time is always passed in.
package domain
