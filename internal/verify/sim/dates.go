package sim

import (
	"fmt"
	"time"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/lang/calendar"
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/state/model"
)

// The workflows that depend on each other's dates. Both waiter and gatherer need twice, which has times, and feed, which has none.
var twicePath, feedPath, waiterPath, gathererPath = pathOf("twice"), pathOf("feed"), pathOf("waiter"), pathOf("gatherer")

// twiceAt is the times of day of twice.
var twiceAt = [...]time.Duration{14 * time.Second, 18 * time.Second}

func (s *simulation) datedFile() string {
	script := func() string {
		return pick(s, "ok", "1s ok", "fail then 1s ok", "ok then flake then ok then fail then ok")
	}
	return fmt.Sprintf(`[{name: twice, schedule: {cron: "14,18 0 0 * * *", missed: %s}, recovery: auto, tasks: [{name: a, command: %s}]},
		{name: feed, schedule: {overlap: %s}, tasks: [{name: a, command: %s}]},
		{name: waiter, schedule: {overlap: allow}, tasks: [{name: twice, wait: {workflow: twice}, timeout: 15s}, {name: feed, wait: {workflow: feed}, timeout: 15s}]},
		{name: gatherer, trigger: {all: [twice, feed]}, tasks: [{name: a, command: %s}]}]`,
		pick(s, "all", "skip"), script(), pick(s, "allow", "queue"), script(), script())
}

// operateDates makes one random request about dates, once the cluster's format has them.
func (s *simulation) operateDates() {
	if s.leader == nil || s.leader.machine.NextFormat(0) == command.FirstFormat {
		return
	}
	var applied bool
	s.read(func(view fsm.View) { applied = view.Workflow(twicePath) != nil })
	if !applied {
		s.tolerate(s.apply(s.datedFile()))
		return
	}
	date := Epoch.AddDate(0, 0, -s.random.IntN(2)).Format(time.DateOnly)
	var err error
	switch s.random.IntN(10) {
	case 0, 1, 2, 3, 4, 5:
		_, err = s.requests.StartWith(impatient, s.caller(), pick(s, feedPath, waiterPath), client.StartOptions{Date: date})
	case 6:
		_, err = s.requests.Backfill(impatient, s.caller(), twicePath, client.BackfillRequest{From: date, To: date})
	case 7, 8:
		request := client.RerunRequest{Date: date, Downstream: s.random.IntN(3) > 0}
		_, err = s.requests.Rerun(impatient, s.caller(), pick(s, twicePath, feedPath), request, anyWorkflow)
	default:
		s.do(command.Command{CancelBackfill: &command.CancelBackfill{Workflow: pick(s, twicePath, gathererPath)}})
	}
	s.tolerate(err)
}

// dateBooks is what the checker has seen of those workflows. It reads none of the state's records of dates.
type dateBooks struct {
	applied model.Time
	// ranAt holds the times for which twice has had a run, and succeededAt those for which one has succeeded.
	ranAt, succeededAt map[model.Time]bool
	// latestFeed is the newest run of feed for each date, and fed says that it has succeeded.
	latestFeed map[calendar.Date]model.RunID
	fed        map[calendar.Date]bool
	gathered   map[calendar.Date]model.RunID
}

func newDateBooks() dateBooks {
	return dateBooks{
		ranAt: map[model.Time]bool{}, succeededAt: map[model.Time]bool{},
		latestFeed: map[calendar.Date]model.RunID{}, fed: map[calendar.Date]bool{}, gathered: map[calendar.Date]model.RunID{},
	}
}

// twiceOn reports whether twice has succeeded for a date, and whether it owes nothing on it.
func (b *dateBooks) twiceOn(date calendar.Date) (succeeded, notDue bool) {
	midnight := model.TimeOf(calendar.UTCDays.Start(date))
	first, second := midnight.Add(twiceAt[0]), midnight.Add(twiceAt[1])
	appliedBetween := first <= b.applied && b.applied < second
	return b.succeededAt[second] && (b.succeededAt[first] || appliedBetween), second <= b.applied && !b.ranAt[first] && !b.ranAt[second]
}

func (k *checker) checkDates(view fsm.View, event model.Change) {
	b, r := &k.dates, view.Run(event.Run)
	switch {
	case event.Kind == model.ChangeWorkflow && event.Subject == twicePath:
		b.applied = view.Workflow(twicePath).Schedule.Anchor
	case r == nil || b.applied == 0:
	case event.Kind == model.ChangeTask && r.Path == waiterPath && event.State == model.TaskSucceeded.String():
		i, _ := r.Find(event.Task)
		succeeded, notDue := b.twiceOn(r.Day.Date)
		if event.Task == "feed" {
			succeeded, notDue = b.fed[r.Day.Date], false
		}
		// With no output, an operator has ended the wait.
		if due := r.Tasks[i].Outputs["due"]; due == "true" && !succeeded || due == "false" && !notDue {
			k.fail("early: run %s passed its wait for %s of %s, with due=%s", r.ID, event.Task, r.Day.Date, due)
		}
	case event.Kind == model.ChangeRun:
		k.noteDatedRun(r, event.State == model.RunSucceeded.String())
	}
}

func (k *checker) noteDatedRun(r *model.Run, succeeds bool) {
	b, date := &k.dates, r.Day.Date
	switch {
	case r.Path == twicePath && r.IsForOccurrence():
		b.ranAt[r.ScheduledAt], b.succeededAt[r.ScheduledAt] = true, b.succeededAt[r.ScheduledAt] || succeeds
	case r.Path == feedPath && r.ID > b.latestFeed[date]:
		b.latestFeed[date], b.fed[date] = r.ID, succeeds
	case r.Path == feedPath && r.ID == b.latestFeed[date]:
		b.fed[date] = b.fed[date] || succeeds
	case r.Path == gathererPath && r.Trigger == model.TriggerWorkflow && b.gathered[date] != r.ID:
		if succeeded, _ := b.twiceOn(date); !succeeded || !b.fed[date] {
			k.fail("early: run %s of %s was triggered for %s", r.ID, r.Path, date)
		}
		if b.gathered[date] != 0 {
			k.fail("doubled: runs %s and %s of %s were both triggered for %s", b.gathered[date], r.ID, r.Path, date)
		}
		b.gathered[date] = r.ID
	}
}

// expectGathered requires, of a cluster at rest, a run for each date for which both workflows have succeeded.
func (s *simulation) expectGathered() {
	s.read(func(view fsm.View) {
		for date := range s.checker.dates.fed {
			both := view.Workflow(twicePath).Dates.Succeeded(date) && view.Workflow(feedPath).Dates.Succeeded(date)
			if both && s.checker.dates.gathered[date] == 0 {
				s.fail("silence: nothing has triggered %s for %s", gathererPath, date)
			}
		}
	})
}
