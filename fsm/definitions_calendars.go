package fsm

import (
	"iter"
	"slices"
	"time"

	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/state/model"
	"github.com/reprise/reprise/workflow"
)

// calendarEdit is an edit that has yet to reach some of the workflows that use the calendar.
type calendarEdit struct {
	Calendar string `cbor:"1,keyasint"`
	// Next is the least id among them.
	Next model.WorkflowID `cbor:"2,keyasint,omitempty"`
}

func (s *state) putCalendar(calendar *workflow.Calendar) {
	if _, edited := s.calendars.Set(calendar.Name, calendar); !edited || !s.rules().replansWorkdays {
		return
	}
	s.CalendarEdits = slices.DeleteFunc(slices.Clone(s.CalendarEdits), func(e calendarEdit) bool { return e.Calendar == calendar.Name })
	s.CalendarEdits = append(s.CalendarEdits, calendarEdit{Calendar: calendar.Name})
	s.spreadCalendarEdits()
}

// spreadCalendarEdits has the planner look at once at the schedules whose next time may have moved.
func (s *state) spreadCalendarEdits() {
	for ; len(s.CalendarEdits) > 0; s.CalendarEdits = s.CalendarEdits[1:] {
		edit := s.CalendarEdits[0]
		for id := range s.calendarUsers.withFrom(edit.Calendar, edit.Next) {
			if !s.hasSteps(noOwner) {
				s.CalendarEdits = slices.Concat([]calendarEdit{{edit.Calendar, id}}, s.CalendarEdits[1:])
				return
			}
			s.spend(noOwner, 1)
			if w := s.editWorkflow(id); w.Rules().Workdays == edit.Calendar && w.Rules().MovesWithWorkdays() {
				w.Schedule.Due = earliest(w.Schedule.Due, s.Now)
				w.Schedule.Epoch++
				s.relist(w)
			}
		}
	}
	s.CalendarEdits = nil
}

// movingCalendar returns the calendar with which a schedule's times move, or nil.
func (s *state) movingCalendar(rules *workflow.Schedule) *workflow.Calendar {
	if !rules.MovesWithWorkdays() {
		return nil
	}
	return View{s}.Calendar(rules.Workdays)
}

// CalendarUsers yields the workflows that name a calendar.
func (v View) CalendarUsers(name string) iter.Seq[*model.Workflow] {
	return func(yield func(*model.Workflow) bool) {
		for id := range v.s.calendarUsers.with(name) {
			if !yield(v.WorkflowByID(id)) {
				return
			}
		}
	}
}

// CalendarsEnding returns the calendars in use that will soon be past the last day for which they are known.
func (v View) CalendarsEnding(now time.Time) []*workflow.Calendar {
	return slices.DeleteFunc(v.Calendars(), func(calendar *workflow.Calendar) bool {
		_, used := v.s.calendarUsers.firstWith(calendar.Name)
		return !used || !calendar.EndsBefore(now.Add(limits.CalendarNotice))
	})
}
