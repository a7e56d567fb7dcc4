package calendar

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

// awkwardDays each lie at or near a change of clocks.
var awkwardDays = []struct{ zone, day string }{
	{"UTC", "2028-02-29"},
	{"America/New_York", "2027-03-14"}, {"America/New_York", "2027-11-07"},
	{"America/New_York", "2040-12-31"}, {"Europe/Berlin", "2040-10-28"}, {"Europe/Berlin", "2100-03-28"},
	{"Australia/Lord_Howe", "2027-04-04"}, {"Australia/Lord_Howe", "2027-10-03"}, {"Australia/Lord_Howe", "2040-12-31"},
	{"America/Santiago", "2027-04-04"}, {"America/Santiago", "2027-09-05"},
	{"Africa/Cairo", "2027-04-30"}, {"Africa/Cairo", "2027-10-29"},
	{"America/Havana", "2027-11-07"}, {"Europe/Dublin", "2027-10-31"}, {"Africa/Casablanca", "2027-02-07"},
	{"Antarctica/Troll", "2027-10-31"}, {"Pacific/Chatham", "2027-09-26"}, {"Asia/Kathmandu", "1986-01-01"},
	{"Pacific/Apia", "2011-12-30"}, {"Pacific/Kwajalein", "1969-09-30"}, {"America/Ciudad_Juarez", "2022-11-30"},
}

// The walk moves in ticks, so its schedules keep to multiples of one.
const tick = 5 * time.Minute

func wall(t time.Time, zone *time.Location) time.Time {
	t = t.In(zone)
	return time.Date(t.Year(), t.Month(), t.Day(), t.Hour(), t.Minute(), t.Second(), 0, time.UTC)
}

// walk finds occurrences by watching the clock, and shares no code with wallClock.
func walk(zone *time.Location, from, to time.Time, fixed bool, matches func(time.Time) bool) (found []time.Time) {
	highest := wall(from, zone)
	for t := from.Add(tick); !t.After(to); t = t.Add(tick) {
		shown := wall(t, zone)
		fires := !fixed && matches(shown)
		for fixed && highest.Before(shown) {
			highest = highest.Add(tick)
			fires = fires || matches(highest)
		}
		if fires {
			found = append(found, t)
		}
	}
	return found
}

func compareWithWalk(t *testing.T, random *rand.Rand, name string, table Timetable, from, to time.Time, want []time.Time) {
	t.Helper()
	upTo := func(limit time.Time) int {
		n, _ := slices.BinarySearchFunc(want, limit.Add(1), time.Time.Compare)
		return n
	}
	nudges := []time.Duration{-time.Millisecond, -1, 0, 0, 1, time.Minute}
	pick := func() time.Time {
		ticks := 1 + random.Int64N(int64(to.Sub(from)/tick)-1)
		return from.Add(time.Duration(ticks)*tick + nudges[random.IntN(len(nudges))])
	}
	probes := append([]time.Time{from}, want...)
	for _, occurrence := range want {
		probes = append(probes, occurrence.Add(-time.Millisecond))
	}
	for range 100 {
		probes = append(probes, pick())
	}
	for _, after := range probes {
		i := upTo(after)
		next, ok := table.Next(after)
		if i < len(want) && !next.Equal(want[i]) || i == len(want) && ok && !next.After(to) {
			t.Fatalf("%s: Next(%s) = %s, want the first of %v", name, stamp(after), stamp(next), want[i:min(i+1, len(want))])
		}
		until := pick()
		if len(want) > 0 && random.IntN(2) == 0 {
			until = want[random.IntN(len(want))]
		}
		wantN, wantLast := max(upTo(until)-i, 0), time.Time{}
		if wantN > 0 {
			wantLast = want[upTo(until)-1]
		}
		if n, last := table.Count(after, until); n != int64(wantN) || !last.Equal(wantLast) {
			t.Fatalf("%s: Count(%s, %s) = %d, %s; want %d, %s", name, stamp(after), stamp(until), n, last, wantN, wantLast)
		}
	}
}

type fieldModel struct {
	text    string
	matches func(time.Time) bool
}

func lastDate(t time.Time) int { return t.AddDate(0, 0, 1-t.Day()).AddDate(0, 1, -1).Day() }

// nearestWorkday searches the month of t for the weekday closest to target.
func nearestWorkday(t time.Time, target int) int {
	for _, day := range []int{target, target - 1, target + 1, target - 2, target + 2} {
		weekday := t.AddDate(0, 0, day-t.Day()).Weekday()
		if target <= lastDate(t) && day >= 1 && day <= lastDate(t) && weekday != time.Saturday && weekday != time.Sunday {
			return day
		}
	}
	return 0
}

