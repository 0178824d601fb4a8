package domain

import "math"

// QuotaSet gives the account that the event names a disk quota. Zero puts it back to its share of the disk.
type QuotaSet struct {
	fact
	Bytes int64 `json:"bytes"`
}

// MinQuota is the least quota that can be set.
const MinQuota = 1 << 20

// ReasonOverQuota is why a delivery is rejected when its account has used up its disk quota.
const ReasonOverQuota = "over_quota"

// NoQuota is the quota of an account that has none, on a disk whose size is not known.
const NoQuota = math.MaxInt64

// DiskUsage is what an account or a package has on the disk, in bytes before compression.
type DiskUsage struct {
	// Delivered is the results and logs of runs that succeeded. It alone is evicted to make room.
	Delivered int64 `json:"delivered" cbor:"1,keyasint,omitzero"`
	// Kept is all else that is kept of runs: failures and their logs, and what retainDays asks for.
	Kept int64 `json:"kept" cbor:"2,keyasint,omitzero"`
	// Bodies are those of the deliveries that are queued or have failed.
	Bodies  int64 `json:"bodies" cbor:"3,keyasint,omitzero"`
	Storage int64 `json:"storage" cbor:"4,keyasint,omitzero"`
	Modules int64 `json:"modules" cbor:"5,keyasint,omitzero"`
	// Log is the account's events, which stay for good.
	Log int64 `json:"log" cbor:"6,keyasint,omitzero"`
}

// Total is all of the usage.
func (u DiskUsage) Total() int64 { return u.Delivered + u.Fixed() }

// Fixed is the usage that eviction cannot free.
func (u DiskUsage) Fixed() int64 { return u.Kept + u.Bodies + u.Storage + u.Modules + u.Log }

// Add adds other to the usage or, with a sign of -1, takes it away.
func (u *DiskUsage) Add(sign int64, other DiskUsage) {
	u.Delivered += sign * other.Delivered
	u.Kept += sign * other.Kept
	u.Bodies += sign * other.Bodies
	u.Storage += sign * other.Storage
	u.Modules += sign * other.Modules
	u.Log += sign * other.Log
}
