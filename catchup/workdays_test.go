package catchup_test

import (
	"testing"

	"github.com/reprise/reprise/internal/verify/sim"
)

// The simulation begins on Monday, 1 March 2027.
func bank(dates string) string { return "{kind: calendar, name: bank, dates: [" + dates + "]}" }

func TestCatchUpAndBackfillFollowTheWorkingDays(t *testing.T) {
	for shift, want := range map[string]struct{ runs, skips string }{
		"skip":     {"catch_up@102h0m0s", "excluded 1 54h0m0s-54h0m0s, excluded 1 126h0m0s-126h0m0s"},
		"next":     {"catch_up@6h0m0s catch_up@78h0m0s catch_up@102h0m0s catch_up@174h0m0s", ""}, // the first is from Saturday, 27 February
		"previous": {"catch_up@30h0m0s catch_up@102h0m0s", ""},
	} {
		sim.Play(t, func(s *sim.Scenario) {
			s.Apply(bank("2027-03-03"))
			s.Schedule(`cron: "0 6 * * wed,fri,sat", workdays: bank, missed: all, missed_window: 9d, shift: `+shift, "ok")
			s.Outage("180h")
			s.Wait("1s")
			s.RunsAre("w", want.runs)
			s.SkipsAre("w", want.skips)
			runs := len(s.Began())
			s.Must(s.Backfill("w", "0s", "180h", true))
			s.Wait("1s")
			s.Is(len(s.Began()) == 2*runs, "true")
		})
	}
}

func TestAnEditedCalendarMovesTheNextTime(t *testing.T) {
	sim.Play(t, func(s *sim.Scenario) {
		s.Apply(bank("2027-03-01"))
		s.Schedule(`repeat: {months: 1, on: 1st workday, at: "00:00:10"}, workdays: bank`, "ok")
		s.Is(len(s.Apply(bank("")).Warnings), "0")
		s.Wait("15s")
		s.RunsAre("w", "10s")
		s.Says(s.Apply(bank("2027-03-01")).Warnings, "which has already passed; the next is now 2027-03-02T00:00:10Z")
	})
}

func TestWhatIsOwedKeepsItsCalendar(t *testing.T) {
	sim.Play(t, func(s *sim.Scenario) {
		s.Apply(bank("2027-03-03"))
		s.Schedule(`cron: "0 6 * * *", workdays: bank, shift: next, missed: all, missed_window: 9d`, "1s")
		s.Outage("110h")
		s.Apply(bank("2027-03-04"))
		s.Wait("5s")
		s.RunsAre("w", "catch_up@6h0m0s catch_up@30h0m0s catch_up@78h0m0s catch_up@102h0m0s")
	})
}

func TestWorkdaysAreChecked(t *testing.T) {
	s := sim.New(t)
	s.Says(s.Apply("{kind: calendar, name: bank, through: 2027-03-30}").Warnings, "known only through 2027-03-30")
	s.Is(s.Apply("{kind: calendar, name: bank, through: 2027-03-31}").Warnings, "[]")
	for keys, want := range map[string]string{
		`cron: "0 6 * * sat", workdays: bank`:             "all of its times are on days off",
		`cron: "0 6 * * *", workdays: none`:               "there is no calendar none",
		`cron: "0 6 * * *", shift: next`:                  "this needs `workdays`",
		`repeat: {months: 1, on: last workday}`:           "this needs `workdays`",
		`every: 1h, workdays: bank, shift: next`:          "only the times of `cron` and `repeat`",
		`repeat: {weeks: 1, on: 8th workday}`:             "is not a weekday",
		`at: 2027-05-01, workdays: bank, shift: previous`: "names its own day",
	} {
		_, err := s.TryApply("{name: w, schedule: {"+keys+"}, tasks: [{name: a, command: ok}]}", false)
		s.Says(err, want)
	}
	s.Apply("{kind: calendar, name: bank, weekend: []}")
	s.Schedule(`cron: "0 6 * * sat", workdays: bank`, "ok")
}
