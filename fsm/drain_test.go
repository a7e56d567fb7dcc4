package fsm_test

import (
	"testing"

	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/verify/sim"
)

func TestAnEndedRunLeavesItsDrainedHome(t *testing.T) {
	const work = "tasks: [{name: a, command: 5s}, {name: b, needs: [a], command: ok}]}"
	for name, file := range map[string]string{
		"alone":      "{name: w, recovery: manual, " + work,
		"with child": "{name: w, recovery: manual, tasks: [{name: c, workflow: {name: child}}]}\n---\n{name: child, recovery: manual, " + work,
	} {
		for verb, goOn := range map[string]command.Command{"recover": sim.Recover(1), "restart": sim.Restart(1, "")} {
			story := func(leaves string) func(*sim.Scenario) {
				return func(s *sim.Scenario) {
					s.Apply(file)
					s.Start("w")
					s.Wait("1s")
					s.Do(sim.Cancel(1))
					s.Wait("10s")
					home := s.Began()[0].Node
					s.Do(command.Command{Drain: &command.Drain{Node: home, Drained: true}})
					s.Do(goOn)
					s.Wait("10s")
					s.Is(len(s.Began()), "2")
					s.Is(s.Began()[1].Node != home, leaves)
				}
			}
			t.Run(verb+" "+name, func(t *testing.T) {
				sim.Play(t, story("true"))
				story("false")(sim.InFormat(t, 1))
			})
		}
	}
}
