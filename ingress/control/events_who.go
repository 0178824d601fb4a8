package control

import (
	"slices"
	"strings"

	"github.com/hookwell/hookwell/domain"
)

// isBy reports whether an event's actor is the one that the filter names: by the event's own word for it, or by the name
// of the person or the token.
func (s *eventSearch) isBy(e *domain.Event) bool {
	names := []string{e.Actor}
	if by := s.personOf(e); by != nil {
		names = append(names, by.Name, "@"+by.Name, by.Token)
	}
	return slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, s.filter.Actor) })
}

// personOf returns who stands behind an event's actor, or nil. An event of format 1 does not say, but that which
// created its token does.
func (s *eventSearch) personOf(e *domain.Event) *domain.Person {
	if e.By != nil || !strings.HasPrefix(e.Actor, domain.TokenPrefix) {
		return e.By
	}
	person, searched := s.tokenHolders[e.Actor]
	if !searched {
		person = s.findTokenHolder(e)
		s.tokenHolders[e.Actor] = person
	}
	return person
}

func (s *eventSearch) findTokenHolder(e *domain.Event) (person *domain.Person) {
	var accounts []*domain.Account
	s.config.Projections.Catalog.Read(func(catalog *domain.Catalog) {
		_, person = catalog.Identify(e.Account, e.Actor)
		accounts = []*domain.Account{catalog.Accounts.ByID(e.Account), catalog.Operator()}
	})
	for _, account := range accounts {
		if account == nil || person != nil {
			continue
		}
		// After a failure to read, the token is shown by its id.
		_ = s.actionsBack(account.ID, e.Position, func(earlier *domain.Event) bool {
			if created, is := earlier.Data.(*domain.TokenCreated); is && created.Token == e.Actor {
				person = &domain.Person{Account: account.ID, Name: account.Name, Token: created.Name}
			}
			return person == nil
		})
	}
	return person
}
