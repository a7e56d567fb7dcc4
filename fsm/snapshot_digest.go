package fsm

import (
	"math/bits"
	"time"

	"github.com/reprise/reprise/internal/state/model"
)

const (
	shortestDigestPeriod = 5 * time.Second
	// recordsPerPeriod keeps the cost of digests to a small share of one processor.
	recordsPerPeriod = 2_000
)

// DigestDue reports whether the last entry is one after which every replica takes a digest
// of its state. The period doubles as the state grows, so replicas that disagree on its
// size still meet at the longer period.
func (v View) DigestDue() bool {
	s := v.s
	records := s.workflows.Len() + s.runs.Len() + s.idempotency.Len() + s.trail.Len() + (s.historyBytes+s.liveBytes)>>10
	period := model.Time(shortestDigestPeriod.Milliseconds()) << bits.Len(uint(records/recordsPerPeriod))
	return s.Now/period != s.previousNow/period
}
