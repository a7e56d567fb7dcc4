package catchup_test

import (
	"fmt"
	"testing"

	"github.com/reprise/reprise/catchup"
	"github.com/reprise/reprise/internal/state/model"
	"github.com/reprise/reprise/internal/verify/sim"
)

func TestAPlanNamesWhatItWasMadeFromAndSettlesNothingAhead(t *testing.T) {
	s := sim.New(t)
	s.Schedule("every: 10s", "ok")
	s.Wait("15s")
	s.Schedule("every: 10s, overlap: allow", "ok")
	w := s.Workflow("w")
	series, err := catchup.NewSeries(w.Path, w.Rules(), w.Schedule.Anchor, nil)
	s.Must(err)
	for _, c := range []struct {
		after model.Time
		want  string
	}{
		{-5_000, "10s to 10s in 0 steps"}, // a clock that is behind the cursor
		{9_999, "10s to 10s in 0 steps"},
		{10_000, "10s to 20s in 1 steps"},
	} {
		fire := catchup.Plan(w, series, w.Schedule.Cursor+c.after, 0)
		s.Is(fire.Epoch, fmt.Sprint(w.Schedule.Epoch))
		s.Is(fmt.Sprintf("%s to %s in %d steps", sim.Since(fire.From), sim.Since(fire.Cursor), len(fire.Steps)), c.want)
	}
}
