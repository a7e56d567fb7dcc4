package fsm

import (
	"slices"

	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/state/model"
)

// expiriesPerEntry keeps the first entry after a long outage short.
const expiriesPerEntry = 2_000

// makeRoom drops what has outlived its age.
func (s *state) makeRoom() {
	for range expiriesPerEntry {
		at, id, found := s.expiries.first()
		if !found || at > s.Now {
			break
		}
		s.dropRun(id)
	}
	for range expiriesPerEntry {
		at, id, found := s.departures.first()
		if !found || at > s.Now {
			break
		}
		w := s.editWorkflow(id)
		w.ArchivedUntil = 0
		s.relist(w)
		s.dropIfEmpty(w)
	}
	for range expiriesPerEntry {
		at, _, found := s.idempotencyAges.first()
		if !found || at.Add(limits.IdempotencyAge) > s.Now {
			break
		}
		s.dropOldestIdempotencyRecord()
	}
}

// history indexes the ended runs that are in the state.
type history struct {
	// droppable pairs each workflow with the runs that go by its count and age, and kept
	// with those that stay because a recovery or restart of their parent would continue them.
	droppable, kept *pairs[model.WorkflowID, model.RunID]
	expiries        *pairs[model.Time, model.RunID]
	// timesNamed counts, for a child, the tasks that name it: its parent's, and those of that run's restarts.
	timesNamed map[model.RunID]int32

	historySizes *pairs[int, model.WorkflowID]
	historyBytes int
	// departures holds the deleted workflows by when the last of their archived runs expires.
	departures *pairs[model.Time, model.WorkflowID]
}

func newHistory() history {
	return history{
		droppable:    newPairs[model.WorkflowID, model.RunID](),
		kept:         newPairs[model.WorkflowID, model.RunID](),
		expiries:     newPairs[model.Time, model.RunID](),
		timesNamed:   map[model.RunID]int32{},
		historySizes: newPairs[int, model.WorkflowID](),
		departures:   newPairs[model.Time, model.WorkflowID](),
	}
}

// ownHistory is one workflow's part of the history.
type ownHistory struct {
	droppable, bytes int
}

func (s *state) listEnded(w *workflowRecord, r *runRecord, present bool) {
	w.EndedRuns += sign(present)
	if r.Recoverable {
		put(s.recoverable, r.ID, present)
	}
	if s.isKept(&r.Run) {
		s.kept.put(w.ID, r.ID, present)
	} else {
		w.history.droppable += sign(present)
		s.droppable.put(w.ID, r.ID, present)
		s.expiries.put(r.ExpiresAt(), r.ID, present)
	}

	bytes := r.bytes
	if !s.rules().ignoresWording {
		bytes = bytesWithWording(&r.Run)
	}
	w.history.bytes += sign(present) * bytes
	s.historyBytes += sign(present) * bytes
}

// historySize ranks the workflows when the ended runs fill their memory.
func (s *state) historySize(w *workflowRecord) int {
	switch {
	case s.rules().archives:
		return w.history.bytes
	case w.EndedRuns < 2:
		return 0
	}
	return w.EndedRuns
}

// relistHistory makes a change to the rules by which the ended runs are listed.
func (s *state) relistHistory(change func()) {
	ended := slices.DeleteFunc(s.runs.Values(), func(r *runRecord) bool { return !r.State.Ended() })
	list := func(present bool) {
		for _, r := range ended {
			w := s.editWorkflow(r.Workflow)
			s.listEnded(w, r, present)
			s.relist(w)
		}
	}
	list(false)
	change()
	list(true)
}

func (s *state) isKept(r *model.Run) bool {
	return s.rules().keepsChildren && r.State != model.RunSucceeded && s.timesNamed[r.ID] > 0
}

// listChild counts a task that names the run id as its child.
func (s *state) listChild(id model.RunID, present bool) {
	if id == 0 {
		return
	}
	count := func() { add(s.timesNamed, id, int32(sign(present))) }
	child := View{s}.Run(id)
	if child == nil || !child.State.Ended() || child.State == model.RunSucceeded {
		count()
		return
	}
	s.changeRun(s.editRun(id), count)
	if !present {
		s.grown = append(s.grown, child.Workflow)
	}
}

// trimHistories holds each workflow to its count, and a cluster with no archive to its bytes.
func (s *state) trimHistories() {
	for {
		for i := 0; i < len(s.grown); i++ { // a dropped run adds the workflows of its children
			for w := s.editWorkflow(s.grown[i]); w != nil && w.history.droppable > w.HistoryRuns(); {
				oldest, _ := s.droppable.firstWith(w.ID)
				s.dropRun(oldest)
			}
		}
		s.grown = s.grown[:0]
		id := s.runOverBytes()
		if id == 0 {
			return
		}
		s.dropRun(id)
	}
}

// runOverBytes returns the run that must go for the history to fit its bytes, or zero. The largest
// history gives way first, so that a busy workflow cannot push out a nightly one.
func (s *state) runOverBytes() model.RunID {
	if s.rules().archives || s.historyBytes <= limits.HistoryBytes {
		return 0
	}
	if _, largest, found := s.historySizes.last(); found {
		oldest, _ := s.droppable.firstWith(largest)
		return oldest
	}
	_, id, _ := s.expiries.first()
	return id
}

// dropRun ends a run's time in the history.
func (s *state) dropRun(id model.RunID) {
	if r, _ := s.runs.Get(id); s.rules().archives && (r.RestartedAs != 0 || wasRepaired(&r.Run)) {
		s.addToBatch(r) // the archive may hold it as it was before the restart or repair, ready for a second one
	}
	s.removeRun(id)
}

func (s *state) removeRun(id model.RunID) {
	r, _ := s.runs.Delete(id)
	w := s.editWorkflow(r.Workflow)
	s.listWholeRun(w, r, false)
	s.dropIfEmpty(w)
}

func (s *state) keepIdempotencyRecord(earlier command.IdempotencyRecord) {
	if s.idempotency.Len() >= limits.IdempotencyKeys {
		s.dropOldestIdempotencyRecord()
	}
	s.idempotency.Set(earlier.Key, earlier)
	s.idempotencyAges.put(earlier.At, earlier.Key, true)
}

func (s *state) dropOldestIdempotencyRecord() {
	at, key, _ := s.idempotencyAges.first()
	s.idempotencyAges.put(at, key, false)
	s.idempotency.Delete(key)
}
