package fsm

import (
	"github.com/reprise/reprise/internal/command"
	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/model"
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
		at, _, found := s.receiptAges.first()
		if !found || at.Add(limits.IdempotencyAge) > s.Now {
			break
		}
		s.dropOldestReceipt()
	}
}

// trimHistories holds each workflow to its count, and the cluster to its bytes. The
// longest history gives way first, so that a busy workflow cannot push out a nightly one.
func (s *state) trimHistories() {
	for _, id := range s.grown {
		for w := s.editWorkflow(id); w != nil && w.EndedRuns > historyRuns(&w.Workflow); {
			s.dropRun(s.oldestEnded(id))
		}
	}
	s.grown = s.grown[:0]
	for s.historyBytes > limits.HistoryBytes {
		if size, id, _ := s.historySizes.last(); size > 1 {
			s.dropRun(s.oldestEnded(id))
		} else if _, run, found := s.expiries.first(); found {
			s.dropRun(run)
		} else {
			break
		}
	}
}

func historyRuns(w *model.Workflow) int {
	if h := w.Definition().History; h != nil && h.Runs > 0 {
		return h.Runs
	}
	return limits.DefaultHistoryRuns
}

func (s *state) oldestEnded(id model.WorkflowID) model.RunID {
	for run := range s.runsOf.with(id) {
		if (View{s}).Run(run).State.Ended() {
			return run
		}
	}
	return 0
}

func (s *state) dropRun(id model.RunID) {
	r, _ := s.runs.Delete(id)
	w := s.editWorkflow(r.Workflow)
	s.listRun(w, r, false)
	s.runsOf.put(w.ID, id, false)
	s.relist(w)
	s.dropIfEmpty(w)
}

// estimateBytes is roughly the memory that a run holds. The figures are constants
// rather than measured sizes, because every replica must arrive at the same sum.
func estimateBytes(r *model.Run) int {
	const perRun, perTask, perAttempt = 500, 220, 130
	bytes := perRun + len(r.Cause) + valueBytes(r.Params) + valueBytes(r.Inherited) + valueBytes(r.Assigned)
	for event, data := range r.Events {
		bytes += len(event) + valueBytes(data)
	}
	for i := range r.Tasks {
		t := &r.Tasks[i]
		bytes += perTask + len(t.Checkpoint) + len(t.Subject) + valueBytes(t.Outputs)
		if t.Set != nil {
			bytes += valueBytes(t.Set.Values)
		}
		for j := range t.Attempts {
			bytes += perAttempt + len(t.Attempts[j].Message) + len(t.Attempts[j].Tail)
		}
	}
	return bytes
}

func valueBytes(values map[string]string) (bytes int) {
	const perMap, perValue = 300, 40
	if len(values) == 0 {
		return 0
	}
	for name, value := range values {
		bytes += perValue + len(name) + len(value)
	}
	return perMap + bytes
}

func (s *state) keepReceipt(receipt command.Receipt) {
	if s.receipts.Len() >= limits.IdempotencyKeys {
		s.dropOldestReceipt()
	}
	s.receipts.Set(receipt.Key, receipt)
	s.receiptAges.put(receipt.At, receipt.Key, true)
}

func (s *state) dropOldestReceipt() {
	at, key, _ := s.receiptAges.first()
	s.receiptAges.put(at, key, false)
	s.receipts.Delete(key)
}
