package forecast

import (
	"container/heap"

	"github.com/reprise/reprise/internal/state/model"
)

// clock plays what is to happen in the order of its times.
type clock struct {
	time   model.Time
	agenda queue
}

// at has something happen at a time or, if that has passed, as soon as all that is due has.
func (c *clock) at(time model.Time, happen func()) { c.agenda.add(int64(max(time, c.time)), happen) }

// step lets the next thing happen, and reports whether there was one.
func (c *clock) step() bool {
	if c.agenda.Len() == 0 {
		return false
	}
	next := c.agenda.take()
	c.time = model.Time(next.rank)
	next.happen()
	return true
}

// resource is a pool, a lock or the cluster's slots.
type resource struct {
	free    int
	waiting queue
	// releasedBy is the run that last gave a place back.
	releasedBy *run
}

// acquire takes a place in each resource in turn. It tells then which run held it up last: by, unless it had to wait.
func (c *clock) acquire(resources []*resource, priority int, by *run, then func(by *run)) {
	if len(resources) == 0 {
		then(by)
		return
	}
	wanted, asked := resources[0], c.time
	wanted.waiting.add(int64(-priority), func() {
		if c.time > asked {
			by = wanted.releasedBy
		}
		c.acquire(resources[1:], priority, by, then)
	})
	c.serve(wanted)
}

func (c *clock) release(r *resource, by *run) {
	r.free, r.releasedBy = r.free+1, by
	c.serve(r)
}

// serve gives out the free places, once all that asks at this instant has asked.
func (c *clock) serve(r *resource) {
	if r.free <= 0 || r.waiting.Len() == 0 {
		return
	}
	c.at(c.time, func() {
		for r.free > 0 && r.waiting.Len() > 0 {
			r.free--
			r.waiting.take().happen()
		}
	})
}

// queue gives out its entries by rank, and equal ones in the order of their arrival.
type queue struct {
	entries  []entry
	arrivals int
}

type entry struct {
	rank    int64
	arrival int
	happen  func()
}

func (q *queue) add(rank int64, happen func()) {
	q.arrivals++
	heap.Push(q, entry{rank, q.arrivals, happen})
}

func (q *queue) take() entry { return heap.Pop(q).(entry) }

func (q *queue) Len() int      { return len(q.entries) }
func (q *queue) Swap(i, j int) { q.entries[i], q.entries[j] = q.entries[j], q.entries[i] }
func (q *queue) Push(e any)    { q.entries = append(q.entries, e.(entry)) }

func (q *queue) Less(i, j int) bool {
	a, b := q.entries[i], q.entries[j]
	return a.rank < b.rank || a.rank == b.rank && a.arrival < b.arrival
}

func (q *queue) Pop() any {
	last := q.entries[len(q.entries)-1]
	q.entries = q.entries[:len(q.entries)-1]
	return last
}
