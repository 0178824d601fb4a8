package dispatch

import (
	"container/heap"
	"math"
	"slices"
)

// queue is the jobs of one webhook. The scheduler's lock guards it.
type queue struct {
	name Queue
	pkg  *packageState
	// ready has the jobs that are due, by delivery, and delayed the others, by when they are due.
	ready, delayed jobHeap
	runs           map[*run]struct{}
	awaited        int
	hasTurn        bool
	// holds counts those who have withdrawn jobs, and have not yet let the queue resume.
	holds int
	// stalled says that the last run was, and stalledUntil is when to try the next.
	stalled      bool
	stalledUntil int64
	// nextPaced is when the next paced job may start.
	nextPaced int64
	// pausedUntil is the last Next.Pause, and released counts the runs that no longer count toward the concurrency.
	pausedUntil int64
	released    int
}

func newQueue(name Queue, pkg *packageState) *queue {
	return &queue{
		name: name, pkg: pkg, runs: map[*run]struct{}{},
		ready:   jobHeap{less: func(a, b Job) bool { return a.Delivery < b.Delivery }},
		delayed: jobHeap{less: func(a, b Job) bool { return a.Due < b.Due }},
	}
}

func (q *queue) waiting() int { return q.ready.Len() + q.delayed.Len() }

func (q *queue) isEmpty() bool { return q.waiting()+len(q.runs)+q.holds == 0 }

func (q *queue) countAwaited(job Job, sign int) {
	if job.Awaited {
		q.awaited += sign
	}
}

func (q *queue) add(job Job) {
	if job.Due == 0 {
		heap.Push(&q.ready, job)
	} else {
		heap.Push(&q.delayed, job)
	}
}

// promote moves the jobs that are due by a time among the ready ones.
func (q *queue) promote(now int64) {
	for q.delayed.Len() > 0 && q.delayed.jobs[0].Due <= now {
		heap.Push(&q.ready, heap.Pop(&q.delayed))
	}
}

// hasten ends every wait.
func (q *queue) hasten() {
	q.promote(math.MaxInt64)
	q.stalledUntil, q.nextPaced, q.pausedUntil = 0, 0, 0
}

// recover ends a pause, and the waits of the jobs that it held up.
func (q *queue) recover() {
	q.pausedUntil = 0
	q.delayed.jobs = slices.DeleteFunc(q.delayed.jobs, func(job Job) bool {
		if !job.Passed {
			heap.Push(&q.ready, job)
		}
		return !job.Passed
	})
	heap.Init(&q.delayed)
}

// take returns the queue's next job, if that may start now.
func (q *queue) take(now int64, policyOf func(Queue) Policy) (job Job, ok bool) {
	q.promote(now)
	awaitsProbe := q.stalled && (now < q.stalledUntil || len(q.runs) > 0)
	if q.ready.Len() == 0 || q.holds > 0 || awaitsProbe || now < q.pausedUntil {
		return Job{}, false
	}
	job, policy := q.ready.jobs[0], policyOf(q.name)
	if policy.Closed || policy.Concurrency > 0 && len(q.runs)-q.released >= policy.Concurrency {
		return Job{}, false
	}
	strict := policy.Concurrency == 1 && !policy.Passing
	if strict && slices.ContainsFunc(q.delayed.jobs, func(j Job) bool { return j.Delivery < job.Delivery }) {
		return Job{}, false
	}
	if job.Paced && !q.keepPace(now, policy.Pace.Milliseconds()) {
		return Job{}, false
	}
	return heap.Pop(&q.ready).(Job), true
}

// keepPace reports whether a paced job may start now, and if so counts it.
func (q *queue) keepPace(now, pace int64) bool {
	if now < q.nextPaced {
		return false
	}
	// Counting from when the job was due keeps the lateness of ticks from adding up.
	q.nextPaced = max(q.nextPaced, now-tick.Milliseconds()) + pace
	return true
}

func (q *queue) runsAny(deliveries map[uint64]bool) bool {
	for r := range q.runs {
		if deliveries[r.job.Delivery] {
			return true
		}
	}
	return false
}

// jobHeap implements heap.Interface.
type jobHeap struct {
	jobs []Job
	less func(a, b Job) bool
}

func (h *jobHeap) Len() int           { return len(h.jobs) }
func (h *jobHeap) Less(i, j int) bool { return h.less(h.jobs[i], h.jobs[j]) }
func (h *jobHeap) Swap(i, j int)      { h.jobs[i], h.jobs[j] = h.jobs[j], h.jobs[i] }
func (h *jobHeap) Push(job any)       { h.jobs = append(h.jobs, job.(Job)) }

func (h *jobHeap) Pop() any {
	last := h.jobs[len(h.jobs)-1]
	h.jobs = h.jobs[:len(h.jobs)-1]
	return last
}

func (h *jobHeap) remove(deliveries map[uint64]bool) (removed []Job) {
	h.jobs = slices.DeleteFunc(h.jobs, func(job Job) bool {
		if deliveries[job.Delivery] {
			removed = append(removed, job)
		}
		return deliveries[job.Delivery]
	})
	heap.Init(h)
	return removed
}
