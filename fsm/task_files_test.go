package fsm_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/state/model"
	"github.com/reprise/reprise/internal/verify/sim"
)

const keepingFlow = `
name: w
recovery: manual
tasks:
  - {name: a, command: ok, keep: [x, y]}
  - {name: b, needs: a, command: ok, keep: x}
  - {name: c, needs: b, command: flake then ok, keep: z}
`

// filesGiven describes what the newest attempt found in its folder.
func filesGiven(s *sim.Scenario) string {
	began := s.Began()
	last := began[len(began)-1]
	text := last.Attempt.Task.Name + ":"
	for _, file := range model.Latest(last.Files) {
		text += " " + file.Task + "/" + file.Name
	}
	return text
}

func TestKeptFilesFollowTheirTasksThroughRecoveryAndRestart(t *testing.T) {
	sim.Play(t, func(s *sim.Scenario) {
		id := s.Run(keepingFlow)
		s.Is(filesGiven(s), "c: b/x a/y")
		s.Do(sim.Recover(id))
		s.Is(filesGiven(s), "c: b/x a/y")
		s.RunIs(id, "succeeded: succeeded succeeded succeeded")

		s.Apply(strings.Replace(keepingFlow, "command: ok, keep: x}", "command: fail}", 1))
		s.Do(sim.Restart(id, "b"))
		s.Is(filesGiven(s), "b: a/x a/y")
		s.Do(sim.Restart(id, "c"))
		s.Is(filesGiven(s), "c: b/x a/y")
		s.Is(len(s.Get(s.Do(sim.Restart(id, "--cold")).Run).Files), "2")
	})
}

func TestARunKeepsALimitedNumberOfFiles(t *testing.T) {
	s := sim.Unchecked(t)
	names := make([]string, limits.KeepPatterns)
	for i := range names {
		names[i] = fmt.Sprint("f", i)
	}
	flow := "name: w\ntasks:\n"
	for i := range limits.KeptFilesPerRun/len(names) + 1 {
		flow += fmt.Sprintf("  - {name: t%d, command: ok, keep: [%s]}\n", i, strings.Join(names, ", "))
	}
	r := s.Get(s.Run(flow))
	s.Is(len(r.Files), fmt.Sprint(limits.KeptFilesPerRun))
	s.Says(r.Cause, "kept files; the limit is")
}
