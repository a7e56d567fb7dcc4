package workflow

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/reprise/reprise/internal/lang/calendar"
)

func TestTimetableOccurrences(t *testing.T) {
	applied := time.Date(2027, 1, 10, 23, 30, 0, 500, time.UTC) // a Sunday; Monday in Berlin
	from := time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)
	const week = Duration(7 * 24 * time.Hour)
	for name, c := range map[string]struct {
		schedule Schedule
		want     string
	}{
		"at":                  {Schedule{At: "2027-03-01 09:00", Timezone: "Europe/Berlin"}, "03-01T08:00:00 end"},
		"every reaches back":  {Schedule{Every: week}, "01-03T23:30:00 01-10T23:30:00 01-17T23:30:00"},
		"every from start":    {Schedule{Every: week, Start: "2027-02-01 12:00", End: "2027-02-08"}, "02-01T12:00:00 02-08T12:00:00 end"},
		"cron includes both":  {Schedule{Cron: "@daily", Start: "2027-02-01", End: "2027-02-02T00:00Z"}, "02-01T00:00:00 02-02T00:00:00 end"},
		"continuous":          {Schedule{Continuous: true, Start: "2027-02-01", End: "2027-02-01T00:00:00.001Z"}, "02-01T00:00:00 02-01T00:00:00.001 end"},
		"weeks reach back":    {Schedule{Repeat: &Repeat{Weeks: 2, On: []string{"sat"}}}, "01-09T00:00:00 01-23T00:00:00"},
		"weeks in the zone":   {Schedule{Repeat: &Repeat{Weeks: 2, On: []string{"sat"}, At: "05:00"}, Timezone: "Europe/Berlin"}, "01-02T04:00:00 01-16T04:00:00"},
		"weekday of start":    {Schedule{Repeat: &Repeat{Weeks: 3}, Start: "2027-02-03T08:00Z", Timezone: "Asia/Tokyo"}, "02-03T08:00:00 02-24T08:00:00"},
		"short months":        {Schedule{Repeat: &Repeat{Months: 1}, Start: "2027-01-31 06:00"}, "01-31T06:00:00 02-28T06:00:00 03-31T06:00:00"},
		"ordinals":            {Schedule{Repeat: &Repeat{Months: 2, On: []string{"Last", "2nd Tue", "15th"}}}, "01-12T00:00:00 01-15T00:00:00 01-31T00:00:00 03-09T00:00:00"},
		"start in a gap":      {Schedule{Repeat: &Repeat{Days: 1}, Start: "2027-03-28 02:30", Timezone: "Europe/Berlin"}, "03-28T01:00:00 03-29T00:30:00"},
		"interval within day": {Schedule{Repeat: &Repeat{Days: 3, At: "9am", Every: Duration(time.Hour), Until: "10:00"}}, "01-01T09:00:00 01-01T10:00:00 01-04T09:00:00"},
	} {
		table, err := c.schedule.Timetable(applied)
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		cursor := from
		for want := range strings.FieldsSeq(c.want) {
			got := "end"
			if next, ok := table.Next(cursor); ok {
				cursor, got = next, next.Format("01-02T15:04:05.999999999")
			}
			if got != want {
				t.Errorf("%s: got %s, want %s", name, got, want)
			}
		}
	}
	for _, onDemand := range []*Schedule{nil, {OnStart: true}} {
		if table, err := onDemand.Timetable(applied); table != nil || err != nil {
			t.Errorf("on demand: got %v, %v", table, err)
		}
	}
}

