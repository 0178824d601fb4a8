package engine

import (
	"slices"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/runtime/executor"
)

// The memory budget has a common part and a reserve.
//
// Of the common part, a package may add no more than stays free, and so may an account unless it is the only one. So
// each gets half at most, and there is always some left for one that holds little. A run that is refused waits. Since
// all runs might then wait for each other, one at a time may draw on the reserve, which is enough for any run to reach
// its end.
//
// That run may itself come to wait, for a storage lock whose holder waits for memory. Only then does a run give up
// its memory and start again.
const reserveBytes = executor.MaxMemoryBytes + maxStackBytes + maxPendingBytes + MaxRecordingBytes

// requestMemory reports whether the run has n more bytes now. If not, u.granted says when.
func (s *scheduler) requestMemory(u *usage, n int) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.grant(u, n) {
		return true
	}
	u.wanted = n
	u.expectGrant()
	place := len(s.memoryQueue)
	for u.mayHoldLocks.Load() && place > 0 && !s.memoryQueue[place-1].mayHoldLocks.Load() {
		place--
	}
	s.memoryQueue = slices.Insert(s.memoryQueue, place, u)
	return false
}

// starvedLockHolder returns nil, unless u has the reserve while a run that may hold locks waits for memory.
// The channel is closed when that run leaves.
func (s *scheduler) starvedLockHolder(u *usage) <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.reserveUser != u || len(s.memoryQueue) == 0 || !s.memoryQueue[0].mayHoldLocks.Load() {
		return nil
	}
	holder := s.memoryQueue[0]
	if holder.left == nil {
		holder.left = make(chan struct{})
	}
	return holder.left
}

func (s *scheduler) grant(u *usage, n int) bool {
	// A run that has not begun is no part of a deadlock, and can wait for the others of its package to end.
	needsReserve := u.bytes > 0 || u.share.bytes == 0
	switch {
	case s.withinShares(u, n):
		s.add(u, n)
	case s.reserveUser == u, s.reserveUser == nil && needsReserve:
		s.reserveUser = u
		u.reserved += n
	default:
		return false
	}
	return true
}

// withinShares reports whether a run's package and account could each have taken the last of n more bytes.
func (s *scheduler) withinShares(u *usage, n int) bool {
	const several = 2
	largest := u.share.parent
	if largest.name == "" {
		largest = u.share
	}
	return domain.WithinShare(largest.bytes+n-1, s.bytes+n, s.common, several)
}

// noteMemory counts n bytes that a run has been given unasked, so that others wait for them.
func (s *scheduler) noteMemory(u *usage, n int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.add(u, n)
}

func (s *scheduler) add(u *usage, n int) {
	u.bytes += n
	u.share.bytes += n
	u.share.parent.bytes += n
	s.bytes += n
}

// returnMemory gives back n of a run's bytes.
func (s *scheduler) returnMemory(u *usage, n int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.release(u, n)
}

func (s *scheduler) release(u *usage, n int) {
	repaid := min(n, u.reserved)
	if u.reserved -= repaid; u.reserved == 0 && s.reserveUser == u {
		s.reserveUser = nil
	}
	s.add(u, repaid-n)
	s.memoryQueue = slices.DeleteFunc(s.memoryQueue, func(waiting *usage) bool {
		if !s.grant(waiting, waiting.wanted) {
			return false
		}
		waiting.granted <- struct{}{}
		return true
	})
}

// tight reports whether enough memory is held that a waiting run should count only what it has written.
func (s *scheduler) tight() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.bytes > s.common/16 || s.reserveUser != nil
}
