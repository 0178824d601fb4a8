package eventstore

import (
	"bytes"
	"encoding/binary"
	"errors"
	"maps"
	"time"

	"github.com/hookwell/hookwell/eventstore/kv"
)

const (
	// eraseInterval divides the hour, so that a pass falls just after each hour's key has expired.
	eraseInterval = 20 * time.Minute
	// resealRows is how many erasable rows one command reseals.
	resealRows = 1024
)

func (s *Store) eraseRegularly() {
	// The first pass comes soon, or a server that restarts often would never have one.
	for wait := 10 * time.Second; ; {
		select {
		case <-time.After(wait):
		case <-s.stop:
			return
		}
		if err := s.Erase(); err != nil && !errors.Is(err, ErrClosed) {
			s.options.Logger.Error("cannot destroy old keys", "error", err)
		}
		now := s.Now()
		wait = now.Truncate(eraseInterval).Add(eraseInterval).Sub(now)
	}
}

// Erase destroys the keys of every erasable row that has been dropped and every kept row that has been shredded or
// has expired, by the clock and by the store's belief. The store calls it three times an hour.
//
// A key is saved before a row uses it, and destroyed only when no row that is still wanted does,
// so a crash at any point loses nothing.
func (s *Store) Erase() error {
	v := s.Vault
	v.upkeep.Lock()
	defer v.upkeep.Unlock()

	// This comes first, so that the packages' old keys are last written under the generation that this pass destroys.
	// A fault in it must not keep the other keys alive.
	shredErr := s.rekeyShredded()
	return errors.Join(shredErr, s.destroyOldKeys())
}

func (s *Store) destroyOldKeys() error {
	v := s.Vault
	now, ring := s.Now(), v.ring
	if ring.Clock = s.clock.observe(now); ring.Clock.Time.Before(now) {
		now = ring.Clock.Time
	}
	ring.Generation++
	ring.Erasable = maps.Clone(ring.Erasable)
	ring.Erasable[ring.Generation] = newKey()
	if err := v.replace(ring); err != nil {
		return err
	}
	if err := s.reseal(ring.Generation); err != nil {
		return err
	}

	hour, key := v.hours.key(hourOf(now))
	if hour != ring.Hour {
		if err := s.expireKept(hourOf(now)); err != nil {
			return err
		}
	}
	ring.Erasable = map[uint32][]byte{ring.Generation: ring.Erasable[ring.Generation]}
	ring.Hour, ring.HourKey = hour, key[:]
	return v.replace(ring)
}

func (v *Vault) replace(ring keyRing) error {
	if err := ring.save(v.options, v.master); err != nil {
		return err
	}
	v.use(ring)
	return nil
}

// reseal moves every erasable row to the key of that generation.
func (s *Store) reseal(generation uint32) error {
	for from := kv.ErasableTable.Key(); from != nil; {
		select {
		case <-s.stop:
			return ErrClosed
		default:
		}
		var failure error
		err := s.Submit(func(tx *Tx) error {
			// The scan must see what earlier commands of this batch wrote and dropped, or it would bring a row back.
			tx.Commit()
			from, failure = s.resealFrom(tx, from, generation)
			return nil
		})
		if err = errors.Join(err, failure); err != nil {
			return err
		}
	}
	return nil
}

func (s *Store) resealFrom(tx *Tx, from kv.Key, generation uint32) (next kv.Key, failure error) {
	rows := 0
	err := s.Rows.Scan(from, kv.ErasableTable.Key().End(), func(key kv.Key, sealed []byte) bool {
		if rows++; rows > resealRows {
			next = bytes.Clone(key)
			return false
		}
		if binary.BigEndian.Uint32(sealed) != generation {
			var plain []byte
			// Only whoever has locked upkeep changes the keys, and it is waiting for this command.
			if plain, failure = s.Vault.openErasable(key, sealed); failure == nil {
				tx.putErasable(key, plain)
			}
		}
		return failure == nil
	})
	return next, errors.Join(err, failure)
}
