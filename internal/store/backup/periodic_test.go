package backup

import (
	"context"
	"io"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/reprise/reprise/internal/store/offsite/s3test"
)

func TestBackupsFollowTheNamesInTheArchive(t *testing.T) {
	server := s3test.Start(t)
	archive, now := server.Open(t), time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	others := []string{"c/20990101T000000Z.backup", "c/notes.txt"}
	for _, name := range others {
		if err := archive.Put(t.Context(), name, strings.NewReader("x"), 1); err != nil {
			t.Fatal(err)
		}
	}
	var fault error
	// Each step is that of a new leader.
	step := func(after time.Duration, fails bool, hours ...string) *Periodic {
		t.Helper()
		now = now.Add(after)
		p := &Periodic{
			Archive: archive, Every: time.Hour, Keep: 2, Clock: func() time.Time { return now }, Logger: slog.New(slog.DiscardHandler),
			Write: func(_ context.Context, w io.Writer) error {
				if _, err := w.Write(make([]byte, 100_000)); err != nil {
					return err
				}
				return fault
			},
		}
		if err := p.makeIfDue(t.Context(), "c/"); (err != nil) != fails {
			t.Fatalf("at %s: %v", now, err)
		}
		server.Refuses.Store(false)
		var want []string
		for _, hour := range hours {
			want = append(want, "c/20300101T"+hour+"0000Z.backup")
		}
		if names, err := archive.List(t.Context(), "c/"); err != nil || !slices.Equal(names, append(want, others...)) {
			t.Fatalf("at %s there are %q, %v", now, names, err)
		}
		return p
	}
	step(0, false, "00")
	step(59*time.Minute, false, "00")
	step(time.Minute, false, "00", "01")

	server.Refuses.Store(true)
	step(time.Hour, true, "00", "01")
	fault = io.ErrUnexpectedEOF // as from a peer that dies while it gives the history
	if late := step(time.Hour, true, "00", "01").Overdue(); late != time.Hour {
		t.Errorf("it is overdue by %s", late)
	}
	fault = nil
	if late := step(0, false, "01", "03").Overdue(); late != 0 {
		t.Errorf("it is overdue by %s", late)
	}
}
