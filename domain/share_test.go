package domain

import (
	"testing"

	"pgregory.net/rapid"
)

func TestShareIsWhereWithinShareEnds(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		amount := rapid.Int64Range(0, 50)
		own, free, accounts := amount.Draw(t, "own"), amount.Draw(t, "free"), rapid.IntRange(1, 3).Draw(t, "accounts")
		others, later := amount.Draw(t, "others"), amount.Draw(t, "later")
		share := Share(own, free, accounts)
		if within := WithinShare(later, later+others, own+others+free, accounts); within != (later < share) {
			t.Fatalf("the share is %d, and with %d WithinShare is %v", share, later, within)
		}
	})
}
