package kv

import (
	"bytes"
	"context"
	"errors"
	"iter"
)

// Join visits every key that a table has in either of two stores, in order, with its value in each. The value is
// nil where a store lacks the row, and never otherwise.
func Join(ctx context.Context, left, right Rows, table Table, visit func(key Key, left, right []byte)) error {
	var rightErr error
	next, stop := iter.Pull2(func(yield func(Key, []byte) bool) {
		rightErr = right.Scan(table.Key(), table.Key().End(), yield)
	})
	defer stop()
	rightKey, rightValue, more := next()
	err := left.Scan(table.Key(), table.Key().End(), func(key Key, value []byte) bool {
		for ; more && bytes.Compare(rightKey, key) < 0; rightKey, rightValue, more = next() {
			visit(rightKey, nil, present(rightValue))
		}
		if more && bytes.Equal(rightKey, key) {
			visit(key, present(value), present(rightValue))
			rightKey, rightValue, more = next()
		} else {
			visit(key, present(value), nil)
		}
		return ctx.Err() == nil
	})
	for ; more && err == nil && ctx.Err() == nil; rightKey, rightValue, more = next() {
		visit(rightKey, nil, present(rightValue))
	}
	return errors.Join(err, rightErr, ctx.Err())
}

func present(value []byte) []byte {
	if value == nil {
		return []byte{}
	}
	return value
}
