package fsm

import (
	"cmp"
	"slices"

	"github.com/reprise/reprise/internal/lang/calendar"
	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/state/model"
)

// This file records for which dates each workflow has succeeded. The leader tells each run of a schedule
// which occurrence came before it, and whether it opens or closes its date, so no calendar is needed here.

// dateIndexes is the part of the indexes that concerns dates.
type dateIndexes struct {
	// awaiters pairs a path with the other workflows whose definitions wait for it.
	awaiters *pairs[string, model.WorkflowID]
	// awaiting pairs a date of a workflow or of an event with the tasks that wait for it now.
	awaiting *pairs[string, taskKey]
	// awaitingOwn counts those of a run's tasks that wait for its own workflow.
	awaitingOwn map[model.RunID]int32

	eventAges    *pairs[model.Time, string]
	eventBytesIn map[string]int
	eventBytes   int
}

func newDateIndexes() dateIndexes {
	return dateIndexes{
		awaiters: newPairs[string, model.WorkflowID](), awaiting: newPairs[string, taskKey](), awaitingOwn: map[model.RunID]int32{},
		eventAges: newPairs[model.Time, string](), eventBytesIn: map[string]int{},
	}
}

// KeepsDates reports whether the cluster's format records the outcomes of dates.
func (v View) KeepsDates() bool { return v.s.rules().keepsDates }

func (s *state) today() calendar.Date { return calendar.UTCDate(s.Now.Std()) }

// dateAt is for a run that no leader has planned. It uses only the cluster's own rules for the zone, and is zero without them.
func (s *state) dateAt(w *model.Workflow, at model.Time) calendar.Date {
	zone := s.parsedZones.Find(w.Rules().Timezone)
	if zone == nil {
		return 0
	}
	days, _ := calendar.NewDays(zone, w.Rules().DayStarts) // an apply has checked it
	return days.Of(at.Std())
}

// newScheduledRun makes the run for an occurrence that the schedule has counted.
func (s *state) newScheduledRun(w *workflowRecord, trigger model.Trigger, at model.Time, day model.Day) *runRecord {
	r := s.newRun(w, trigger, at)
	if r.Day = day; day.Occurrence && w.Schedule.Made == int64(w.Rules().Times) {
		r.Day.Closes = true // the count is used up
	}
	return r
}

// noteRun gives a new run its date, and makes it the run on which that date depends.
func (s *state) noteRun(w *workflowRecord, r *runRecord) {
	if !s.rules().keepsDates {
		return
	}
	if r.Day.Date == 0 {
		r.Day.Date = s.dateAt(&w.Workflow, r.ScheduledAt)
	}
	date, timed := r.Day.Date, w.Rules().HasTimes()
	if date == 0 || timed && (!r.Day.Occurrence || w.Dates.Succeeded(date)) {
		return
	}
	open := s.openDate(w, date)
	if open.Again && r.Trigger != model.TriggerSchedule && r.Trigger != model.TriggerCatchUp {
		r.Repeats = true
	}
	if !timed || isInTheWay(open, &r.Run) {
		open.Run, open.At, open.Ended = r.ID, r.ScheduledAt, 0
	}
}

func isInTheWay(open *model.OpenDate, r *model.Run) bool {
	earlier := r.ScheduledAt < open.At || r.ScheduledAt == open.At && r.ID >= open.Run
	return (open.Run == 0 || earlier) && !open.HasMet(r.ScheduledAt)
}

// openDate returns the record of a date, which from now on has not succeeded.
func (s *state) openDate(w *workflowRecord, date calendar.Date) *model.OpenDate {
	if w.Dates == nil {
		w.Dates = &model.Dates{}
	}
	d := w.Dates
	if d.Find(date) == nil {
		s.trimDates(d)
		at, _ := d.Position(date)
		d.Open, d.Done = slices.Insert(d.Open, at, model.OpenDate{Date: date}), d.Done.Without(date)
	}
	open := d.Find(date)
	open.Touched = s.today()
	return open
}

// trimDates makes room for a date. What is forgotten counts as not having succeeded.
func (s *state) trimDates(d *model.Dates) {
	d.Open = slices.DeleteFunc(d.Open, func(o model.OpenDate) bool { return o.Touched < s.today()-limits.DateMemoryDays })
	if len(d.Open) >= limits.OpenDates {
		stalest := slices.MinFunc(d.Open, func(a, b model.OpenDate) int { return cmp.Compare(a.Touched, b.Touched) })
		at, _ := d.Position(stalest.Date)
		d.Open = slices.Delete(d.Open, at, at+1)
	}
}

