package calendar

import (
	"os"
	"strings"
	"testing"
	"time"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func utc(text string) time.Time { return must(time.Parse(time.RFC3339Nano, text)) }

func stamp(t time.Time) string { return t.Format(time.RFC3339Nano) }

func wantError(t *testing.T, input string, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Errorf("%q: error %v, want one with %q", input, err, part)
	}
}

// wantTimes checks Next and Count against the occurrences that follow after.
func wantTimes(t *testing.T, table Timetable, after time.Time, want []string) {
	t.Helper()
	cursor := after
	for i, text := range want {
		next, ok := table.Next(cursor)
		if !ok || stamp(next) != text {
			t.Fatalf("Next(%s) = %s, %v; want %s", stamp(cursor), stamp(next), ok, text)
		}
		if n, last := table.Count(after, next); n != int64(i+1) || !last.Equal(next) {
			t.Fatalf("Count up to %s = %d, %s; want %d", text, n, stamp(last), i+1)
		}
		cursor = next
	}
}

func TestCronCases(t *testing.T) {
	rows := strings.Split(strings.TrimSpace(string(must(os.ReadFile("testdata/cron.tsv")))), "\n")
	for _, row := range rows[1:] {
		cells := strings.Split(row, "\t")
		t.Run(cells[0]+" "+cells[1], func(t *testing.T) {
			var table Timetable
			zone, err := Zone(cells[1])
			if err == nil {
				table, err = ParseCron(cells[0], zone)
			}
			if refused := cells[3] == "REJECT"; refused != (err != nil) {
				t.Fatalf("error %v, want %s", err, cells[3])
			}
			if err == nil {
				wantTimes(t, table, utc(cells[2]), strings.Split(cells[3], ","))
			}
		})
	}
}

func TestCronDays(t *testing.T) {
	for _, c := range []struct{ expr, after, days string }{
		{"0 0 29 2 *", "2096-03-01", "2104-02-29 2108-02-29"},
		{"0 0 * 2 5#5", "2080-03-01", "2092-02-29 2104-02-29 2132-02-29"},
		{"0 0 * 2 SUN#5", "2088-03-01", "2128-02-29"},
		{"0 0 LW * *", "2027-01-01", "2027-01-29 2027-02-26 2027-03-31"},
		{"0 0 31W * *", "2027-01-01", "2027-01-29 2027-03-31 2027-05-31 2027-07-30"},
		{"0 0 1,L-30 1,2 *", "2027-01-01", "2027-02-01 2028-01-01"},
		{"0 0 * * 7L,mon#1", "2027-01-01", "2027-01-04 2027-01-31 2027-02-01"},
		{" 0\t0  * January Sat-Sun\r\n", "2027-01-01", "2027-01-02 2027-01-03 2027-01-09"},
		{"0 0 * * 1-7/3", "2027-01-01", "2027-01-03 2027-01-04 2027-01-07"},
		{"@WEEKLY", "2027-01-01", "2027-01-03 2027-01-10"},
		{"@monthly", "2027-01-01", "2027-02-01"},
		{"@annually", "2027-01-01", "2028-01-01"},
	} {
		t.Run(c.expr, func(t *testing.T) {
			wantTimes(t, must(ParseCron(c.expr, time.UTC)), utc(c.after+"T00:00:00Z"), midnights(c.days))
		})
	}
}

func midnights(days string) []string {
	times := strings.Fields(days)
	for i := range times {
		times[i] += "T00:00:00Z"
	}
	return times
}

func TestCronRefusalsNameTheCause(t *testing.T) {
	for expr, part := range map[string]string{
		"":                        "0 fields",
		"0 0 0 * * * 2027":        "7 fields",
		"TZ=UTC 0 0 * * *":        "`timezone`",
		"CRON_TZ=UTC":             "`timezone`",
		"0 TZ=x * * *":            "not a valid hour",
		"@every 5m":               "`every`",
		"@reboot":                 "`on_start",
		"@often":                  "unknown shorthand",
		"*-5 * * * *":             "not a valid minute",
		"1,,2 * * * *":            "empty entry",
		"*/61 * * * *":            "wider than the minute",
		"*/0 * * * *":             "zero",
		"0 0 * * FRI-MON":         "write 5-7,0-1",
		"0 0 1 Apr-Mar/3 *":       "write 4,7,10,1",
		"0 21-6/2 * * *":          "write 21,23,1,3,5",
		"0 0 * * FRI-TUE/2":       "write 5,0,2",
		"0 22-2/0 * * *":          "zero",
		"0 0 0 * *":               "not a valid day of the month",
		"0 0 L-31 * *":            "not a valid day of the month",
		"0 0 * * L":               "not a valid weekday",
		"0 0 * * 5#6":             "not a valid weekday",
		"0 0 L-29 2 *":            "none of its months",
		"* 2 * 3 0#2":             "skip all of its times",
		strings.Repeat("1,", 600): "the limit is",
	} {
		_, err := ParseCron(expr, must(Zone("America/New_York")))
		wantError(t, expr, err, part)
	}
}

func TestCountingAYearOfSeconds(t *testing.T) {
	table := must(ParseCron("* * * * * *", must(Zone("Europe/Berlin"))))
	until := utc("2041-01-01T00:00:00Z")
	if n, last := table.Count(utc("2040-01-01T00:00:00Z"), until); n != 366*86400 || !last.Equal(until) {
		t.Errorf("got %d, %s", n, last)
	}
}

func TestTimetablesEndWithTheYear9999(t *testing.T) {
	for _, table := range []Timetable{must(ParseCron("@yearly", time.UTC)), must(Every(time.Unix(0, 0), 24*time.Hour))} {
		for _, after := range []time.Time{utc("9999-12-31T12:00:00Z"), time.Unix(1<<60, 0)} {
			if next, ok := table.Next(after); ok {
				t.Errorf("Next(%s) = %s", after, next)
			}
		}
	}
}

func FuzzParseCron(f *testing.F) {
	for _, seed := range []string{"30 2 * * *", "*/7 1-5/2 ? L-2,15W,LW jan-jun 5#3,friL,7", "TZ=0", "@daily", ", * * * *"} {
		f.Add(seed, int32(0))
	}
	zone := must(Zone("Australia/Lord_Howe"))
	f.Fuzz(func(t *testing.T, expr string, seconds int32) {
		words := DescribeCron(expr)
		table, err := ParseCron(expr, zone)
		if err != nil {
			return
		}
		after := cronProbe.Add(time.Duration(seconds) * time.Second)
		next, ok := table.Next(after)
		if n, last := table.Count(after, next); ok && (n != 1 || !last.Equal(next)) || words == "" {
			t.Errorf("%q (%s) after %s: Next %s, Count %d, %s", expr, words, after, next, n, last)
		}
	})
}

func BenchmarkNext(b *testing.B) {
	for _, expr := range []string{"* * * * * *", "0 2 * * *", "0 0 29 2 *"} {
		table := must(ParseCron(expr, must(Zone("Europe/Berlin"))))
		b.Run(expr, func(b *testing.B) {
			for b.Loop() {
				table.Next(cronProbe)
			}
		})
	}
}

func BenchmarkCountYear(b *testing.B) {
	table := must(ParseCron("* * * * * *", must(Zone("Europe/Berlin"))))
	for b.Loop() {
		table.Count(cronProbe, cronProbe.AddDate(1, 0, 0))
	}
}

func BenchmarkParseCron(b *testing.B) {
	for b.Loop() {
		must(ParseCron("*/5 9-17 * * MON-FRI", time.UTC))
	}
}
