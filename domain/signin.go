package domain

import "time"

// SignedIn opens a session in the pages: with the password or, if the actor is LinkActor, at a one-time link.
type SignedIn struct {
	fact
	Address string `json:"address,omitempty"`
}

// SignedOut records that a person ended their session. One that expires leaves no event.
type SignedOut struct{ fact }

// SignInsFailed counts the sign-ins that have failed since the account's last such event.
type SignInsFailed struct {
	fact
	// Count includes those that were Throttled, whose password was not looked at.
	Count     int       `json:"count"`
	Throttled int       `json:"throttled,omitzero"`
	Since     time.Time `json:"since"`
	// Addresses are the first few that they came from.
	Addresses []string `json:"addresses,omitempty"`
	// NoSuchUser says that they named no account, so the event is the operator's. The names are left out, since
	// people type passwords there.
	NoSuchUser bool `json:"no_such_user,omitzero"`
}

// SetupLinkIssued records a one-time link, which replaces any that the account had. Whoever has it can take the account.
type SetupLinkIssued struct {
	fact
	// Name is the account's.
	Name    string    `json:"name"`
	Expires time.Time `json:"expires"`
	// SignIn says that the link opens a session, and sets no password.
	SignIn bool `json:"sign_in,omitzero"`
}
