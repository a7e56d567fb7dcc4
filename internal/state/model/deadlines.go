package model

import (
	"slices"
	"time"
)

// DeadlineState is how far a workflow has come through its deadlines. It is replaced, never changed.
type DeadlineState struct {
	// Checked is the time through which start_by and finish_by have been judged, and Due when the leader should look next.
	Checked Time `cbor:"1,keyasint"`
	Due     Time `cbor:"2,keyasint,omitempty"`
	// Warned is the last finish_by that was said to be at risk.
	Warned Time `cbor:"3,keyasint,omitempty"`
	// QuietSince is when a run last succeeded, or else when success_within was applied. It is zero once that has been reported.
	QuietSince Time `cbor:"4,keyasint,omitempty"`
}

// Silenced reports whether an operator has paused the schedule. A hold is a failure, and silences no deadline.
func (s *Schedule) Silenced() bool { return s.Paused && s.HeldBy == 0 }

// LapsesAt returns when success_within will be missed unless a run succeeds, or zero.
func (w *Workflow) LapsesAt() Time {
	if w.Deadlines == nil || w.Deadlines.QuietSince == 0 || w.Schedule.Silenced() {
		return 0
	}
	return max(w.Deadlines.QuietSince, w.Schedule.ResumedAt).After(w.Definition().Deadlines.SuccessWithin)
}

// Durations is how many milliseconds a task took in its last runs, the latest first. Zero is no run.
type Durations [3]int32

// WasSkipped stands in Durations for a run that passed the task by.
const WasSkipped = -1

// With returns the durations after one more run.
func (d Durations) With(millis int32) Durations { return Durations{millis, d[0], d[1]} }

// Usual returns the median, or the shorter of two. It is negative if the task is usually skipped.
func (d Durations) Usual() (usual time.Duration, known bool) {
	runs := slices.DeleteFunc(d[:], func(millis int32) bool { return millis == 0 })
	if len(runs) == 0 {
		return 0, false
	}
	slices.Sort(runs)
	return time.Duration(runs[(len(runs)-1)/2]) * time.Millisecond, true
}
