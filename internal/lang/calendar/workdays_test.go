package calendar

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

// workingYear is a random calendar, and a model of it that shares no code with Workdays.
type workingYear struct {
	weekend, dates []string
	dayStart       time.Duration
	off            map[time.Time]bool
	offWeekdays    [7]bool
}

func randomWorkingYear(random *rand.Rand, middle time.Time) workingYear {
	y := workingYear{off: map[time.Time]bool{}, weekend: []string{"none"}}
	y.dayStart = []time.Duration{0, 0, 150 * time.Minute, 6 * time.Hour}[random.IntN(4)]
	if weekdays := random.Perm(7)[:random.IntN(4)]; len(weekdays) > 0 {
		y.weekend = nil
		for _, weekday := range weekdays {
			y.weekend, y.offWeekdays[weekday] = append(y.weekend, time.Weekday(weekday).String()[:3]), true
		}
	}
	for range random.IntN(8) {
		first, length := middle.AddDate(0, 0, random.IntN(50)-25), random.IntN(3)*random.IntN(4)
		y.dates = append(y.dates, first.Format(time.DateOnly)+".."+first.AddDate(0, 0, length).Format(time.DateOnly))
		for i := range length + 1 {
			y.off[first.AddDate(0, 0, i)] = true
		}
	}
	return y
}

func (y workingYear) works(day time.Time) bool { return !y.off[day] && !y.offWeekdays[day.Weekday()] }

// nth lists the working days of a period, and picks one: from the end if n is negative.
func (y workingYear) nth(first, end time.Time, n int) time.Time {
	var working []time.Time
	for day := first; day.Before(end); day = day.AddDate(0, 0, 1) {
		if y.works(day) {
			working = append(working, day)
		}
	}
	if n < 0 {
		slices.Reverse(working)
	}
	if len(working) == 0 {
		return time.Time{}
	}
	return working[min(max(n, -n), len(working))-1]
}

// readings lists a schedule's plain occurrences, and moves each by itself.
func (y workingYear) readings(middle time.Time, times []time.Duration, shift Shift, byDay, byDate func(time.Time) bool) map[time.Time]bool {
	found := map[time.Time]bool{}
	for i := -70; i < 70; i++ {
		for _, at := range times {
			reading := middle.AddDate(0, 0, i).Add(at)
			date := func() time.Time { return reading.Add(-y.dayStart).Truncate(24 * time.Hour) }
			if !byDay(middle.AddDate(0, 0, i)) && !byDate(date()) {
				continue
			}
			for shift != ShiftNone && !y.works(date()) {
				reading = reading.AddDate(0, 0, int(shift))
			}
			found[reading] = true
		}
	}
	return found
}

func TestWorkingDaysAgreeWithAWalk(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 8))
	never := func(time.Time) bool { return false }
	entries := map[int]string{1: "first workday", 2: "2nd Working Day", 4: "4th workday", -1: "last workday", -2: "2nd last workday", -5: "fifth-to-last business day"}
	for _, c := range awkwardDays {
		zone, middle := must(Zone(c.zone)), utc(c.day+"T00:00:00Z")
		from, to := middle.AddDate(0, 0, -16), middle.AddDate(0, 0, 16)
		for i := range 16 {
			y, shift := randomWorkingYear(random, middle), Shift(random.IntN(3)-1)
			n, weekday := []int{1, 2, 4, -1, -2, -5}[random.IntN(6)], time.Weekday(random.IntN(7))
			times, fixed, byDay, byDate := []time.Duration{150 * time.Minute}, true, never, never
			var plain Timetable
			switch i % 4 {
			case 0:
				times = []time.Duration{30 * time.Minute, 150 * time.Minute, 1410 * time.Minute}
				plain = must(ParseCron(fmt.Sprintf("30 0,2,23 1,15 * %d", weekday), zone))
				byDay = func(d time.Time) bool { return d.Day() == 1 || d.Day() == 15 || d.Weekday() == weekday }
			case 1:
				times, fixed = []time.Duration{time.Hour, 150 * time.Minute, 4 * time.Hour}, false
				plain = must(Repeat{Days: 3, At: "01:00", Every: 90 * time.Minute, Until: "04:00", Start: c.day}.Timetable(zone, middle))
				byDay = func(d time.Time) bool { return d.Sub(middle)%(72*time.Hour) == 0 }
			case 2:
				plain = must(Repeat{Months: 1, On: []string{"10", entries[n]}, At: "02:30"}.Timetable(zone, middle))
				byDay = func(d time.Time) bool { return d.Day() == 10 }
				byDate = func(d time.Time) bool {
					first := d.AddDate(0, 0, 1-d.Day())
					return d.Equal(y.nth(first, first.AddDate(0, 1, 0), n))
				}
			default:
				plain = must(Repeat{Weeks: 1, On: []string{entries[n]}, At: "02:30"}.Timetable(zone, middle))
				byDate = func(d time.Time) bool {
					monday := d.AddDate(0, 0, -(int(d.Weekday())+6)%7)
					return d.Equal(y.nth(monday, monday.AddDate(0, 0, 7), n))
				}
			}
			if c.zone == "Pacific/Apia" { // no instant has the day that it left out, so a holiday cannot be told from it
				y.dates, y.off = nil, nil
			}
			readings := y.readings(middle, times, shift, byDay, byDate)
			want := walk(zone, from, to, fixed, func(reading time.Time) bool { return readings[reading] })
			workdays := must(NewWorkdays(y.weekend, y.dates, Days{zone, y.dayStart.Milliseconds()}))
			name := fmt.Sprintf("case %d in %s on %s, weekend %v, holidays %v, day start %s, shift %d", i, c.zone, c.day, y.weekend, y.dates, y.dayStart, shift)
			compareWithWalk(t, random, name, workdays.Apply(plain, shift), from, to, want)
			if i < 3 {
				compareDaysOff(t, name, y, workdays, from, to)
			}
		}
	}
}

// compareDaysOff watches the clock, on which a date once begun does not go back.
func compareDaysOff(t *testing.T, name string, y workingYear, workdays *Workdays, from, to time.Time) {
	t.Helper()
	var date, promised time.Time
	var wasOff bool
	for at := from; at.Before(to); at = at.Add(6 * tick) {
		if shown := wall(at, workdays.days.zone).Add(-y.dayStart).Truncate(24 * time.Hour); shown.After(date) {
			date = shown
		}
		off, through := workdays.At(at)
		if off == y.works(date) || through.Before(at) || off != wasOff && !at.After(promised) {
			t.Fatalf("%s: At(%s) = %t, %s, for the date %s, after %t through %s", name, stamp(at), off, stamp(through), date, wasOff, stamp(promised))
		}
		wasOff, promised = off, through
	}
}