func TestCronAgreesWithAWalk(t *testing.T) {
	anything := fieldModel{"*", func(time.Time) bool { return true }}
	minutes := []fieldModel{
		{"0", func(t time.Time) bool { return t.Minute() == 0 }},
		{"15,30", func(t time.Time) bool { return t.Minute() == 15 || t.Minute() == 30 }},
		{"0-55/5", func(time.Time) bool { return true }},
		{"*/20", func(t time.Time) bool { return t.Minute()%20 == 0 }},
	}
	hours := []fieldModel{
		anything,
		{"*/2", func(t time.Time) bool { return t.Hour()%2 == 0 }},
		{"0-3", func(t time.Time) bool { return t.Hour() <= 3 }},
		{"2", func(t time.Time) bool { return t.Hour() == 2 }},
		{"0,23", func(t time.Time) bool { return t.Hour()%23 == 0 }},
	}
	dates := []fieldModel{
		anything, anything, anything,
		{"*/2", func(t time.Time) bool { return t.Day()%2 == 1 }},
		{"L,L-1", func(t time.Time) bool { return t.Day() >= lastDate(t)-1 }},
	}
	weekdays := []fieldModel{
		anything, anything,
		{"5-7", func(t time.Time) bool { return t.Weekday() >= 5 || t.Weekday() == 0 }},
		{"0L", func(t time.Time) bool { return t.Weekday() == 0 && t.AddDate(0, 0, 7).Month() != t.Month() }},
	}
	random := rand.New(rand.NewPCG(1, 2))
	for _, c := range awkwardDays {
		zone, day := must(Zone(c.zone)), utc(c.day+"T00:00:00Z")
		from, to := day.AddDate(0, 0, -2), day.AddDate(0, 0, 3)
		for _, minute := range minutes {
			for _, hour := range hours {
				date, weekday := dates[random.IntN(len(dates))], weekdays[random.IntN(len(weekdays))]
				expr := fmt.Sprintf("%s %s %s * %s", minute.text, hour.text, date.text, weekday.text)
				want := walk(zone, from, to, minute.text[0] != '*' && hour.text[0] != '*', func(t time.Time) bool {
					if !minute.matches(t) || !hour.matches(t) {
						return false
					}
					if date.text[0] == '*' || weekday.text[0] == '*' {
						return date.matches(t) && weekday.matches(t)
					}
					return date.matches(t) || weekday.matches(t)
				})
				compareWithWalk(t, random, expr+" in "+c.zone, must(ParseCron(expr, zone)), from, to, want)
			}
		}
	}
}

func TestNearestWorkdayAgreesWithASearch(t *testing.T) {
	from := utc("2027-01-01T00:00:00Z")
	for target := 1; target <= 31; target++ {
		var want []string
		for day := from; day.Year() < 2040; day = day.AddDate(0, 0, 1) {
			if day.Day() == nearestWorkday(day, target) {
				want = append(want, stamp(day))
			}
		}
		wantTimes(t, must(ParseCron(fmt.Sprintf("0 0 %dW * *", target), time.UTC)), from.Add(-1), want)
	}
}

func TestRepeatAgreesWithAWalk(t *testing.T) {
	const day = 24 * time.Hour
	monday := func(t time.Time) time.Time {
		for t.Weekday() != time.Monday {
			t = t.Add(-day)
		}
		return t
	}
	random := rand.New(rand.NewPCG(3, 4))
	for _, c := range awkwardDays {
		zone, middle := must(Zone(c.zone)), utc(c.day+"T00:00:00Z")
		from, to := middle.Add(-2*day), middle.Add(9*day)
		for i := range 18 {
			applied := middle.Add(time.Duration(random.IntN(4000)-2000) * time.Hour)
			origin, period := wall(applied, zone).Truncate(day), 1+random.IntN(3)
			first := time.Duration(random.IntN(8)) * 30 * time.Minute
			last := first
			r := Repeat{At: time.Time{}.Add(first).Format("15:04")}
			if i%2 == 0 {
				last += time.Duration(random.IntN(240)) * tick
				r.Every, r.Until = time.Duration(3+random.IntN(20))*tick, time.Time{}.Add(last).Format("15:04")
			}
			var onDay func(time.Time) bool
			switch i % 3 {
			case 0:
				r.Days = period
				onDay = func(d time.Time) bool { return int(d.Sub(origin)/day)%period == 0 }
			case 1:
				r.Weeks, r.On = period, []string{"Sunday", "fri"}
				onDay = func(d time.Time) bool {
					return (d.Weekday() == 0 || d.Weekday() == 5) && int(monday(d).Sub(monday(origin))/(7*day))%period == 0
				}
			default:
				r.Months, r.On = period, []string{"30", "first sunday", "last sunday"}
				onDay = func(d time.Time) bool {
					months := (d.Year()-origin.Year())*12 + int(d.Month()-origin.Month())
					return months%period == 0 && (d.Day() == min(30, lastDate(d)) || d.Weekday() == 0 && (d.Day() <= 7 || d.Day() > lastDate(d)-7))
				}
			}
			want := walk(zone, from, to, r.Every == 0, func(t time.Time) bool {
				since := t.Sub(t.Truncate(day))
				return since >= first && since <= last && (r.Every == 0 || (since-first)%r.Every == 0) && onDay(t.Truncate(day))
			})
			compareWithWalk(t, random, fmt.Sprintf("%+v in %s", r, c.zone), must(r.Timetable(zone, applied)), from, to, want)
		}
	}
}

func TestBoundedIntervalAgreesWithAWalk(t *testing.T) {
	anchor, start, end := utc("2027-01-03T00:00:00Z"), utc("2027-01-01T01:00:00Z"), utc("2027-01-04T06:00:00Z")
	from, to := start.AddDate(0, 0, -1), end.AddDate(0, 0, 1)
	want := walk(time.UTC, from, to, false, func(t time.Time) bool {
		return t.Sub(anchor)%(20*time.Minute) == 0 && !t.Before(start) && !t.After(end)
	})
	table := Between(must(Every(anchor, 20*time.Minute)), start, end)
	compareWithWalk(t, rand.New(rand.NewPCG(5, 6)), "every 20m", table, from, to, want)
}