// trimStretches forgets the successes of unfinished dates, the oldest date's first, once there are too many gaps between them.
func trimStretches(d *model.Dates) {
	room := limits.DateStretches
	for i := len(d.Open) - 1; i >= 0; i-- {
		o := &d.Open[i]
		if len(o.Met) > room {
			o.Met = append([]model.Stretch(nil), o.Met[:room]...)
		}
		room -= len(o.Met)
	}
}

// noteEnd records how a run ended, and reports whether its workflow has thereby succeeded for its date.
func (s *state) noteEnd(w *workflowRecord, r *runRecord) (completed bool) {
	date := r.Day.Date
	if !w.Counts(&r.Run) || w.Dates.Succeeded(date) {
		return false
	}
	open, timed := s.openDate(w, date), w.Rules().HasTimes()
	if r.State != model.RunSucceeded {
		if !timed || isInTheWay(open, &r.Run) {
			open.Run, open.At, open.Ended = r.ID, r.ScheduledAt, r.State
		}
		return false
	}
	part := model.WholeDate
	if timed {
		part = r.Stretch()
	}
	return s.meet(w, open, part)
}

// meet records that a part of a date is owed no longer, and reports whether that was the last.
func (s *state) meet(w *workflowRecord, open *model.OpenDate, part model.Stretch) (completed bool) {
	gaps := len(open.Met)
	if open.Meet(part); open.HasMet(open.At) {
		open.Run, open.At, open.Ended = 0, 0, 0
	}
	date, releases, d := open.Date, open.Releases, w.Dates
	if open.Met[0] != model.WholeDate || w.Schedule.RerunOf(date) != nil {
		if len(open.Met) > max(gaps, 1) {
			trimStretches(d)
		}
		return false
	}
	at, _ := d.Position(date)
	if d.Open, d.Done = slices.Delete(d.Open, at, at+1), d.Done.With(date, s.today()); len(d.Open) == 0 {
		d.Open = nil
	}
	s.wakeListeners(s.awaitingTasks(workflowKey(w.Path, date)), wasDue)
	s.releaseReruns(model.WorkflowDate{Workflow: w.ID, Date: date}, releases)
	return true
}

// bridgeMove lets a date succeed although its schedule was moved in the middle of it: the times that the
// move passed over are not owed. A date on which nothing had fallen due before the move gets no such help.
func (s *state) bridgeMove(w *workflowRecord, from model.Time, today *command.Today) {
	if today == nil || from < today.Began || !w.Rules().HasTimes() {
		return
	}
	open := w.Dates.Find(today.Date)
	if open == nil {
		return
	}
	part := model.Stretch{After: from, Through: w.Schedule.Cursor}
	if today.Over {
		part.Through = model.WholeDate.Through
	}
	if part.Through > part.After && s.meet(w, open, part) {
		s.tellFollowers(ending{Path: w.Path, ScheduledAt: from, Day: model.Day{Date: today.Date}, Completes: true, OnlyGathers: true})
	}
}

// beginDates is the moment from which the outcomes of dates are known.
func (s *state) beginDates() {
	for _, w := range s.workflows.Values() {
		s.editWorkflow(w.ID).TimesSince = s.Now
	}
}

// hasSucceeded reports whether an occurrence is known to have succeeded. A date does without
// those from before w got its times, and after its count ran out.
func hasSucceeded(w *model.Workflow, at model.Time, day model.Day) bool {
	return (at > w.TimesSince && at <= w.Schedule.Cursor || day.Opens && day.Closes) && (w.Dates.Succeeded(day.Date) || w.Dates.Find(day.Date).HasMet(at))
}

func (s *state) setVariables(c *command.SetVariables) command.Outcome {
	w := s.editPath(c.Workflow)
	switch {
	case w == nil:
		return noSuchWorkflow(c.Workflow)
	case w.Revision.Number != c.Revision:
		return stale
	case w.Saved == nil && len(c.Values) > 0:
		w.Saved = map[string]model.SavedVariable{}
	}
	for name, value := range c.Values {
		saved := w.Saved[name] // it keeps its time, so a rerun of an old date still cannot replace it
		saved.Value, saved.Run = value, 0
		w.Saved[name] = saved
	}
	s.emit(model.Change{Kind: model.ChangeWorkflow, Subject: w.Path, State: "variables"})
	return done
}
