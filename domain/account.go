package domain

import (
	"regexp"
	"time"
)

// Account is a user: the @name in a URL, and the owner of packages, secrets and tokens.
type Account struct {
	ID   string `json:"id"`
	Name string `json:"name"`
	// Operator marks the first account, which manages the others and the server.
	Operator      bool      `json:"operator,omitzero"`
	CreatedAt     time.Time `json:"created_at"`
	PasswordSetAt time.Time `json:"password_set_at,omitzero"`
}

var accountName = regexp.MustCompile(`^[a-z0-9]+(-[a-z0-9]+)*$`)

// CheckAccountName refuses a name that cannot stand in a URL.
func CheckAccountName(name string) error {
	if len(name) > 39 || !accountName.MatchString(name) {
		return Invalid("%.50q is not a user name: use up to 39 lower-case letters and digits, in groups joined by -", name)
	}
	return nil
}

// TokenKind says what a token may do.
type TokenKind string

// The kinds of token.
const (
	OwnerToken   TokenKind = "owner"   // all that the account may do
	AgentToken   TokenKind = "agent"   // never sees a URL, approves a secret or allows a host
	WorkerToken  TokenKind = "worker"  // only takes runs
	AuditorToken TokenKind = "auditor" // only reads the log
	ListenToken  TokenKind = "listen"  // only listens to one webhook
)

// TokenScope is the one webhook that a ListenToken is for. Package is an id.
type TokenScope struct {
	Package string `json:"package,omitempty"`
	Webhook string `json:"webhook,omitempty"`
}

// Token is a credential for the API. Only its keyed digest is stored.
type Token struct {
	ID        string    `json:"id"`
	Account   string    `json:"account"`
	Name      string    `json:"name"`
	Kind      TokenKind `json:"kind"`
	Digest    string    `json:"digest"`
	CreatedAt time.Time `json:"created_at"`
	TokenScope
}

// AccountCreated starts the account that the event names.
type AccountCreated struct {
	fact
	Name     string `json:"name"`
	Operator bool   `json:"operator,omitzero"`
}

// AccountRemoved ends an account. Events before it have removed all that the account had.
type AccountRemoved struct {
	fact
	Name string `json:"name"`
}

// PasswordSet records a new password, whose hash is in the vault.
type PasswordSet struct{ fact }

// TokenCreated issues a token.
type TokenCreated struct {
	fact
	Token  string    `json:"token"`
	Name   string    `json:"name,omitempty"`
	Kind   TokenKind `json:"kind"`
	Digest string    `json:"digest"`
	TokenScope
}

// TokenRevoked ends a token.
type TokenRevoked struct {
	fact
	Token string `json:"token"`
}
