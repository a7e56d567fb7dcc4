package fsm

import "github.com/reprise/reprise/internal/limits"

// rules holds everything that one format decides differently from another. A log must replay
// to the same state for ever, so the row of a released format never changes, and no other
// file asks which format the state has.
type rules struct {
	// checksReferences refuses an apply that names what does not exist, or closes a cycle of triggers or children.
	checksReferences bool
	// keepsRevisions keeps a workflow's earlier revisions, and who applied each.
	keepsRevisions bool
	// storesZones has the leader store the rules of each time zone in use.
	storesZones bool
	// waitsOutLease keeps a boot on another data folder from a node whose lease still runs.
	waitsOutLease bool
	// countsFromIndex starts a node's count of renewals at the log's index, above that of any earlier node of its id.
	countsFromIndex bool
	// ignoresWording counts a stored message for a fixed size, and cuts a long one.
	ignoresWording bool
	// archives moves ended runs to the archive, rather than dropping them when they fill their memory.
	archives bool
	// keepsDates gives each run a date, and records for which dates each workflow has succeeded.
	keepsDates bool
	// splitsRuns writes a large run to a snapshot as several records.
	splitsRuns bool
	// pacesOwedAlone keeps on-time runs from filling the places for catch-up under overlap: allow.
	pacesOwedAlone bool
	// keepsChildren holds a child that did not succeed in the history for as long as a run names it.
	keepsChildren bool
	// boundsLiveBytes limits the live runs by their size, for each workflow and in all, rather than by the tasks that wait for a slot.
	boundsLiveBytes bool
	// sharesNodes keeps some of each node's slots from any one workflow, and bounds its waits for files there.
	sharesNodes bool
	// ordersByArrival serves the waiting tasks of all queues as they arrived, rather than one queue after the other by the age of their runs.
	ordersByArrival bool
	// sharesOutbox bounds the bytes of the notifications that wait, for each workflow and in all.
	sharesOutbox bool
	// callsWait makes a call wait for room for its child rather than fail.
	callsWait bool
	// workflowSteps is the work that an entry does for one workflow before it puts the rest off. Zero is no bound.
	workflowSteps int
	// rejoinsBranches runs a task that a decision passed over if the branch that it took leads there.
	rejoinsBranches bool
	// guardsPools keeps a pool that a live run needs, and fails a task whose pool is gone.
	guardsPools bool
	// findsDeadlocks fails a call that would wait for a run that waits for the caller.
	findsDeadlocks bool
	// strandsChildren takes recoverability from every child that no recovery of its parent would continue.
	strandsChildren bool
	// repeatsMissed tells of later occurrences in a stretch of missed ones, and not only of the first.
	repeatsMissed bool
	// backfillsFailures has a backfill pass over only the occurrences whose run succeeded or is alive.
	backfillsFailures bool
	// holdsBackfills stops a backfill at a failure under on_failure: hold.
	holdsBackfills bool
	// remembersRewinds puts the cursor back where it was when an at that rewound it is replaced.
	remembersRewinds bool
	// keepsResults sums up each workflow's ended runs, for its metrics.
	keepsResults bool
	// keepsDurations notes how long each task took, for the forecast.
	keepsDurations bool
	// replansWorkdays has the planner look again at the schedules whose times move with an edited calendar.
	replansWorkdays bool
	// leavesDrained finds a new home for an ended run that is recovered or restarted while its home is drained.
	leavesDrained bool
	// restartNeedsParams refuses a restart that would leave a required parameter empty.
	restartNeedsParams bool
	// placesByFolder queues each folder's tasks apart, since a node may take those of some folders only.
	placesByFolder bool
	// offersRepairs advises actions on single tasks, whose command an older format refuses.
	offersRepairs bool
}

var rulesOfFormat = [...]rules{
	1: {},
	2: {
		storesZones:        true,
		keepsRevisions:     true,
		checksReferences:   true,
		waitsOutLease:      true,
		countsFromIndex:    true,
		ignoresWording:     true,
		archives:           true,
		keepsDates:         true,
		splitsRuns:         true,
		pacesOwedAlone:     true,
		keepsChildren:      true,
		boundsLiveBytes:    true,
		sharesNodes:        true,
		ordersByArrival:    true,
		sharesOutbox:       true,
		callsWait:          true,
		workflowSteps:      limits.WorkflowSteps,
		rejoinsBranches:    true,
		guardsPools:        true,
		findsDeadlocks:     true,
		strandsChildren:    true,
		backfillsFailures:  true,
		leavesDrained:      true,
		holdsBackfills:     true,
		remembersRewinds:   true,
		keepsResults:       true,
		keepsDurations:     true,
		replansWorkdays:    true,
		restartNeedsParams: true,
		placesByFolder:     true,
		repeatsMissed:      true,
		offersRepairs:      true,
	},
}

func (s *state) rules() *rules { return &rulesOfFormat[View{s}.Format()] }

// adoptFormat moves the state to a newer format. What the new rules count differently is counted again here.
func (s *state) adoptFormat(format uint32) {
	keptDates := s.rules().keepsDates
	s.relistHistory(func() { s.relistReady(func() { s.Format = format }) })
	if !keptDates {
		s.beginDates()
	}
	for _, w := range s.workflows.Values() {
		s.relist(s.editWorkflow(w.ID))
	}
}
