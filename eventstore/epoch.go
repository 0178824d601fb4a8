package eventstore

import (
	"crypto/rand"
	"strings"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/eventstore/kv"
)

// epochLetters is the length of an epoch's name, which has 5 random bits a letter.
const epochLetters = 8

var epochKey = kv.WriterTable.Key().Text("epoch")

func readEpochs(rows kv.Rows) (epochs domain.Epochs, err error) {
	err = rows.Scan(epochKey, epochKey.End(), func(key kv.Key, name []byte) bool {
		epochs = append(epochs, domain.Epoch{From: key.LastNumber(), Name: string(name)})
		return true
	})
	return epochs, err
}

// Epochs returns the log's epochs.
func (l *Log) Epochs() domain.Epochs { return *l.epochs.Load() }

// DeliveryID names the delivery whose first event is at a position.
func (l *Log) DeliveryID(position uint64) string { return l.Epochs().DeliveryID(position) }

// DeliveryID is the Log's.
func (tx *Tx) DeliveryID(position uint64) string { return tx.store.Log.DeliveryID(position) }

// stampEpoch gives an event that is being appended its epoch, which it may begin.
func (tx *Tx) stampEpoch(e *domain.Event) {
	log := tx.store.Log
	if !domain.BeginsEpoch(e.Data) {
		e.Epoch = log.Epochs().At(e.Position)
		return
	}
	e.Epoch = strings.ToLower(rand.Text()[:epochLetters])
	tx.Rows().Set(epochKey.Number(e.Position), []byte(e.Epoch))
	log.epochs.Store(new(log.Epochs().After(e)))
}

// operator returns the id of the account that has the server's own events.
func (s *Store) operator() string {
	if first, err := s.Log.Event(1); err == nil {
		return first.Account // The first event creates that account.
	}
	return ""
}
