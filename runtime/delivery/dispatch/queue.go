package dispatch

import "container/heap"

// queue is the jobs of one webhook. The scheduler's lock guards it.
type queue struct {
	name Queue
	pkg  *packageState
	// ready has the jobs that are due, by delivery, and delayed the others, by when they are due.
	ready, delayed jobHeap
	runs           map[*run]struct{}
	awaited        int
	hasTurn        bool
}

func newQueue(name Queue, pkg *packageState) *queue {
	return &queue{
		name: name, pkg: pkg, runs: map[*run]struct{}{},
		ready:   jobHeap{less: func(a, b Job) bool { return a.Delivery < b.Delivery }},
		delayed: jobHeap{less: func(a, b Job) bool { return a.Due < b.Due }},
	}
}

func (q *queue) waiting() int { return q.ready.Len() + q.delayed.Len() }

func (q *queue) isEmpty() bool { return q.waiting()+len(q.runs) == 0 }

func (q *queue) add(job Job) {
	if job.Due == 0 {
		heap.Push(&q.ready, job)
	} else {
		heap.Push(&q.delayed, job)
	}
}

// mayStart reports whether the queue's next job may start now.
func (q *queue) mayStart(now int64, policyOf func(Queue) Policy) bool {
	for q.delayed.Len() > 0 && q.delayed.jobs[0].Due <= now {
		heap.Push(&q.ready, heap.Pop(&q.delayed))
	}
	if q.ready.Len() == 0 {
		return false
	}
	policy := policyOf(q.name)
	return policy.Concurrency == 0 || len(q.runs) < policy.Concurrency
}

func (q *queue) take() Job { return heap.Pop(&q.ready).(Job) }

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
