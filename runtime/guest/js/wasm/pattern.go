package wasm

import (
	"bytes"
	"slices"
)

// A Pattern is a run of code in which some bytes, such as the numbers of locals, may be anything.
type Pattern []int

// AnyByte matches every byte. A pattern does not begin with it.
const AnyByte = -1

// Then returns the pattern with more code at its end.
func (p Pattern) Then(code ...byte) Pattern {
	for _, b := range code {
		p = append(p, int(b))
	}
	return p
}

func (p Pattern) startsAt(code []byte) bool {
	return len(code) >= len(p) && slices.EqualFunc(p, code[:len(p)], func(want int, have byte) bool {
		return want == AnyByte || want == int(have)
	})
}

// Replace puts what rewrite returns in the place of the pattern, and reports whether the bodies had it exactly once.
func (p Pattern) Replace(bodies [][]byte, rewrite func(found []byte) []byte) bool {
	matches := 0
	for i, body := range bodies {
		for at := range body {
			if int(body[at]) == p[0] && p.startsAt(body[at:]) {
				matches++
				found := bytes.Clone(body[at : at+len(p)])
				bodies[i] = slices.Concat(body[:at], rewrite(found), body[at+len(p):])
			}
		}
	}
	return matches == 1
}
