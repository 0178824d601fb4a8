package dispatch

import "testing"

func TestRemovingAnItemSkipsNobodysTurn(t *testing.T) {
	round := turns[rune]{all: []rune("abcd")}
	order := []rune{round.next(), round.next()}
	round.remove('a')
	order = append(order, round.next())
	round.remove('d')
	if order = append(order, round.next(), round.next()); string(order) != "abcbc" {
		t.Fatal(string(order))
	}
}
