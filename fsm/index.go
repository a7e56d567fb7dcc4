package fsm

import (
	"github.com/reprise/reprise/internal/lang/calendar"
	"github.com/reprise/reprise/internal/state/model"
)

// indexes is derived from the records by the functions in listing.go, on every replica
// alike. A follower's timers are thus as warm as the leader's, and a new leader has
// nothing to rebuild.
type indexes struct {
	paths    sortedMap[string, model.WorkflowID]
	deleted  map[string]model.WorkflowID
	folders  sortedMap[string, int]
	byStatus [model.ScheduleStatuses]sortedSet[string]
	due      *pairs[model.Time, model.WorkflowID]
	missed   *pairs[model.Time, model.WorkflowID]
	// deadlines holds the workflows by when theirs need a check, and riskWatchers those that notify at_risk.
	deadlines    *pairs[model.Time, model.WorkflowID]
	riskWatchers sortedMap[string, model.WorkflowID]
	// followers pairs a path with the workflows that its end triggers.
	followers *pairs[string, model.WorkflowID]
	// callers, calendarUsers and poolUsers pair a name with the workflows that need it to exist.
	callers, calendarUsers, poolUsers *pairs[string, model.WorkflowID]
	// zoneUsers pairs a calendar.ZoneKey with the workflows whose schedule is in that zone.
	zoneUsers   *pairs[string, model.WorkflowID]
	parsedZones *calendar.Zones
	// catchingUp holds the workflows that are owed a run and may start one now.
	catchingUp sortedSet[model.WorkflowID]
	// watched holds the workflows that have a file trigger, and marks sums what all remember of files and deliveries.
	watched sortedSet[model.WorkflowID]
	marks   int
	// measured holds the workflows that ask for metrics.
	measured sortedSet[model.WorkflowID]
	// starters holds the workflows that a cold start concerns.
	starters      sortedSet[model.WorkflowID]
	partlyCounted int64

	runsOf      *pairs[model.WorkflowID, model.RunID]
	runsIn      [model.RunStates]sortedSet[model.RunID]
	recoverable sortedSet[model.RunID]
	// occurrences counts the runs that stand for each occurrence of a schedule, and failures those of them that ended without success.
	occurrences, failures map[occurrence]int32
	history
	dateIndexes
	shares
	overlaps
	// putOff pairs each owner with the runs that have work left from an earlier entry.
	putOff *pairs[model.WorkflowID, model.RunID]

	timers     *pairs[model.Time, taskKey]
	evaluating sortedSet[taskKey]
	// evaluatingIn holds the same tasks by workflow, so that the leader can take them in turn.
	evaluatingIn *pairs[model.WorkflowID, taskKey]
	asking       sortedSet[taskKey]
	listeners    *pairs[string, taskKey]
	ready        map[demand]*readyQueue
	readyTasks   int
	heldCalls    map[callWait]sortedSet[taskKey]
	poolUse      map[string]int
	locks        sortedMap[string, *lock]

	idempotencyAges *pairs[model.Time, string]
	deliveries      *pairs[model.Time, uint64]
	// deliveriesOf and outboxBytesOf go by the path of the workflow.
	deliveriesOf  *pairs[string, uint64]
	outboxBytesOf map[string]int
	outboxBytes   int
}

type occurrence struct {
	workflow model.WorkflowID
	at       model.Time
}

func newIndexes() indexes {
	x := indexes{
		paths:           newMap[string, model.WorkflowID](),
		folders:         newMap[string, int](),
		catchingUp:      newSet[model.WorkflowID](),
		measured:        newSet[model.WorkflowID](),
		watched:         newSet[model.WorkflowID](),
		starters:        newSet[model.WorkflowID](),
		recoverable:     newSet[model.RunID](),
		evaluating:      newSet[taskKey](),
		evaluatingIn:    newPairs[model.WorkflowID, taskKey](),
		asking:          newSet[taskKey](),
		deleted:         map[string]model.WorkflowID{},
		due:             newPairs[model.Time, model.WorkflowID](),
		missed:          newPairs[model.Time, model.WorkflowID](),
		followers:       newPairs[string, model.WorkflowID](),
		callers:         newPairs[string, model.WorkflowID](),
		calendarUsers:   newPairs[string, model.WorkflowID](),
		zoneUsers:       newPairs[string, model.WorkflowID](),
		poolUsers:       newPairs[string, model.WorkflowID](),
		runsOf:          newPairs[model.WorkflowID, model.RunID](),
		failures:        map[occurrence]int32{},
		occurrences:     map[occurrence]int32{},
		history:         newHistory(),
		dateIndexes:     newDateIndexes(),
		shares:          newShares(),
		putOff:          newPairs[model.WorkflowID, model.RunID](),
		heldCalls:       map[callWait]sortedSet[taskKey]{},
		timers:          newPairs[model.Time, taskKey](),
		listeners:       newPairs[string, taskKey](),
		ready:           map[demand]*readyQueue{},
		locks:           newMap[string, *lock](),
		overlaps:        newOverlaps(),
		poolUse:         map[string]int{},
		idempotencyAges: newPairs[model.Time, string](),
		deliveries:      newPairs[model.Time, uint64](),
		deliveriesOf:    newPairs[string, uint64](),
		outboxBytesOf:   map[string]int{},
	}
	x.deadlines, x.riskWatchers = newPairs[model.Time, model.WorkflowID](), newMap[string, model.WorkflowID]()
	for status := range x.byStatus {
		x.byStatus[status] = newSet[string]()
	}
	for state := range x.runsIn {
		x.runsIn[state] = newSet[model.RunID]()
	}
	return x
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
