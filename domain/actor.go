package domain

import (
	"cmp"
	"strings"
)

// The actors that are not tokens. Each is a way by which a person asks.
const (
	WebActor   = "web"   // signed in to the pages
	LinkActor  = "link"  // at a one-time link, with no password
	LocalActor = "local" // with a command on the server's machine, which makes them the operator
)

// The prefixes of the ids of accounts and tokens.
const (
	AccountPrefix = "acc_"
	TokenPrefix   = "tok_"
)

// ErrBadToken refuses a token that does not work.
var ErrBadToken = Errorf(CodeUnauthorized, "the token is missing, wrong or revoked: make one with `hookwell token create`")

// Person is who stands behind an event's actor. The names are in the event, so they outlast the account and the token.
type Person struct {
	Account string `json:"account"`
	Name    string `json:"name"`
	// Token is the name of the token that they used, if it has one.
	Token string `json:"token,omitempty"`
}

// Identify returns the actor and the person that an account's event records of whoever asked for it. The asker is a
// token's id, LocalActor, LinkActor, or the id of an account that is signed in to the pages. The person is nil if the
// catalog has no such asker.
func (c *Catalog) Identify(account, asker string) (actor string, by *Person) {
	var person *Account
	var tokenName string
	switch token := c.Tokens.ByID(asker); {
	case token != nil:
		person, tokenName = c.Accounts.ByID(token.Account), token.Name
	case asker == LocalActor:
		if person = c.Accounts.ByID(account); person == nil || !person.Operator {
			person = c.Operator()
		}
	case asker == LinkActor:
		person = c.Accounts.ByID(account)
	case strings.HasPrefix(asker, AccountPrefix):
		person, asker = c.Accounts.ByID(asker), WebActor
	}
	if person == nil {
		return asker, nil
	}
	return asker, &Person{person.ID, person.Name, tokenName}
}

// Operator returns the operator's account, or nil before there is one.
func (c *Catalog) Operator() *Account {
	if found := c.Accounts.Where("", func(a *Account) bool { return a.Operator }); len(found) > 0 {
		return found[0]
	}
	return nil
}

// CheckActor refuses an asker whose token or account has ended since their request began. The writer calls it, so that
// no act follows the revocation in the log.
func (c *Catalog) CheckActor(asker string) error {
	revoked := strings.HasPrefix(asker, TokenPrefix) && c.Tokens.ByID(asker) == nil
	removed := strings.HasPrefix(asker, AccountPrefix) && c.Accounts.ByID(asker) == nil
	if revoked || removed {
		return ErrBadToken
	}
	return nil
}

// InLogOf reports whether an account's log has the event: it is the account's own, or its owner did it to another.
func (e *Event) InLogOf(account string) bool {
	return e.Account == account || e.By != nil && e.By.Account == account
}

// DescribeActor says in plain words who asked for an event. by is nil where the log does not say.
func DescribeActor(actor string, by *Person) string {
	if actor == "" {
		return "the server"
	}
	how := map[string]string{WebActor: "in the pages", LinkActor: "at a set-up link", LocalActor: "on the command line"}[actor]
	if by == nil {
		by = &Person{Name: "someone"}
	}
	if how == "" {
		how = "with the token " + cmp.Or(by.Token, actor)
	}
	return by.Name + ", " + how
}
