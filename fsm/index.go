package fsm

import (
	"cmp"
	"iter"

	"github.com/tidwall/btree"

	"github.com/reprise/reprise/internal/model"
)

// indexes is derived from the records by the functions in listing.go, on every replica
// alike. A follower's timers are thus as warm as the leader's, and a new leader has
// nothing to rebuild.
type indexes struct {
	paths    btree.Map[string, model.WorkflowID]
	deleted  map[string]model.WorkflowID
	folders  btree.Map[string, int]
	byStatus [model.ScheduleStatuses]btree.Set[string]
	due      *pairs[model.Time, model.WorkflowID]
	missed   *pairs[model.Time, model.WorkflowID]
	// followers pairs a path with the workflows that its end triggers.
	followers *pairs[string, model.WorkflowID]
	// callers, calendarUsers and poolUsers pair a name with the workflows that need it to exist.
	callers, calendarUsers, poolUsers *pairs[string, model.WorkflowID]
	// catchingUp holds the workflows that are owed a run and may start one now.
	catchingUp btree.Set[model.WorkflowID]
	// starters holds the workflows that a cold start concerns.
	starters      btree.Set[model.WorkflowID]
	partlyCounted int64

	runsOf      *pairs[model.WorkflowID, model.RunID]
	runsIn      [model.RunStates]btree.Set[model.RunID]
	recoverable btree.Set[model.RunID]
	liveRuns    int

	expiries     *pairs[model.Time, model.RunID]
	historySizes *pairs[int, model.WorkflowID]
	historyBytes int

	timers     *pairs[model.Time, taskKey]
	evaluating btree.Set[taskKey]
	asking     btree.Set[taskKey]
	listeners  *pairs[string, taskKey]
	ready      map[demand]*readyQueue
	readyTasks int
	poolUse    map[string]int

	receiptAges *pairs[model.Time, string]
	deliveries  *pairs[model.Time, uint64]
}

func newIndexes() indexes {
	return indexes{
		deleted:       map[string]model.WorkflowID{},
		due:           newPairs[model.Time, model.WorkflowID](),
		missed:        newPairs[model.Time, model.WorkflowID](),
		followers:     newPairs[string, model.WorkflowID](),
		callers:       newPairs[string, model.WorkflowID](),
		calendarUsers: newPairs[string, model.WorkflowID](),
		poolUsers:     newPairs[string, model.WorkflowID](),
		runsOf:        newPairs[model.WorkflowID, model.RunID](),
		expiries:      newPairs[model.Time, model.RunID](),
		historySizes:  newPairs[int, model.WorkflowID](),
		timers:        newPairs[model.Time, taskKey](),
		listeners:     newPairs[string, taskKey](),
		ready:         map[demand]*readyQueue{},
		poolUse:       map[string]int{},
		receiptAges:   newPairs[model.Time, string](),
		deliveries:    newPairs[model.Time, uint64](),
	}
}

// taskKey packs a TaskRef into one ordered word: older runs first, then file order.
type taskKey uint64

const (
	taskBits = 16
	// The two highest positions stand for the run's own timers.
	recoveryTimer = 1<<taskBits - 1
	deadlineTimer = 1<<taskBits - 2
)

func keyOf(run model.RunID, task int) taskKey { return taskKey(run)<<taskBits | taskKey(task) }

func (k taskKey) ref() model.TaskRef {
	return model.TaskRef{Run: model.RunID(k >> taskBits), Task: int(k & (1<<taskBits - 1))}
}

// pairs is a set of pairs, ordered by the first and then the second.
type pairs[A, B cmp.Ordered] struct{ tree *btree.BTreeG[pair[A, B]] }

type pair[A, B cmp.Ordered] struct {
	a A
	b B
}

func newPairs[A, B cmp.Ordered]() *pairs[A, B] {
	less := func(x, y pair[A, B]) bool { return x.a < y.a || x.a == y.a && x.b < y.b }
	return &pairs[A, B]{btree.NewBTreeGOptions(less, btree.Options{NoLocks: true})}
}

// put adds or removes a pair. A zero first half means none, and is left out.
func (p *pairs[A, B]) put(a A, b B, present bool) {
	var none A
	switch {
	case a == none:
	case present:
		p.tree.Set(pair[A, B]{a, b})
	default:
		p.tree.Delete(pair[A, B]{a, b})
	}
}

func (p *pairs[A, B]) move(from, to A, b B) {
	if from != to {
		p.put(from, b, false)
		p.put(to, b, true)
	}
}

func (p *pairs[A, B]) first() (A, B, bool) {
	x, ok := p.tree.Min()
	return x.a, x.b, ok
}

func (p *pairs[A, B]) last() (A, B, bool) {
	x, ok := p.tree.Max()
	return x.a, x.b, ok
}

// from yields the pairs whose first half is a or more.
func (p *pairs[A, B]) from(a A) iter.Seq2[A, B] {
	return func(yield func(A, B) bool) {
		p.tree.Ascend(pair[A, B]{a: a}, func(x pair[A, B]) bool { return yield(x.a, x.b) })
	}
}

// with yields the second halves that are paired with a.
func (p *pairs[A, B]) with(a A) iter.Seq[B] {
	return func(yield func(B) bool) {
		p.tree.Ascend(pair[A, B]{a: a}, func(x pair[A, B]) bool { return x.a == a && yield(x.b) })
	}
}

// downFrom yields the pairs up to (a, b), greatest first.
func (p *pairs[A, B]) downFrom(a A, b B) iter.Seq2[A, B] {
	return func(yield func(A, B) bool) {
		p.tree.Descend(pair[A, B]{a, b}, func(x pair[A, B]) bool { return yield(x.a, x.b) })
	}
}

func put[K cmp.Ordered](set *btree.Set[K], key K, present bool) {
	if present {
		set.Insert(key)
	} else {
		set.Delete(key)
	}
}

func sign(present bool) int {
	if present {
		return 1
	}
	return -1
}
