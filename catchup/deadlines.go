package catchup

import (
	"fmt"
	"iter"
	"time"

	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/state/model"
)

const (
	// CheckDelay lets a run start whose start_by is its own scheduled time.
	CheckDelay = time.Second
	// mostLookedAt bounds the search among a deadline's duties that have not succeeded.
	mostLookedAt = 1_000
)

// Deadline is one day's start_by or finish_by. It is that of all that was scheduled since the one before, at After.
type Deadline struct {
	Finish    bool
	After, At model.Time
}

// NextDeadline returns the first start_by or finish_by of w after a time, if it has one.
func (s *Series) NextDeadline(w *model.Workflow, finish bool, after model.Time) (d Deadline, found bool) {
	rules := w.Definition().Deadlines
	if rules == nil {
		return d, false
	}
	text := rules.StartBy
	if finish {
		text = rules.FinishBy
	}
	if text == "" {
		return d, false
	}
	daily, _ := s.days.DailyAt(text) // an apply has checked it
	at, found := daily.Next(after.Std())
	_, before := daily.Count(at.Add(-72*time.Hour), at.Add(-time.Millisecond))
	return Deadline{Finish: finish, After: model.TimeOf(before), At: model.TimeOf(at)}, found
}

// Owing yields the duties that a deadline still waits for. A pause excuses them.
func (s *Series) Owing(w *model.Workflow, d Deadline) iter.Seq[Duty] {
	return func(yield func(Duty) bool) {
		for after, left := d.After, mostLookedAt; after < d.At && !w.Schedule.Silenced(); {
			from := after
			after = d.At
			for duty := range s.Unmet(w, from, d.At) {
				if through := s.pausedThrough(w, duty); through != 0 {
					after = through
					break
				}
				left--
				if left < 0 || !yield(duty) {
					return
				}
			}
		}
	}
}

// pausedThrough returns the end of the pause that took a duty's run away, or zero.
func (s *Series) pausedThrough(w *model.Workflow, duty Duty) model.Time {
	skip := s.skipOf(w, duty)
	if skip == nil || skip.Reason != model.SkipPaused || w.Schedule.HeldBy != 0 || s.recordOf(w, duty) != nil {
		return 0
	}
	return max(skip.Last, duty.At)
}

// Promise says what a deadline asks of a duty.
func (s *Series) Promise(d Deadline, duty Duty) string {
	verb := "start"
	if d.Finish {
		verb = "finish"
	}
	return fmt.Sprintf("the run for %s had to %s by %s", s.Describe(duty), verb, s.days.Clock(d.At.Std()))
}

// CheckDeadlines judges the start_by and finish_by of w that have passed. Runs yields those that the state holds.
func CheckDeadlines(w *model.Workflow, series *Series, runs iter.Seq[*model.Run], now model.Time) *command.CheckDeadlines {
	from := w.Deadlines.Checked
	c := &command.CheckDeadlines{Workflow: w.ID, Epoch: w.Schedule.Epoch, From: from, Through: from}
	live := map[Duty]*model.Run{}
	for r := range runs {
		if !r.State.Ended() && w.Counts(r) {
			live[series.Duty(r.Day.Date, r.ScheduledAt)] = r
		}
	}
	for _, finish := range []bool{false, true} {
		d, found := series.NextDeadline(w, finish, max(from, now.Add(-limits.DeadlineLookBack)))
		for ; found && d.At.Add(CheckDelay) <= now; d, found = series.NextDeadline(w, finish, d.At) {
			if notice, missed := series.judge(w, d, live); missed {
				c.Missed = append(c.Missed, notice)
			}
			c.Through = max(c.Through, d.At)
		}
		if due := d.At.Add(CheckDelay); found && (c.Due == 0 || due < c.Due) {
			c.Due = due
		}
	}
	return c
}

// judge finds the first duty that has missed a deadline.
func (s *Series) judge(w *model.Workflow, d Deadline, live map[Duty]*model.Run) (notice command.Notice, missed bool) {
	for duty := range s.Owing(w, d) {
		standing := s.StandingOf(w, duty)
		if r := live[duty]; r != nil {
			began := r.StartedAt != 0 && r.StartedAt <= d.At.Add(CheckDelay)
			standing = Standing{Why: fmt.Sprintf("run %s is %s", r.ID, r.State), Began: began, Run: r.ID, State: r.State}
		}
		if d.Finish || !standing.Began {
			return command.Notice{Text: s.Promise(d, duty) + ", and " + standing.Why, Run: standing.Run, State: standing.State}, true
		}
	}
	return notice, false
}
