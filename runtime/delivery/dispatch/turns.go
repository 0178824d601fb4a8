package dispatch

import "slices"

// turns goes round its items.
type turns[T comparable] struct {
	all []T
	at  int
}

func (t *turns[T]) next() T {
	if t.at >= len(t.all) {
		t.at = 0
	}
	t.at++
	return t.all[t.at-1]
}

func (t *turns[T]) remove(item T) {
	i := slices.Index(t.all, item)
	t.all = slices.Delete(t.all, i, i+1)
	if i < t.at {
		t.at--
	}
}
