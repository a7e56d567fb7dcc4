package drill

import (
	"strings"
	"testing"
	"time"

	"github.com/reprise/reprise/internal/verify/drill/judge"
)

func TestReportChargesEachOccurrenceToItsFaultAndEscapesText(t *testing.T) {
	began := time.Now().Add(-time.Minute)
	at := func(seconds int) time.Time { return began.Add(time.Duration(seconds) * time.Second) }
	report := &Report{Began: began}
	report.add([]Fault{{Number: 1, Began: at(10)}, {Number: 2, Began: at(20)}}, judge.History{}, judge.Verdict{
		Occurrences: []judge.Occurrence{
			{At: at(5), Fate: judge.FateMade}, {At: at(10), Fate: judge.FateMissed}, {At: at(19), Fate: judge.FateLost}, {At: at(25), Fate: judge.FateDoubled},
		},
		Violations: []judge.Violation{{Rule: judge.Lost, At: at(19), Detail: "<script>alert(1)</script>"}},
	})
	if report.Passed || report.Runs.Expected != 4 ||
		report.Faults[0].Runs != (Tally{Expected: 2, Missed: 1, Lost: 1}) || report.Faults[1].Runs != (Tally{Expected: 1, Doubled: 1}) {
		t.Errorf("got %+v", report)
	}
	var page strings.Builder
	if err := report.WriteHTML(&page); err != nil {
		t.Fatal(err)
	}
	for text, want := range map[string]bool{"drill: failed": true, `<rect class="lost"`: true, "&lt;script": true, "<script": false, "src=": false, "href=": false} {
		if strings.Contains(page.String(), text) != want {
			t.Errorf("the page holds %q: want %v", text, want)
		}
	}
}
