package eventstore

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/eventstore/kv"
)

// checkBeforeOpening refuses a damaged directory, having changed nothing. With AcceptLoss it instead cuts the
// database back to where it is whole, and returns the event that is to record that.
func checkBeforeOpening(o Options) (*domain.LossAccepted, error) {
	// The key ring is made after the database, and the note after that.
	_, ringErr := o.FS.Stat(o.keyPath(keyRingFile))
	_, databaseErr := o.FS.Stat(o.FS.PathJoin(o.Dir, pebbleDir))
	wasMade := !errors.Is(ringErr, fs.ErrNotExist) && !errors.Is(databaseErr, fs.ErrNotExist)
	known, damage := readPosition(o)
	if !wasMade && damage == nil && known == (progress{}) {
		return nil, nil
	}
	if damage == nil {
		damage = checkDatabase(o, known)
	}
	if !errors.Is(damage, ErrDamaged) {
		return nil, damage
	}
	const refusal = "%w\nNothing in %s has been changed. Restore a backup into a new directory, with `hookwell restore`"
	beyond, err := logsBeyondDamage(o)
	switch {
	case err != nil:
		return nil, fmt.Errorf(refusal+". Too little is left to start from", damage, o.Dir)
	case !o.AcceptLoss:
		return nil, fmt.Errorf(refusal+"; or keep a copy of this one, and run `hookwell serve --accept-loss` once, "+
			"which goes on from what is whole and records the loss", damage, o.Dir)
	}
	o.Logger.Warn("accepting a loss of data", "cause", damage)
	dir := o.FS.PathJoin(o.Dir, pebbleDir)
	for _, name := range beyond {
		if err := o.FS.Remove(o.FS.PathJoin(dir, name)); err != nil {
			return nil, err
		}
	}
	return &domain.LossAccepted{LastKnown: known.events}, syncDir(o.FS, dir)
}

func checkDatabase(o Options, known progress) error {
	b, err := openChecked(o, o.FS.PathJoin(o.Dir, pebbleDir), known)
	if err != nil {
		return err
	}
	return b.Close()
}

// logsBeyondDamage returns the fewest of the newest write-ahead logs without which the database opens and has no gap.
func logsBeyondDamage(o Options) ([]string, error) {
	names, err := o.FS.List(o.FS.PathJoin(o.Dir, pebbleDir))
	if err != nil {
		return nil, err
	}
	logs := slices.DeleteFunc(names, func(name string) bool { return !strings.HasSuffix(name, ".log") })
	// Their names are numbers, of six digits or more.
	slices.SortFunc(logs, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(b, a)) })
	for count := range len(logs) + 1 {
		without := o
		without.FS = unlisted{o.FS, logs[:count]}
		if err = checkDatabase(without, progress{}); err == nil {
			return logs[:count], nil
		}
	}
	return nil, err
}

// unlisted leaves some files out of every directory's listing.
type unlisted struct {
	vfs.FS
	names []string
}

func (u unlisted) List(dir string) ([]string, error) {
	names, err := u.FS.List(dir)
	return slices.DeleteFunc(names, func(name string) bool { return slices.Contains(u.names, name) }), err
}

// recordLoss appends the event. The key ring may be newer than what is left, so first the erasable rows go whose
// keys it has destroyed.
func (s *Store) recordLoss(loss *domain.LossAccepted) error {
	var unreadable []kv.Key
	s.Vault.mu.RLock()
	err := s.Rows.Scan(kv.ErasableTable.Key(), kv.ErasableTable.Key().End(), func(key kv.Key, sealed []byte) bool {
		if _, err := s.Vault.openErasable(key, sealed); err != nil {
			unreadable = append(unreadable, slices.Clone(key))
		}
		return true
	})
	s.Vault.mu.RUnlock()
	if err != nil {
		return err
	}
	if loss.Unreadable = len(unreadable); loss.Unreadable > 0 {
		s.options.Logger.Warn("secrets, URLs or queued deliveries have been lost with their keys: "+
			"set the secrets again, and rotate the URLs that can no longer be revealed", "count", loss.Unreadable)
	}
	operator := s.operator()
	return s.Submit(func(tx *Tx) error {
		for _, key := range unreadable {
			tx.Rows().Delete(key)
		}
		tx.Append(operator, "", loss)
		return nil
	})
}
