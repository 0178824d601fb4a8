package control

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"time"
	"unicode/utf8"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/runtime/hostcall/storage"
)

// lockPatience is how long a correction waits for a run that is using its key.
const lockPatience = 10 * time.Second

// NoRevision is the revision of a key that does not exist.
const NoRevision = "none"

// StorageQuery selects a page of a package's keys, in byte order.
type StorageQuery struct {
	Package string `json:"package"`
	Prefix  string `json:"prefix,omitempty"`
	Limit   int    `json:"limit,omitzero"`
	Cursor  string `json:"cursor,omitempty"`
}

// StoredKey is a key with the size of its value.
type StoredKey struct {
	Key   string `json:"key"`
	Bytes int    `json:"bytes"`
}

// StoredKeys is a page of keys. NextCursor is nil on the last.
type StoredKeys struct {
	Keys       []StoredKey   `json:"keys"`
	NextCursor *string       `json:"next_cursor"`
	Usage      storage.Usage `json:"usage"`
}

// StorageRef names a key of a package's storage.
type StorageRef struct {
	Package string `json:"package"`
	Key     string `json:"key"`
}

// StoredValue is a key's value. Revision changes with it.
type StoredValue struct {
	Value    []byte `json:"value"`
	Revision string `json:"revision"`
}

// StorageDeletion names a key to delete. With IfRevision, it is refused if a run has changed the value since.
type StorageDeletion struct {
	StorageRef
	IfRevision string `json:"if_revision,omitempty"`
}

// NewStoredValue is a key's next value. It must be JSON, which is all that a JavaScript export can read, unless Raw
// is set. IfRevision is as for a deletion, and may be NoRevision.
type NewStoredValue struct {
	StorageRef
	Value      []byte `json:"value"`
	Raw        bool   `json:"raw,omitzero"`
	IfRevision string `json:"if_revision,omitempty"`
}

// storageOf finds a package for its owner. What its runs store comes from bodies, so an agent gets none of it.
func (c *PackageService) storageOf(caller Caller, ref string) (*domain.Package, error) {
	if err := caller.mustOwn("read or change a package's storage"); err != nil {
		return nil, err
	}
	return c.readPackage(caller, ref)
}

// ListStorage returns a page of a package's keys.
func (c *PackageService) ListStorage(_ context.Context, caller Caller, in StorageQuery) (StoredKeys, error) {
	pkg, err := c.storageOf(caller, in.Package)
	if err != nil {
		return StoredKeys{}, err
	}
	if in.Limit < 0 || in.Limit > MaxPageSize {
		return StoredKeys{}, domain.Invalid("the limit is from 1 to %d", MaxPageSize)
	}
	entries, more, err := c.config.Calls.Storage().Browse(pkg.ID, in.Prefix, in.Cursor, cmp.Or(in.Limit, DefaultPageSize))
	if err != nil {
		return StoredKeys{}, err
	}
	out := StoredKeys{Keys: make([]StoredKey, len(entries))}
	for i, entry := range entries {
		out.Keys[i] = StoredKey{entry.Key, entry.Size}
	}
	if more {
		out.NextCursor = &entries[len(entries)-1].Key
	}
	out.Usage, err = c.config.Calls.Usage(pkg.ID)
	return out, err
}

// GetStorage returns a key's value.
func (c *PackageService) GetStorage(_ context.Context, caller Caller, in StorageRef) (StoredValue, error) {
	pkg, err := c.storageOf(caller, in.Package)
	if err != nil {
		return StoredValue{}, err
	}
	value, found, err := c.config.Calls.Storage().Peek(pkg.ID, in.Key)
	if err == nil && !found {
		err = noSuchKey(pkg, in.Key)
	}
	return StoredValue{value, revisionOf(value, found)}, err
}

func noSuchKey(pkg *domain.Package, key string) error {
	return domain.NotFound("%s has no key %.100q: see `hookwell storage list %[1]s`", pkg.Release.KodyID, key)
}

