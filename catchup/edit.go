package catchup

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/reprise/reprise/internal/lang/calendar"
	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/state/model"
	"github.com/reprise/reprise/workflow"
)

// Edit plans what applying a definition does to a schedule. Old is nil for a new
// workflow. The result is nil if the schedule's position stays as it is.
func Edit(old *model.Workflow, definition *workflow.Workflow, now model.Time, calendars func(string) *workflow.Calendar) (*command.Timing, error) {
	rules := cmp.Or(definition.Schedule, &workflow.Schedule{})
	timing := &command.Timing{Anchor: now, Cursor: now, Afresh: old == nil || old.Rules().Kind() != rules.Kind()}
	if !timing.Afresh && sameGrid(old.Rules(), rules) {
		timing.Anchor = old.Schedule.Anchor
	}
	series, err := NewSeries(definition.Path(), rules, timing.Anchor, calendars)
	if err != nil {
		return nil, err
	}
	var before *Series
	if old != nil {
		before, err = NewSeries(old.Path, old.Rules(), old.Schedule.Anchor, calendars)
		if err != nil {
			before = &Series{rules: old.Rules(), days: calendar.UTCDays} // a schedule that no longer compiles must still be mendable
		}
	}

	switch {
	case rules.At != "" && (timing.Afresh || before.next(0) != series.next(0)):
		timing.Afresh, timing.At = true, series.next(0)
		timing.Cursor = min(now, timing.At-1)
		if err := checkNotPast(rules, timing.At, now); err != nil {
			return nil, err
		}
	case old == nil && series.table != nil && series.next(now) == 0:
		return nil, errors.New("the schedule never fires: its end has passed")
	case rules.Workdays != "" && series.next(now) != 0 && series.onlyOnDaysOff(now):
		return nil, fmt.Errorf("the schedule never fires: all of its times are on days off in calendar %s; `shift: next` would move them", rules.Workdays)
	case old != nil && !timing.Afresh && (rules.At != "" || sameTimes(old.Rules(), rules) && !old.Spent()):
		if old.Rules().Jitter == rules.Jitter && slices.Equal(old.Rules().Except, rules.Except) && old.Rules().Workdays == rules.Workdays {
			return nil, nil
		}
		// The occurrences are the same, so the one in hand is kept and only looked at again.
		return &command.Timing{Anchor: old.Schedule.Anchor, Due: series.next(old.Schedule.Cursor), Today: series.today(old.Schedule.Cursor)}, nil
	}
	if old != nil {
		timing.Closing, timing.Today = closing(old, before, now), series.today(now)
	}
	timing.Due = series.DueAfter(timing.Cursor)
	return timing, nil
}

// Afresh plans a schedule that starts from its next time with no count: a reset, or a copy.
func Afresh(series *Series, anchor, now model.Time) *command.Timing {
	return &command.Timing{Anchor: anchor, Cursor: now, Due: series.DueAfter(now), Afresh: true}
}

// Reset is Afresh for an existing schedule.
func Reset(w *model.Workflow, series *Series, now model.Time) *command.Timing {
	timing := Afresh(series, w.Schedule.Anchor, now)
	timing.Closing, timing.Today = closing(w, series, now), series.today(now)
	return timing
}

// closing settles what is due, so that moving the cursor passes over nothing in silence.
func closing(w *model.Workflow, series *Series, now model.Time) *command.Fire {
	if next := series.next(w.Schedule.Cursor); w.Spent() || next == 0 || next > now || w.Rules().Continuous {
		return nil
	}
	p := planner{Series: series, w: w, now: now, fire: Plan(w, series, now, now+1)}
	// What is left had yet to wait out its jitter or, if it is an at, the pause.
	for part := range p.stretches(p.fire.Cursor, now) {
		switch {
		case w.Schedule.Paused:
			p.skip(part, model.SkipPaused)
		case part.excluded:
			p.skip(part, model.SkipExcluded)
		default:
			p.skip(part, model.SkipMissed)
		}
	}
	p.fire.Due = p.DueAfter(p.fire.Cursor)
	return p.fire
}

// sameGrid reports whether two schedules of one kind may count from the same anchor.
func sameGrid(a, b *workflow.Schedule) bool {
	return a.Every == b.Every && a.Start == b.Start && reflect.DeepEqual(a.Repeat, b.Repeat)
}

func sameTimes(a, b *workflow.Schedule) bool {
	return sameGrid(a, b) && a.Cron == b.Cron && a.Timezone == b.Timezone && a.End == b.End && sameMoves(a, b)
}

func checkNotPast(rules *workflow.Schedule, at, now model.Time) error {
	if now.Sub(at) <= limits.AtInThePast {
		return nil
	}
	zone, err := calendar.Zone(rules.Timezone)
	if err != nil {
		return err
	}
	const layout = "2006-01-02 15:04:05 -07:00"
	return fmt.Errorf("at: %q is in the past: it was read as %s (%s), where it is now %s",
		rules.At, at.Std().In(zone).Format(layout), zone, now.Std().In(zone).Format(layout))
}
