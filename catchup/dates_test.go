package catchup_test

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/reprise/reprise/catchup"
	"github.com/reprise/reprise/internal/state/model"
	"github.com/reprise/reprise/workflow"
)

// The walk lists every run around a change of the clock, and reads each one's neighbours from that list.
func TestEachOccurrenceKnowsItsPlaceInItsDate(t *testing.T) {
	random := rand.New(rand.NewPCG(15, 2))
	choose := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	for range 150 {
		rules := &workflow.Schedule{
			Cron:      choose("30 2 * * *", "0 */5 * * *", "0 1,2,3 * * 1-5", "15 * * * *", "0 0 * * 0"),
			Timezone:  choose("UTC", "Europe/Berlin", "America/Havana", "Australia/Lord_Howe"),
			DayStarts: choose("", "02:30", "06:00", "23:00"),
		}
		from := time.Date(2027, 3, 1+random.IntN(25), 0, 0, 0, 0, time.UTC).AddDate(0, 7*random.IntN(2), 0)
		rules.Except = []string{from.AddDate(0, 0, 3).Format(time.DateOnly) + ".." + from.AddDate(0, 0, 3+random.IntN(9)).Format(time.DateOnly)}
		series, err := catchup.NewSeries("w", rules, 1, nil)
		if err != nil {
			t.Fatal(err)
		}
		times, days := series.Preview(model.TimeOf(from), 150), series.Days()
		for i := 1; i < len(times)-1; i++ {
			date := days.Of(times[i])
			want := model.Day{
				Date: date, Previous: model.TimeOf(times[i-1]), Occurrence: true,
				Opens: days.Of(times[i-1]) != date, Closes: days.Of(times[i+1]) != date,
			}
			if got := series.DayOf(&model.Workflow{}, model.TimeOf(times[i])); got != want {
				t.Fatalf("%+v, at %s: got %+v, want %+v", *rules, times[i], got, want)
			}
		}
	}
}
