package eventstore

import (
	"errors"
	"sync/atomic"
	"time"

	"github.com/fxamacker/cbor/v2"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/eventstore/kv"
)

// usage counts what each account and package has on the disk. It belongs to the writer, which stores each row that
// has changed once in a batch, so the counts are as durable as what they count and start-up scans nothing else.
//
// An account or a package has a row from the event that creates it to the one that removes it.
type usage struct {
	accounts map[string]*accountUsage
	packages map[string]*packageUsage
	// manifestBytes is the sum of the accounts'.
	manifestBytes int64
	// changedAccounts and changedPackages are those whose rows the open batch must store.
	changedAccounts []*accountUsage
	changedPackages []*packageUsage
	// bodyHolders has the counts that have been written of the entries that share a body.
	bodyHolders map[uint64]uint64
	// accountCount is for other goroutines.
	accountCount atomic.Int64
}

type accountUsage struct {
	// Quota is zero unless the operator has set one.
	Quota int64 `cbor:"1,keyasint,omitzero"`
	Log   int64 `cbor:"2,keyasint"`

	id      string
	changed bool
	// ofPackages and manifestBytes are the sums of its packages'.
	ofPackages    domain.DiskUsage
	manifestBytes int64
	// refusalsUntil is when the refusals that have been recorded are paid for.
	refusalsUntil time.Time
}

type packageUsage struct {
	Account string           `cbor:"1,keyasint"`
	Disk    domain.DiskUsage `cbor:"2,keyasint"`
	// ManifestBytes is the size of the event that published the live version, which is held in memory.
	ManifestBytes int64 `cbor:"3,keyasint"`

	id      string
	changed bool
	owner   *accountUsage
	kept    keptWriter
}

func accountRows() kv.Key { return kv.UsageTable.Key().Text("account") }

func packageRows() kv.Key { return kv.UsageTable.Key().Text("package") }

func newUsage() *usage {
	return &usage{
		accounts: map[string]*accountUsage{}, packages: map[string]*packageUsage{}, bodyHolders: map[uint64]uint64{},
	}
}

func loadUsage(rows kv.Rows) (*usage, error) {
	u := newUsage()
	err := eachUsageRow(rows, accountRows(), func(id string, a *accountUsage) { a.id, u.accounts[id] = id, a })
	if err != nil {
		return nil, err
	}
	u.accountCount.Store(int64(len(u.accounts)))
	return u, eachUsageRow(rows, packageRows(), func(id string, p *packageUsage) {
		if p.id, p.owner = id, u.accounts[p.Account]; p.owner != nil {
			u.packages[id] = p
			u.addToSums(1, p)
		}
	})
}

func eachUsageRow[Row any](rows kv.Rows, prefix kv.Key, visit func(id string, row *Row)) (failure error) {
	err := rows.Scan(prefix, prefix.End(), func(key kv.Key, value []byte) bool {
		id, _ := key[len(prefix):].CutText()
		row := new(Row)
		if failure = cbor.Unmarshal(value, row); failure == nil {
			visit(id, row)
		}
		return failure == nil
	})
	return errors.Join(err, failure)
}

func (u *usage) addToSums(sign int64, p *packageUsage) {
	p.owner.ofPackages.Add(sign, p.Disk)
	p.owner.manifestBytes += sign * p.ManifestBytes
	u.manifestBytes += sign * p.ManifestBytes
}

func (a *accountUsage) disk() domain.DiskUsage {
	disk := a.ofPackages
	disk.Log = a.Log
	return disk
}

// charge adds to a package's usage, which may be nil: what a removed package still does is charged to nobody.
func (u *usage) charge(p *packageUsage, change domain.DiskUsage) {
	if p == nil {
		return
	}
	p.Disk.Add(1, change)
	p.owner.ofPackages.Add(1, change)
	if !p.changed {
		p.changed, u.changedPackages = true, append(u.changedPackages, p)
	}
}

// count moves the usage past an event. It returns the package that the event removes, if it does.
func (u *usage) count(e *domain.Event) (removed *packageUsage) {
	if _, creates := e.Data.(*domain.AccountCreated); creates {
		u.accounts[e.Account] = &accountUsage{id: e.Account}
		u.accountCount.Store(int64(len(u.accounts)))
	}
	a := u.accounts[e.Account]
	if a == nil {
		return nil
	}
	if a.Log += int64(len(e.Line)); !a.changed {
		a.changed, u.changedAccounts = true, append(u.changedAccounts, a)
	}
	switch d := e.Data.(type) {
	case *domain.QuotaSet:
		a.Quota = d.Bytes
	case *domain.AccountRemoved:
		delete(u.accounts, a.id)
		u.accountCount.Store(int64(len(u.accounts)))
	case *domain.PackagePublished:
		p := u.packages[d.Package]
		if p == nil {
			p = &packageUsage{Account: a.id, id: d.Package, owner: a}
			u.packages[p.id] = p
		}
		u.addToSums(-1, p)
		p.ManifestBytes = int64(len(e.Line))
		u.addToSums(1, p)
		u.charge(p, domain.DiskUsage{}) // so that its row is stored
	case *domain.PackageRemoved:
		if removed = u.packages[d.Package]; removed != nil {
			u.charge(removed, domain.DiskUsage{}) // so that its row is deleted
			u.addToSums(-1, removed)
			delete(u.packages, removed.id)
		}
	}
	return removed
}

// storeUsage adds the rows that have changed to the batch.
func (tx *Tx) storeUsage() {
	u := tx.store.usage
	for _, p := range u.changedPackages {
		exists := u.packages[p.id] == p
		if p.changed = false; exists {
			p.kept.storeChunks(tx.Rows())
		}
		storeUsageRow(tx.Rows(), packageRows().Text(p.id), p, exists)
	}
	for _, a := range u.changedAccounts {
		a.changed = false
		storeUsageRow(tx.Rows(), accountRows().Text(a.id), a, u.accounts[a.id] == a)
		if tx.excess(a) > 0 {
			tx.OnDurable(tx.store.wakeReclaimer)
		}
	}
	clear(u.changedPackages)
	clear(u.changedAccounts)
	u.changedPackages, u.changedAccounts = u.changedPackages[:0], u.changedAccounts[:0]
}

func storeUsageRow(batch kv.Batch, key kv.Key, row any, exists bool) {
	if !exists {
		batch.Delete(key)
		return
	}
	encoded, _ := cbor.Marshal(row) // numbers and text cannot fail
	batch.Set(key, encoded)
}

// Accounts returns how many accounts the server has.
func (s *Store) Accounts() int { return int(s.usage.accountCount.Load()) }

// Sharer returns an account's id if it shares the server with others, and otherwise nothing.
func (s *Store) Sharer(account string) string {
	if s.Accounts() <= 1 {
		return ""
	}
	return account
}
