package node

import (
	"testing"

	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/store/output"
	"github.com/reprise/reprise/internal/verify/sim"
)

func TestFilesAreNeededWhileARunThatHasThemCanGoOn(t *testing.T) {
	s := sim.New(t)
	first := s.Run(`{name: w, recovery: manual, history: {runs: 1}, tasks: [
		{name: a, command: ok, keep: x}, {name: b, needs: a, command: flake then flake then 1s ok}]}`)
	file := output.KeptFile{Run: uint64(first), Token: uint64(s.Get(first).Tasks[0].Last().Token)}
	expect := func(when string, want output.Need) {
		t.Helper()
		s.Read(func(view fsm.View) {
			if got := needsIn(view, []output.KeptFile{file})[0]; got != want {
				t.Errorf("%s, the need is %d, want %d", when, got, want)
			}
		})
	}
	expect("while its run can be recovered", output.Needed)
	second := s.Do(sim.Restart(first, "")).Run
	s.Read(func(view fsm.View) { s.Is(view.Run(first) == nil, "true") })
	expect("while only a restart can be recovered", output.Needed)
	s.Do(sim.Recover(second))
	expect("while the restart runs", output.Needed)
	s.Wait("2s")
	expect("once it has succeeded", output.Wanted)
	s.Start("w")
	s.Wait("2s")
	expect("once it has left the history", output.Unneeded)
}
