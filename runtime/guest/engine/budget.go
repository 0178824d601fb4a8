package engine

import (
	"slices"

	"github.com/hookwell/hookwell/runtime/executor"
)

// The memory budget has a common part and a reserve.
//
// Of the common part, a package may hold no more than stays free. So one package gets half at most, and there
// is always some left for a package that holds little. A run that is refused waits. Since all runs might then
// wait for each other, one at a time may draw on the reserve, which is enough for any run to reach its end.
const reserveBytes = executor.MaxMemoryBytes + maxStackBytes + maxPendingBytes + MaxRecordingBytes

// requestMemory reports whether the run has n more bytes now. If not, st.granted says when.
func (s *scheduler) requestMemory(st *seat, n int) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.grant(st, n) {
		return true
	}
	st.wanted = n
	st.expectGrant()
	s.starved = append(s.starved, st)
	return false
}

func (s *scheduler) grant(st *seat, n int) bool {
	// A run that has not begun is no part of a deadlock, and can wait for the others of its package to end.
	needsReserve := st.held > 0 || st.share.held == 0
	switch {
	case st.share.held+n <= s.common-s.held-n:
		s.hold(st, n)
	case s.overdrawn == st, s.overdrawn == nil && needsReserve:
		s.overdrawn = st
		st.overdraft += n
	default:
		return false
	}
	return true
}

// noteMemory counts n bytes that a run has been given unasked, so that others wait for them.
func (s *scheduler) noteMemory(st *seat, n int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.hold(st, n)
}

func (s *scheduler) hold(st *seat, n int) {
	st.held += n
	st.share.held += n
	s.held += n
}

// returnMemory gives back n of a run's bytes.
func (s *scheduler) returnMemory(st *seat, n int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.release(st, n)
}

func (s *scheduler) release(st *seat, n int) {
	repaid := min(n, st.overdraft)
	if st.overdraft -= repaid; st.overdraft == 0 && s.overdrawn == st {
		s.overdrawn = nil
	}
	s.hold(st, repaid-n)
	s.starved = slices.DeleteFunc(s.starved, func(waiting *seat) bool {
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
	return s.held > s.common/16 || s.overdrawn != nil
}
