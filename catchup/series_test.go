package catchup_test

import (
	"testing"
	"time"

	"github.com/reprise/reprise/catchup"
	"github.com/reprise/reprise/internal/state/model"
	"github.com/reprise/reprise/internal/verify/sim"
)

// upcoming returns the starts of the next runs of w, counted from sim.Epoch.
func upcoming(s *sim.Scenario, now time.Duration, n int) (starts []time.Duration) {
	w := s.Workflow("w")
	series, err := catchup.NewSeries(w.Path, w.Rules(), w.Schedule.Anchor, nil)
	s.Must(err)
	for _, at := range series.Upcoming(w, model.TimeOf(sim.Epoch.Add(now)), n) {
		starts = append(starts, at.Sub(sim.Epoch))
	}
	return starts
}

func TestUpcomingFollowsTheCountAndAPause(t *testing.T) {
	s := sim.New(t)
	s.Schedule("every: 10s, times: 3", "ok")
	s.Wait("10s")
	s.Is(upcoming(s, 10*time.Second, 5), "[20s 30s]")
	s.Pause("w")
	s.Is(upcoming(s, 10*time.Second, 5), "[]")
}

func TestAFailingContinuousWorkflowShowsItsOneNextTry(t *testing.T) {
	s := sim.New(t)
	s.Schedule("continuous: true", "fail")
	s.Wait("500ms")
	s.Is(upcoming(s, 500*time.Millisecond, 5), "[1.001s]")
}

func TestRunsStartWhenThePreviewSaysWithinTheirJitter(t *testing.T) {
	s := sim.New(t)
	s.Schedule("every: 10s, jitter: 2s", "ok")
	want := upcoming(s, 0, 20)
	s.Wait("205s")
	s.Is(len(want), "20")
	for i, start := range want {
		s.Is(s.Began()[i].At, start.String())
		s.Is(start-time.Duration(i+1)*10*time.Second < 2*time.Second, "true")
	}
}
