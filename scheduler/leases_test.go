package scheduler_test

import (
	"testing"

	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/verify/sim"
)

func leaseIs(s *sim.Scenario, id string, want string) {
	s.Read(func(view fsm.View) {
		switch node := view.Node(id); {
		case node.Reachable:
			s.Is("reachable", want)
		case node.Leased:
			s.Is("out of reach", want)
		default:
			s.Is("expired", want)
		}
	})
}

func TestALeaseExpiresAfterItsLengthAndAMargin(t *testing.T) {
	s := sim.New(t)
	s.Wait("1m") // it has just renewed
	s.Cut("n3", true)
	leaseIs(s, "n3", "out of reach")
	s.Wait("31099ms")
	leaseIs(s, "n3", "out of reach")
	s.Wait("1ms")
	leaseIs(s, "n3", "expired")
	leaseIs(s, "n2", "reachable")
}

func TestEachRenewalBeginsTheWaitAgain(t *testing.T) {
	s := sim.New(t)
	s.Wait("5m")
	s.Read(func(view fsm.View) { s.Is(view.Totals().LeasesExpired, "0") })
}

func TestAnExpiryTellsWhichAttemptsTheNodeCannotHaveSeen(t *testing.T) {
	s := sim.New(t)
	s.Run("{name: w, schedule: {overlap: allow}, run_on: {name: n3}, tasks: [{name: a, command: 1h}]}")
	s.Lag("n3")
	s.Start("w")
	s.Kill("n3")
	s.Wait("32s")
	s.RunIs(1, "canceled*: aborted")
	s.RunIs(2, "running: pending")
}