func revisionOf(value []byte, found bool) string {
	if !found {
		return NoRevision
	}
	sum := sha256.Sum256(value)
	return hex.EncodeToString(sum[:12])
}

// SetStorage creates a key or replaces its value.
func (c *PackageService) SetStorage(ctx context.Context, caller Caller, in NewStoredValue) (None, error) {
	pkg, err := c.storageOf(caller, in.Package)
	if err != nil {
		return None{}, err
	}
	if !in.Raw && !domain.IsJSON(in.Value) {
		return None{}, domain.Invalid(
			"the value is not JSON, which is all that JavaScript can read from storage: put text in double quotes, or store it raw")
	}
	event := &domain.StorageSet{Package: pkg.ID, Key: c.keyDigest(pkg, in.Key), Bytes: len(in.Value)}
	return None{}, c.correct(ctx, caller, pkg, storage.Change{Key: in.Key, Value: in.Value}, in.IfRevision, event)
}

// DeleteStorage removes a key.
func (c *PackageService) DeleteStorage(ctx context.Context, caller Caller, in StorageDeletion) (None, error) {
	pkg, err := c.storageOf(caller, in.Package)
	if err != nil {
		return None{}, err
	}
	event := &domain.StorageDeleted{Package: pkg.ID, Key: c.keyDigest(pkg, in.Key)}
	return None{}, c.correct(ctx, caller, pkg, storage.Change{Key: in.Key, Delete: true}, in.IfRevision, event)
}

// keyDigest has a scope of its own, so that an event does not point to a row.
func (c *PackageService) keyDigest(pkg *domain.Package, key string) string {
	return c.config.Store.Vault.Digest("correction/"+pkg.ID, []byte(key))
}

// correct commits one change together with its event.
func (c *PackageService) correct(
	ctx context.Context, caller Caller, pkg *domain.Package, edit storage.Change, ifRevision string, event domain.EventData,
) error {
	if edit.Key == "" || len(edit.Key) > storage.MaxKeyBytes || !utf8.ValidString(edit.Key) {
		return domain.Invalid("a key is 1 to %d bytes of text", storage.MaxKeyBytes)
	}
	writes, err := c.config.Calls.Correct(pkg.ID, func(tx *storage.Tx) error {
		return applyCorrection(ctx, tx, pkg, edit, ifRevision)
	})
	if err != nil {
		return err
	}
	defer writes.Release()
	return c.change(ctx, caller, func(w change) error {
		if _, err := findPackage(w.Catalog, caller, pkg.ID); err != nil {
			return err
		}
		if growth := writes.Growth(); growth > 0 {
			if err := w.Quota(pkg.Account).Room(growth); err != nil {
				return err
			}
		}
		w.record(event)
		writes.Stage(w.Tx)
		return nil
	})
}

func applyCorrection(ctx context.Context, tx *storage.Tx, pkg *domain.Package, edit storage.Change, ifRevision string) error {
	ctx, cancel := context.WithTimeout(ctx, lockPatience)
	defer cancel()
	old, found, err := tx.Get(ctx, edit.Key)
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return domain.Errorf(domain.CodeUnavailable, "a run is using that key: try again when it has ended")
	case err != nil:
		return err
	case edit.Delete && !found:
		return noSuchKey(pkg, edit.Key)
	case ifRevision == NoRevision && found:
		return domain.Errorf(domain.CodeConflict, "there is already a key %.100q", edit.Key)
	case ifRevision != "" && ifRevision != revisionOf(old, found):
		return domain.Errorf(domain.CodeConflict, "the value has changed since you read it, so nothing was done")
	case edit.Delete:
		_, err = tx.Delete(ctx, edit.Key)
		return err
	}
	if err := tx.Set(ctx, edit.Key, edit.Value); err != nil {
		return domain.Invalid("%v", err) // the key is locked, so only a limit is left to refuse it
	}
	return nil
}
