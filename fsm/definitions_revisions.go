package fsm

import (
	"slices"

	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/state/codec"
	"github.com/reprise/reprise/internal/state/model"
)

// pastRevisions is kept apart from the workflows, so that one which was never edited pays nothing for it.
type pastRevisions struct {
	bySeq      sortedMap[uint64, *model.PastRevision]
	byWorkflow *pairs[model.WorkflowID, uint64]
	bytes      int
}

// bytesPerRevision is roughly what a past revision holds beside its definition.
const bytesPerRevision = 200

func newPastRevisions() pastRevisions {
	return pastRevisions{bySeq: newMap[uint64, *model.PastRevision](), byWorkflow: newPairs[model.WorkflowID, uint64]()}
}

func revisionBytes(r *model.PastRevision) int { return bytesPerRevision + len(r.Encoded) }

func (p *pastRevisions) list(r *model.PastRevision, present bool) {
	if present {
		p.bySeq.Set(r.Seq, r)
	} else {
		p.bySeq.Delete(r.Seq)
	}
	p.byWorkflow.put(r.Workflow, r.Seq, present)
	p.bytes += sign(present) * revisionBytes(r)
}

// of returns a workflow's past revisions, newest first.
func (p *pastRevisions) of(id model.WorkflowID) (revisions []*model.PastRevision) {
	for seq := range p.byWorkflow.with(id) {
		r, _ := p.bySeq.Get(seq)
		revisions = append(revisions, r)
	}
	slices.Reverse(revisions)
	return revisions
}

// keepRevision keeps the revision that is about to be replaced, and drops the oldest beyond the limits.
func (s *state) keepRevision(w *workflowRecord, nextNote string) {
	encoded, _ := codec.Marshal(w.Revision.Written()) // it was decoded from this form
	s.LastRevision++
	s.past.list(&model.PastRevision{
		Seq: s.LastRevision, Workflow: w.ID, Number: w.Revision.Number, AppliedAt: w.Revision.AppliedAt, By: w.Revision.By,
		Encoded: encoded, NextNote: nextNote,
	}, true)

	bytes := 0
	for newer, r := range s.past.of(w.ID) {
		bytes += revisionBytes(r)
		if newer+1 >= limits.RevisionsKept || bytes > limits.WorkflowRevisionBytes {
			s.past.list(r, false)
		}
	}
	for s.past.bytes > limits.RevisionBytes {
		_, oldest, _ := s.past.bySeq.Min()
		s.past.list(oldest, false)
	}
}

func (s *state) dropRevisions(id model.WorkflowID) {
	for _, r := range s.past.of(id) {
		s.past.list(r, false)
	}
}

// PastRevisions returns the earlier revisions of a workflow, newest first. They never change, so they may be kept.
func (v View) PastRevisions(w *model.Workflow) []*model.PastRevision { return v.s.past.of(w.ID) }
