package fsm

import (
	"iter"

	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/state/model"
)

// ClusterID returns the name that the cluster's first leader gave it.
func (v View) ClusterID() string { return v.s.ClusterID }

// SafeMode reports whether firing is suspended for the whole cluster.
func (v View) SafeMode() bool { return v.s.SafeMode }

// Node returns a node that has held a lease, or nil.
func (v View) Node(id string) *model.Node {
	node, _ := v.s.nodes.Get(id)
	return node
}

// Nodes returns the nodes by id.
func (v View) Nodes() []*model.Node { return v.s.nodes.Values() }

// FreeSlots returns how many more attempts the nodes could take now.
func (v View) FreeSlots() (free int) {
	for _, node := range v.Nodes() {
		if takesNewRuns(node) {
			free += max(node.Profile.Slots-node.SlotsUsed, 0)
		}
	}
	return free
}

// Terms returns the latest changes of leader, oldest first.
func (v View) Terms() []model.Term { return v.s.Terms }

// Totals returns the counts over the life of the cluster.
func (v View) Totals() model.Totals { return v.s.Totals }

// LastEvent returns the number of the newest event.
func (v View) LastEvent() uint64 { return v.s.LastChange }

// Counts returns the present size of everything that has one.
func (v View) Counts() model.Counts {
	s := v.s
	counts := model.Counts{
		Workflows: s.paths.Len(), Recoverable: s.recoverable.Len(), Asking: s.asking.Len(),
		AwaitingSlot: s.readyTasks, Outbox: s.outbox.Len(), HistoryBytes: s.historyBytes,
		LiveBytes: s.liveBytes,
	}
	for status := range counts.Schedules {
		counts.Schedules[status] = s.byStatus[status].Len()
	}
	for state := range counts.Runs {
		counts.Runs[state] = s.runsIn[state].Len()
	}
	return counts
}

// Outbox yields the unsent notifications, the earliest due first.
func (v View) Outbox() iter.Seq[model.Delivery] {
	return func(yield func(model.Delivery) bool) {
		for _, id := range v.s.deliveries.from(0) {
			if d, _ := v.s.outbox.Get(id); !yield(d) {
				return
			}
		}
	}
}

// OutboxAfter yields the unsent notifications with greater ids, oldest first.
func (v View) OutboxAfter(id uint64) iter.Seq[model.Delivery] { return valuesAfter(v.s.outbox, id) }

// Receipt returns the outcome of the command that succeeded under an idempotency key.
func (v View) Receipt(key string) (command.IdempotencyRecord, bool) { return v.s.idempotency.Get(key) }

// LastToken returns the fencing token of the newest attempt.
func (v View) LastToken() model.FencingToken { return v.s.LastToken }

// LastRun returns the id of the newest run that was ever made.
func (v View) LastRun() model.RunID { return v.s.LastRun }
