package metrics

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/verify/sim"
)

func TestSeriesOfWorkflowsAreCapped(t *testing.T) {
	sim.Play(t, func(s *sim.Scenario) {
		var file strings.Builder
		for i := range limits.MeasuredWorkflows + 3 {
			fmt.Fprintf(&file, "- {name: w%d, metrics: true, tasks: [{name: a, command: 1s}]}\n", i)
		}
		s.Apply(file.String())
		var got samples
		s.Read(func(view fsm.View) { got.workflows(view, time.Now()) })
		// A workflow that has never run has two series, and one more counts those left out.
		s.Is(len(got), fmt.Sprint(2*limits.MeasuredWorkflows+1))
	})
}
