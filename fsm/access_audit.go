package fsm

import (
	"iter"
	"math"

	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/state/model"
)

// audit records a request in the step that carries it out, so that no failover can lose the
// record or write it twice.
func (s *state) audit(c *command.Command, outcome command.Outcome) {
	if c.Action == "" || outcome.Code != command.OK {
		return
	}
	s.LastAudit++
	entry := model.AuditRecord{Seq: s.LastAudit, Time: s.Now, By: c.By, Address: c.Address, Action: c.Action, Target: c.Target, Run: outcome.Run}
	if c.Note != nil {
		entry.Outcome = c.Note.Outcome
	}
	s.keepAudit(entry)
}

func (s *state) keepAudit(entry model.AuditRecord) {
	kind, limit := s.auditChanges, limits.AuditChanges
	if entry.Outcome >= model.AuditRefused {
		kind, limit = s.auditRefusals, limits.AuditRefusals
	}
	s.trail.Set(entry.Seq, entry)
	kind.Insert(entry.Seq)
	if kind.Len() > limit {
		oldest, _ := kind.PopMin()
		s.trail.Delete(oldest)
	}
}

// Audit yields the records numbered below before, newest first. Zero means all.
func (v View) Audit(before uint64) iter.Seq[model.AuditRecord] {
	if before == 0 {
		before = math.MaxUint64
	}
	return func(yield func(model.AuditRecord) bool) {
		v.s.trail.Descend(before-1, func(_ uint64, entry model.AuditRecord) bool { return yield(entry) })
	}
}