func TestTimetableErrorsNameTheirKey(t *testing.T) {
	const hour = Duration(time.Hour)
	for key, schedules := range map[string][]Schedule{
		"timezone":      {{Cron: "@daily", Timezone: "Local"}},
		"cron":          {{Cron: "0 0 30 2 *"}, {Cron: "@yearly", Start: "2027-02-01", End: "2027-03-01"}},
		"at":            {{At: "soon"}, {At: "2027-03-01", End: "2027-02-01"}},
		"every":         {{Every: -hour}, {Every: hour + 1}},
		"start":         {{Every: hour, Start: "01/02/2027"}},
		"end":           {{Every: hour, End: "never"}, {Every: hour, Start: "2027-03-02", End: "2027-03-01"}},
		"repeat":        {{Repeat: &Repeat{}}, {Repeat: &Repeat{Days: 1, Weeks: 1}}},
		"repeat.days":   {{Repeat: &Repeat{Days: -1}}},
		"repeat.months": {{Repeat: &Repeat{Months: 121}}},
		"repeat.on": {
			{Repeat: &Repeat{Days: 1, On: []string{"monday"}}}, {Repeat: &Repeat{Weeks: 1, On: []string{"15"}}},
			{Repeat: &Repeat{Months: 1, On: []string{"monday"}}}, {Repeat: &Repeat{Months: 1, On: []string{"99"}}},
			{Repeat: &Repeat{Months: 1, On: []string{"fifth friday"}}}, {Repeat: &Repeat{Months: 1, On: []string{""}}},
		},
		"repeat.at":    {{Repeat: &Repeat{Days: 1, At: "25:00"}}, {Repeat: &Repeat{Days: 1, At: "09:00Z"}}},
		"repeat.every": {{Repeat: &Repeat{Days: 1, Every: 24 * hour}}, {Repeat: &Repeat{Days: 1, Every: 1}}},
		"repeat.until": {{Repeat: &Repeat{Days: 1, Until: "10:00"}}, {Repeat: &Repeat{Days: 1, At: "22:00", Every: hour, Until: "02:00"}}},
	} {
		for i, schedule := range schedules {
			_, err := schedule.Timetable(time.Unix(0, 0))
			if keyed, ok := errors.AsType[*calendar.KeyError](err); !ok || keyed.Key != key {
				t.Errorf("%s, case %d: got %v", key, i, err)
			}
		}
	}
}

func TestScheduleInWords(t *testing.T) {
	for want, schedule := range map[string]*Schedule{
		"on demand":                                      nil,
		"on start":                                       {OnStart: true},
		"continuous":                                     {Continuous: true},
		"once at 2027-03-01 09:00":                       {At: "2027-03-01 09:00"},
		"every 90s, 5 times":                             {Every: Duration(90 * time.Second), Times: 5},
		"every 1h, starting 2027-03-01":                  {Every: Duration(time.Hour), Start: "2027-03-01"},
		"at 02:00 every day (Europe/Berlin)":             {Cron: "0 2 * * *", Timezone: "europe/berlin"},
		"at 09:00 and 17:00 on weekdays":                 {Cron: "0 9,17 * * MON-FRI"},
		"at 00:00 on the 1st of January":                 {Cron: "@yearly"},
		"at 00:00 on the last day of every month":        {Cron: "0 0 L * *"},
		"every 15 minutes":                               {Cron: "*/15 * * * *"},
		"every second":                                   {Cron: "* * * * * *"},
		"every hour at :05 on Sunday":                    {Cron: "5 * * * 7"},
		"cron */45 * * * *":                              {Cron: "*/45 * * * *"},
		"cron 5 4 L-2 * *":                               {Cron: "5 4 L-2 * *"},
		"cron 0 0 13 * 5":                                {Cron: "0 0 13 * 5"},
		"every 2 weeks on Saturday at 05:00":             {Repeat: &Repeat{Weeks: 2, On: []string{"sat"}, At: "5:00"}},
		"every month on the 12th and the last Friday":    {Repeat: &Repeat{Months: 1, On: []string{"12", "last fri"}}},
		"every 3 days, every 20m from 09:00 until 17:00": {Repeat: &Repeat{Days: 3, At: "09:00", Every: Duration(20 * time.Minute), Until: "5pm"}},
	} {
		if got := schedule.String(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
