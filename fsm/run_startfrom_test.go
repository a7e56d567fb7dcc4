package fsm_test

import (
	"strings"
	"testing"

	"github.com/reprise/reprise/internal/verify/sim"
)

const startFromFlow = `
name: w
variables: {v: 0}
tasks:
  - {name: init, set: {v: 7}}
  - {name: a, needs: init, command: ok}
  - {name: beside, needs: init, command: ok}
  - {name: b, needs: a, when: tasks.a.succeeded, wait: 1s}
  - {name: c, needs: b, when: vars.v == 7, command: fail}
  - {name: all, needs: [b, beside], command: ok}
  - {name: any, needs: [b, beside], join: any, command: ok}
`

func TestARunStartsFromATask(t *testing.T) {
	sim.Play(t, func(s *sim.Scenario) {
		s.Apply(startFromFlow)
		_, err := s.StartFrom("w", "nothing")
		s.Says(err, `no task "nothing"`)
		id, err := s.StartFrom("w", "b")
		s.Must(err)
		s.Wait("2s")
		s.RunIs(id, "failed: succeeded skipped skipped succeeded failed skipped succeeded")
		s.BeganAre("any@1s c@1s")

		mended := strings.Replace(startFromFlow, "fail", "ok", 1)
		s.Apply(mended)
		s.RunIs(s.Do(sim.Restart(id, "")).Run, "succeeded: succeeded skipped skipped succeeded succeeded skipped succeeded")
		for _, c := range []struct{ from, want string }{
			{"b", "succeeded skipped skipped succeeded succeeded skipped succeeded"},
			{"a", "succeeded succeeded skipped succeeded succeeded skipped succeeded"},
			{"--cold", "succeeded succeeded succeeded succeeded succeeded succeeded succeeded"},
		} {
			again := s.Do(sim.Restart(id, c.from)).Run
			s.Wait("2s")
			s.RunIs(again, "succeeded: "+c.want)
		}
	})
}
