package fsm_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/verify/sim"
)

func TestAReseededStateRepeatsNoTokenAndHoldsNoLease(t *testing.T) {
	s := sim.New(t)
	s.Run(longTaskOnN3)
	backup := replicaOf(s)
	s.Apply("{name: busy, schedule: {every: 1s}, tasks: [{name: a, command: ok}]}")
	s.Wait("1m")

	_, err := backup.Reseed(sim.Epoch.AddDate(290, 0, 0))
	s.Says(err, "set the clock")
	interrupted, err := backup.Reseed(sim.Epoch.Add(time.Minute))
	s.Must(err)
	backup.Read(func(restored fsm.View) {
		s.Read(func(old fsm.View) {
			s.Is(restored.LastToken() > old.LastToken() && restored.LastEvent() > old.LastEvent(), "true")
		})
		s.Is(fmt.Sprint(interrupted, len(restored.Nodes()), restored.SafeMode(), restored.Run(1).State), "1 0 true aborted")
	})
}
