package fsm

import (
	"cmp"
	"iter"

	"github.com/reprise/reprise/internal/state/model"
	"github.com/reprise/reprise/workflow"
)

// OutboxAfter yields the unsent notifications with greater ids, oldest first.
func (v View) OutboxAfter(id uint64) iter.Seq[model.Delivery] { return valuesAfter(v.s.outbox, id) }

// CalendarsAfter yields the calendars with later names.
func (v View) CalendarsAfter(name string) iter.Seq[*workflow.Calendar] {
	return valuesAfter(v.s.calendars, name)
}

// PoolsAfter yields the pools with later names.
func (v View) PoolsAfter(name string) iter.Seq[*workflow.Pool] { return valuesAfter(v.s.pools, name) }

func valuesAfter[K cmp.Ordered, V any](tree sortedMap[K, V], after K) iter.Seq[V] {
	return func(yield func(V) bool) {
		tree.Ascend(after, func(key K, value V) bool { return key == after || yield(value) })
	}
}
