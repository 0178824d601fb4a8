package eventstore

import (
	"time"

	"github.com/dustin/go-humanize"

	"github.com/hookwell/hookwell/domain"
)

// maxManifestBytes bounds the live versions of all packages, which the server holds in memory.
const maxManifestBytes = 64 << 20

// Quota is what an account has on the disk, and may have.
type Quota struct {
	Used  domain.DiskUsage
	Limit int64
	// IsSet says that the operator chose the Limit. Otherwise it is the account's share of the disk as it is now.
	IsSet bool
}

// Quota returns an account's usage and quota.
func (tx *Tx) Quota(account string) Quota {
	if a := tx.store.usage.accounts[account]; a != nil {
		return tx.quotaOf(a)
	}
	return Quota{Limit: domain.NoQuota}
}

func (tx *Tx) quotaOf(a *accountUsage) Quota {
	q := Quota{Used: a.disk(), Limit: a.Quota, IsSet: a.Quota > 0}
	if disk := tx.store.Disk; !q.IsSet {
		q.Limit = domain.NoQuota
		if disk.total > 0 {
			// Room accepts work until less than the reserve is free.
			free := max(int64(disk.FreeBytes())-int64(disk.reserve)+1, 0)
			// When another program fills the disk, evicting from accounts that have little would gain nothing.
			least := int64(disk.reserve / 4)
			q.Limit = max(domain.Share(q.Used.Total(), free, len(tx.store.usage.accounts)), least)
		}
	}
	return q
}

// Full reports whether the account would have no room even after all that can be evicted has been.
func (q Quota) Full() bool { return q.Used.Fixed() >= q.Limit }

// Room refuses so many more bytes if they would take the account past its quota.
func (q Quota) Room(bytes int64) error {
	if q.Used.Fixed()+bytes < q.Limit {
		return nil
	}
	return domain.Errorf(domain.CodeUnavailable,
		"the account has %s on the disk and its quota is %s, which leaves no room: dismiss failed deliveries, "+
			"remove a package, or have the operator run `hookwell user quota`",
		humanize.IBytes(uint64(q.Used.Fixed())), humanize.IBytes(uint64(q.Limit)))
}

// MayRecordRefusal reports whether one more refusal of an account that is at its quota may be logged. The log is part
// of its usage too, so after a burst only one in each refusalInterval is.
func (tx *Tx) MayRecordRefusal(account string) bool {
	const burst, refusalInterval = 100, time.Minute
	a := tx.store.usage.accounts[account]
	if a.refusalsUntil.Before(tx.now) {
		a.refusalsUntil = tx.now
	}
	may := a.refusalsUntil.Sub(tx.now) <= (burst-1)*refusalInterval
	if may {
		a.refusalsUntil = a.refusalsUntil.Add(refusalInterval)
	}
	return may
}

// excess returns how many bytes of an account's delivered results and logs should be evicted now.
func (tx *Tx) excess(a *accountUsage) int64 {
	q := tx.quotaOf(a)
	// Eviction begins a little under the quota and frees as much again, so that it is seldom and comes in time.
	margin := q.Limit / 16
	if over := q.Used.Total() - (q.Limit - margin); over > 0 {
		return min(over+margin, q.Used.Delivered)
	}
	return 0
}

// ManifestRoom refuses an account that has used its share of the memory for manifests.
func (tx *Tx) ManifestRoom(account string) error {
	u := tx.store.usage
	own := u.accounts[account].manifestBytes
	if domain.WithinShare(own, u.manifestBytes, maxManifestBytes, len(u.accounts)) {
		return nil
	}
	return domain.Invalid("the account's live manifests come to %s, which is its share of the server's %s: "+
		"shorten one, or remove a package", humanize.IBytes(uint64(own)), humanize.IBytes(maxManifestBytes))
}
