package eventstore

import "github.com/hookwell/hookwell/domain"

// Identifier is domain.Catalog.Identify, on the catalog as it is at the end of the log.
type Identifier func(account, asker string) (actor string, by *domain.Person)

// Identify has the writer ask identify who stands behind the asker of each event.
func (s *Store) Identify(identify Identifier) error {
	return s.Submit(func(*Tx) error {
		s.identify = identify
		return nil
	})
}

// newEvent returns the batch's next event, with its Line.
func (tx *Tx) newEvent(account, asker string, data domain.EventData) (*domain.Event, error) {
	e := &domain.Event{Position: tx.position + 1, Time: tx.now, Account: account, Actor: asker, Data: data}
	if asker != "" && tx.store.identify != nil {
		e.Actor, e.By = tx.store.identify(account, asker)
	}
	tx.stampEpoch(e)
	return e, e.Encode()
}
