package control

import "time"

// listOf returns a list that every JSON encoder writes as an array, even when it is empty.
func listOf[T any](items []T) []T { return append([]T{}, items...) }

// ifAfter returns t if it is after limit, and otherwise nil, which is JSON's null.
func ifAfter(t, limit time.Time) *time.Time {
	if t.After(limit) {
		return &t
	}
	return nil
}

// ifSet returns t, or nil for the zero time.
func ifSet(t time.Time) *time.Time { return ifAfter(t, time.Time{}) }
