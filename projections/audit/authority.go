package audit

import (
	"errors"
	"time"

	"github.com/hookwell/hookwell/domain"
)

// lateActs is for how long after a token's revocation format 1 could still record what the token had begun.
const lateActs = time.Hour

// harnessActor is how format 1's own tests called the operator, also in its released sample, testdata/golden/format-1.
// It gives a forger nothing, who could as well write "local".
const harnessActor = "test"

// authority is what the rule of that name needs to know beyond the catalog. It grows only with accounts and tokens.
type authority struct {
	// named says that an event has named its person. Format 1 named none, and no server goes back to it.
	named bool
	// signedIn has the accounts that have ever signed in, and links each account's link that can still be used.
	signedIn map[string]bool
	links    map[string]*domain.SetupLinkIssued
	// revoked has the tokens of format 1 that have ended.
	revoked map[string]revokedToken
}

type revokedToken struct {
	*domain.Token
	at time.Time
}

func newAuthority() *authority {
	return &authority{signedIn: map[string]bool{}, links: map[string]*domain.SetupLinkIssued{}, revoked: map[string]revokedToken{}}
}

// checkAuthority sees that an event's actor existed, and could do what it records.
func (c *checker) checkAuthority(e *domain.Event) {
	a := c.authority
	a.named = a.named || e.By != nil
	if !a.named && e.Actor == harnessActor {
		local := *e
		local.Actor = domain.LocalActor
		e = &local
	}
	err := c.catalog.CheckAuthority(e)
	if errors.Is(err, domain.ErrNoSuchActor) && !a.named {
		err = a.checkLateAct(&c.catalog, e)
	}
	if err == nil && a.named && e.Actor != "" {
		err = a.checkEntry(e)
	}
	if err != nil {
		c.violate(RuleAuthority, e.Position, "the %s is by %.200s, %v", e.Type(), domain.DescribeActor(e.Actor, e.By), err)
	}
	a.apply(&c.catalog, e)
}

// checkLateAct judges an event of format 1 as if its token were still there, if it is of an operation that takes a
// while. Format 1 looked at a token only when a request began.
func (a *authority) checkLateAct(catalog *domain.Catalog, e *domain.Event) error {
	token, was := a.revoked[e.Actor]
	switch e.Data.(type) {
	case *domain.PackagePublished, *domain.ApplyStarted, *domain.ApplyFinished, *domain.DeliveryRequeued:
		if was && e.Time.Sub(token.at) < lateActs {
			then := *catalog
			then.Tokens = domain.Table[*domain.Token]{}
			then.Tokens.Put(token.Token)
			return then.CheckAuthority(e)
		}
	}
	return domain.ErrNoSuchActor
}

// checkEntry sees that a person had come in by the way that the event says.
func (a *authority) checkEntry(e *domain.Event) error {
	_, signsIn := e.Data.(*domain.SignedIn)
	link := a.links[e.Account]
	switch {
	case e.By == nil:
		return errors.New("whom it does not name")
	case e.Actor == domain.WebActor && !signsIn && !a.signedIn[e.By.Account]:
		return errors.New("who had never signed in")
	case e.Actor == domain.LinkActor && (link == nil || e.Time.After(link.Expires.Add(requestTime))):
		return errors.New("but the account had no link that worked")
	}
	return nil
}

func (a *authority) apply(catalog *domain.Catalog, e *domain.Event) {
	switch d := e.Data.(type) {
	case *domain.SetupLinkIssued:
		a.links[e.Account] = d
	case *domain.SignedIn:
		a.signedIn[e.Account] = true
		if link := a.links[e.Account]; link != nil && link.SignIn && e.Actor == domain.LinkActor {
			delete(a.links, e.Account)
		}
	case *domain.PasswordSet:
		delete(a.links, e.Account)
	case *domain.AccountRemoved:
		delete(a.links, e.Account)
		delete(a.signedIn, e.Account)
	case *domain.TokenRevoked:
		if token := catalog.Tokens.ByID(d.Token); token != nil && !a.named {
			a.revoked[d.Token] = revokedToken{token, e.Time}
		}
	}
}

// checkEpoch sees that the epoch changes at each event that takes the log back, and at no other.
func (c *checker) checkEpoch(e *domain.Event) {
	before := c.epochs.At(e.Position)
	if !domain.BeginsEpoch(e.Data) {
		if e.Epoch != before {
			c.violate(RuleID, e.Position, "the %s is of the epoch %.20q, and the log was in %q", e.Type(), e.Epoch, before)
		}
		return
	}
	if e.Epoch == "" || c.epochs.Has(e.Epoch) {
		c.violate(RuleID, e.Position, "the %s begins no new epoch, so ids that were lost can be issued again", e.Type())
	}
	c.epochs = c.epochs.After(e)
}

// id names the delivery whose first event is at a position.
func (c *checker) id(position uint64) string { return c.epochs.DeliveryID(position) }
