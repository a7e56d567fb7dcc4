package sim

import (
	"bytes"
	"flag"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/exec/reconciler"
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/state/model"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the first seed to simulate")
	seeds     = flag.Uint64("seeds", 300, "how many seeds to simulate")
)

func TestInvariantsHoldUnderFaults(t *testing.T) {
	const mostFailures = 10
	var taken, entries, failures atomic.Uint64
	var workers sync.WaitGroup
	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() {
			for n := taken.Add(1); n <= *seeds && failures.Load() < mostFailures; n = taken.Add(1) {
				seed := *firstSeed + n - 1
				log, err := Simulate(seed)
				entries.Add(uint64(len(log)))
				if err != nil {
					failures.Add(1)
					t.Errorf("%v\nrepeat it with: go test ./internal/verify/sim -run Invariants -seeds 1 -seed %d", err, seed)
				}
			}
		})
	}
	workers.Wait()
	t.Logf("%d seeds, %d log entries", *seeds, entries.Load())
}

func TestASeedGivesTheSameLogEveryTime(t *testing.T) {
	for seed := range uint64(10) {
		first, _ := Simulate(seed)
		second, _ := Simulate(seed)
		if len(first) == 0 || !slices.EqualFunc(first, second, bytes.Equal) {
			t.Errorf("seed %d gave logs of %d and %d entries that differ", seed, len(first), len(second))
		}
	}
}

// forge commits, for each schedule, a firing that no honest planner would make.
func forge(change func(w *model.Workflow, fire *command.Fire)) func(*cluster) {
	return func(c *cluster) {
		if c.leader == nil {
			return
		}
		var commands []command.Command
		c.read(func(view fsm.View) {
			for w := range view.Due(0) {
				s := w.Schedule
				fire := &command.Fire{Workflow: w.ID, Epoch: s.Epoch, From: s.Cursor, Cursor: s.Cursor, Due: s.Due}
				change(w, fire)
				commands = append(commands, command.Command{Fire: fire})
			}
		})
		c.commit(commands...)
	}
}

func TestTheCheckerCatchesSabotage(t *testing.T) {
	for verdict, sabotage := range map[string]func(*cluster){
		"doubled": forge(func(_ *model.Workflow, fire *command.Fire) {
			fire.Steps = []command.Step{{First: fire.From}, {First: fire.From}}
		}),
		"silence": forge(func(_ *model.Workflow, fire *command.Fire) { fire.Cursor = fire.Due }),
		"stuck":   forge(func(_ *model.Workflow, fire *command.Fire) { fire.Due += 3_600_000 }),
		"early": func(c *cluster) { // the leader finds that a workflow is not due, and it is
			var commands []command.Command
			if c.leader != nil {
				c.read(func(view fsm.View) {
					if feed := view.Workflow(feedPath); feed != nil {
						commands = []command.Command{{Start: &command.Start{Workflow: waiterPath, Revision: 1}}, {Proceed: &command.Proceed{
							Task: model.TaskRef{Run: view.LastRun() + 1, Task: 1}, Step: 1, Text: feedPath, Date: 1,
							NotDue: &command.NotDue{Workflow: feed.ID, Epoch: feed.Schedule.Epoch},
						}}}
					}
				})
			}
			if commands != nil {
				c.commit(commands...)
			}
		},
		"diverged": func(c *cluster) { // a replica passes over an entry
			if n := c.nodes[0]; n.applied < len(c.log) && n != c.leader && !n.up {
				n.applied++
			}
		},
		"doubled file": func(c *cluster) { // a node reports a file under a mark of its own
			if c.leader == nil {
				return
			}
			report := &command.SeeFiles{Node: c.leader.id}
			c.read(func(view fsm.View) {
				if w := view.Workflow(pathOf(receiver)); w != nil {
					report.Workflow, report.Revision = w.ID, w.Revision.Number
				}
			})
			if report.Workflow != 0 && c.arrivals.files["/in/a.csv"] != nil && c.arrivals.files["/in/a.csv"].runs > 0 {
				report.New = []command.SeenFile{{Path: "/in/a.csv", Mark: model.Mark(len(c.log))}}
				c.commit(command.Command{SeeFiles: report})
			}
		},
		"lost file": func(c *cluster) { // a file is owed a run that no node can know of
			if f := c.arrivals.files["/in/a.csv"]; f != nil {
				f.runs = -2
			}
		},
		"attempt begun twice": func(c *cluster) { // a node forgets what it has begun
			for _, n := range c.nodes {
				n.reconciler = reconciler.NewReconciler(n.id, n.boot)
			}
		},
	} {
		t.Run(verdict, func(t *testing.T) {
			for seed := range uint64(200) {
				if _, err := simulate(seed, sabotage); err != nil && strings.Contains(err.Error(), ": "+verdict+":") {
					return
				}
			}
			t.Error("no seed gave this verdict")
		})
	}
}

func TestTheCheckerCatchesForbiddenAttempts(t *testing.T) {
	s := New(t)
	s.Run("{name: w, recovery: auto, tasks: [{name: a, command: ok}, {name: b, needs: a, command: 1h}]}")
	var verdicts []string
	s.c.checker.fail = func(format string, _ ...any) { verdicts = append(verdicts, strings.Split(format, ":")[0]) }

	n := s.c.node(s.Get(1).Home)
	n.leasedTill = 1 << 62 // it ignores the end of its lease
	s.Cut(n.id, true)
	s.Wait("1m")
	again := s.Began()[0].Assignment
	again.Token = 99
	n.begin(again)
	s.Is(strings.Join(verdicts, ", "), "two live attempts, success rerun")
}

func BenchmarkSeed(b *testing.B) {
	for seed := uint64(1); b.Loop(); seed++ {
		if _, err := Simulate(seed); err != nil {
			b.Fatal(err)
		}
	}
}
