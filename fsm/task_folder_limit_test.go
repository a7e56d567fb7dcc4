package fsm_test

import (
	"testing"

	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/verify/sim"
	"github.com/reprise/reprise/workflow"
)

func TestAFolderRunsNoMoreTasksThanItsLimit(t *testing.T) {
	sim.Play(t, func(s *sim.Scenario) {
		s.Apply(`[{kind: pool, name: sales/db, limit: 5},
{folder: sales, name: w, schedule: {overlap: allow}, tasks: [{name: a, command: 5s}]},
{folder: sales, name: pooled, tasks: [{name: b, command: 5s, pool: sales/db}]},
{name: free, tasks: [{name: c, command: 5s}]}]`)
		s.Start("sales/w") // it counts, though it began before there was a limit
		s.Apply(`{kind: pool, name: sales/*, limit: 1}`)
		s.Start("sales/pooled")
		last := s.Start("sales/w")
		s.Start("free")
		s.Is(waitsFor(s, last, 0), "folder sales is at its limit, with 1 running; 1 ahead, first b of run 2")
		s.Wait("7s")
		s.Do(command.Command{Delete: &command.Delete{Pool: "sales/*"}})
		s.Wait("10s")
		s.BeganAre("a@0s c@0s b@5s a@7s")
	})
}

func TestAFoldersPoolsNeedFormat2(t *testing.T) {
	apply := command.Command{Apply: &command.Apply{Pools: []*workflow.Pool{{Name: "sales/*", Limit: 1}}}}
	if apply.NewerThan(command.FirstFormat) == "" {
		t.Error("a node of the first format would store the limit, and not keep to it")
	}
}
