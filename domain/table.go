package domain

import (
	"cmp"
	"maps"
	"slices"
)

// Identity places a row in the catalog: its ID is unique in its Kind, and its Name under its Owner.
type Identity struct{ Kind, ID, Owner, Name string }

// Row is a row of the catalog.
type Row interface{ Identity() Identity }

// Identity implements Row.
func (a *Account) Identity() Identity { return Identity{"account", a.ID, "", a.Name} }

// Identity implements Row.
func (t *Token) Identity() Identity { return Identity{"token", t.ID, "", t.Digest} }

// Identity implements Row.
func (s *Secret) Identity() Identity {
	return Identity{"secret", secretID(s.Account, s.Name), s.Account, s.Name}
}

// Identity implements Row.
func (p *Package) Identity() Identity { return Identity{"package", p.ID, p.Account, p.Release.KodyID} }

// Identity implements Row.
func (m *Mint) Identity() Identity { return Identity{"mint", m.Handle, m.Package, m.Webhook} }

func secretID(account, name string) string { return account + "/" + name }

// Table holds the rows of one kind. The zero value is empty, and look-ups return nil for what is absent.
type Table[R Row] struct {
	byID    map[string]R
	byOwner map[string]map[string]R
	changes uint64
}

// All returns every row, in no order.
func (t *Table[R]) All() []R { return slices.Collect(maps.Values(t.byID)) }

// Revision is another number after each change of the table.
func (t *Table[R]) Revision() uint64 { return t.changes }

// ByID finds a row by its id.
func (t *Table[R]) ByID(id string) R { return t.byID[id] }

// Named finds a row by its owner and name.
func (t *Table[R]) Named(owner, name string) R { return t.byOwner[owner][name] }

// Of returns an owner's rows, by name.
func (t *Table[R]) Of(owner string) []R {
	named := t.byOwner[owner]
	rows := make([]R, 0, len(named))
	for _, name := range slices.Sorted(maps.Keys(named)) {
		rows = append(rows, named[name])
	}
	return rows
}

// Where returns those of an owner's rows that match, by name.
func (t *Table[R]) Where(owner string, matches func(R) bool) (rows []R) {
	for _, row := range t.byOwner[owner] {
		if matches(row) {
			rows = append(rows, row)
		}
	}
	slices.SortFunc(rows, func(a, b R) int { return cmp.Compare(a.Identity().Name, b.Identity().Name) })
	return rows
}

// Count returns how many rows an owner has.
func (t *Table[R]) Count(owner string) int { return len(t.byOwner[owner]) }

// Put adds a row, or replaces the one with its id.
func (t *Table[R]) Put(row R) {
	at := row.Identity()
	if t.byID == nil {
		t.byID, t.byOwner = map[string]R{}, map[string]map[string]R{}
	}
	t.remove(at.ID)
	if t.byOwner[at.Owner] == nil {
		t.byOwner[at.Owner] = map[string]R{}
	}
	t.byID[at.ID], t.byOwner[at.Owner][at.Name] = row, row
}

func (t *Table[R]) remove(id string) (R, bool) {
	t.changes++
	row, found := t.byID[id]
	if found {
		at := row.Identity()
		delete(t.byID, id)
		delete(t.byOwner[at.Owner], at.Name)
	}
	return row, found
}
