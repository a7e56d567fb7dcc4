package holidays

import (
	"testing"

	"github.com/reprise/reprise/workflow"
)

func FuzzWhatImportsIsAValidCalendar(f *testing.F) {
	f.Add(file("DTSTART;VALUE=DATE:20271225 DTEND:20280103 SUMMARY:Christmas", "DTSTART:20271224T230000Z DURATION:P2D"))
	f.Add(file("UID:a DTSTART:20001123 RRULE:FREQ=YEARLY;BYMONTH=11;BYDAY=4TH EXDATE:20281123 RDATE:20280301", "UID:a RECURRENCE-ID:20271125 DTSTART:20271227"))
	f.Fuzz(func(t *testing.T, text string) {
		result, err := Import([]byte(text), Options{Today: yearEnd(2026)})
		if err != nil {
			return
		}
		result.Calendar.Name = "holidays"
		if err := (&workflow.Bundle{Calendars: []*workflow.Calendar{&result.Calendar}}).Validate(); err != nil {
			t.Fatal(err)
		}
	})
}
