package reconciler_test

import (
	"testing"

	"github.com/reprise/reprise/internal/verify/sim"
)

func TestAttemptsThatBeginTogetherShareTheOutputsOfTheirRun(t *testing.T) {
	s := sim.New(t)
	s.Run("{name: w, tasks: [{name: a, command: n=4}, {name: b, needs: a, command: 1s}, {name: c, needs: a, command: 1s}]}")
	if b, c := s.Began()[1].Values, s.Began()[2].Values; b != c || b.String() != "map[a_n:4]" {
		t.Errorf("got %p %[1]v and %p %[2]v", b, c)
	}
}
