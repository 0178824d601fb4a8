package domain

import (
	"strings"
	"testing"
)

func TestFailuresShareACauseWhateverTheirParticulars(t *testing.T) {
	const here, there = "\n    at charge (src/hook.ts:12:9)", "\n    at refund (src/hook.ts:40:3)"
	groups := [][]string{
		{"Error: no customer cus_Abc" + here, "Error: no customer cus_9x" + here},
		{"Error: no customer cus_Abc" + there},
		{`Error: unknown user "ann"` + here, `Error: unknown user 'bob'` + here, "Error: unknown user c@example.com" + here},
		{"Error: order 404 can't ship, it's late", "Error: order 500 can't ship, it's late"},
		{"Error: the shop answered 404 for /orders/1", "Error: the shop answered 404 for /orders/22"},
		{"Error: the shop answered 500 for /orders/1"},
		{"panicked at src/lib.rs:9:5:\nno order 1", "panicked at src/lib.rs:9:5:\nno order 2"},
		{"panicked at src/lib.rs:9:5:\nno buyer"},
		{"panicked at src/lib.rs:20:5:\nno buyer"},
		{"the guest exited with code 2"},
		{"the guest exited with code 3"},
	}
	groupOf := map[string]int{}
	for i, details := range groups {
		for _, detail := range details {
			if CauseOf(detail) != CauseOf(details[0]) {
				t.Errorf("%q and %q have the causes %q and %q", details[0], detail, CauseOf(details[0]), CauseOf(detail))
			}
		}
		if other, taken := groupOf[CauseOf(details[0])]; taken {
			t.Errorf("%q and %q have one cause", groups[other][0], details[0])
		}
		groupOf[CauseOf(details[0])] = i
	}
}

func TestThrownAtPrefersThePackagesOwnCode(t *testing.T) {
	for detail, want := range map[string]string{
		"Error: x\n    at send (node_modules/a/index.js:1:2)\n    at async hook (src/hook.ts:3:4)": "src/hook.ts:3:4",
		"Error: x\n    at node_modules/a/index.js:1:2":                                             "node_modules/a/index.js:1:2",
		"Error: meet at 12:30:00": "",
	} {
		if got := ThrownAt(detail); got != want {
			t.Errorf("%q was thrown at %q, want %q", detail, got, want)
		}
	}
}

func TestAHeadlineIsShortAndWhole(t *testing.T) {
	if got := Headline("x" + strings.Repeat("é", 5000) + "\nmore"); got != "x"+strings.Repeat("é", 149)+"…" {
		t.Errorf("the headline is %q", got)
	}
}
