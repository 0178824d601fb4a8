package eventstore

import (
	"sync/atomic"
	"time"

	"github.com/hookwell/hookwell/domain"
)

// DefaultDiskReserve leaves room for the flushes, compactions and outcomes of what has been accepted.
const DefaultDiskReserve = 1 << 30

const diskInterval = 100 * time.Millisecond

// ErrDiskLow is the error of Room.
var ErrDiskLow = domain.Errorf(domain.CodeUnavailable, "the server's disk is nearly full")

type diskGauge struct {
	free atomic.Uint64
	low  atomic.Bool
}

// Room refuses new work while the disk is low. Pebble cannot survive a write that fails.
func (s *Store) Room() error {
	if s.disk.low.Load() {
		return ErrDiskLow
	}
	return nil
}

// FreeBytes returns the free space on the data directory's disk, as last measured.
func (s *Store) FreeBytes() uint64 { return s.disk.free.Load() }

func (s *Store) measureDisk() {
	usage, err := s.options.FS.GetDiskUsage(s.options.Dir)
	if err != nil {
		return // an in-memory disk has no size
	}
	s.disk.free.Store(usage.AvailBytes)
	low := usage.AvailBytes < s.options.DiskReserve
	switch was := s.disk.low.Swap(low); {
	case low && !was:
		s.options.Logger.Warn("the disk is low: deliveries get 503 until there is room", "free", usage.AvailBytes, "reserve", s.options.DiskReserve)
	case was && !low:
		s.options.Logger.Info("the disk has room again", "free", usage.AvailBytes)
	}
}
