package sim

import (
	"fmt"
	"io"
	"math/rand/v2"
	"runtime/debug"
	"slices"
	"time"

	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/state/model"
)

const (
	simulatedSteps = 40
	simulatedLease = 6 * time.Second
)

type simulation struct {
	*cluster
	random *rand.Rand
	// pool is the one that tasks name: a shared one, or their folder's own.
	pool string
	// graphs holds each workflow's tasks, so that an edit can leave them as they are.
	graphs map[string]string
	// delayed holds commands that may still arrive, for the first time or again.
	delayed [][]command.Command
	// unwritten is a snapshot that was captured earlier, and captured what it held then.
	unwritten    io.WriterTo
	captured     []byte
	requestsMade int
}

type violation string

// Simulate plays the faults and requests that a seed gives, heals the cluster, and returns
// the log. The error names the seed and the first invariant that was broken.
func Simulate(seed uint64) (log [][]byte, err error) { return simulate(seed, func(*cluster) {}) }

// simulate calls sabotage after every step.
func simulate(seed uint64, sabotage func(*cluster)) (log [][]byte, err error) {
	s := &simulation{random: rand.New(rand.NewPCG(seed, 0)), graphs: map[string]string{}}
	defer func() {
		switch problem := recover().(type) {
		case nil:
		case violation:
			err = fmt.Errorf("seed %d: %s", seed, problem)
		default:
			err = fmt.Errorf("seed %d: panic: %v\n%s", seed, problem, debug.Stack())
		}
	}()
	format := pick[uint32](s, command.FirstFormat, command.Format, command.Format)
	s.cluster = newCluster(simulatedLease, 1+s.random.IntN(3), format, func(format string, args ...any) {
		panic(violation(fmt.Sprintf(format, args...)))
	})
	s.pool = s.inFormat2(s.sometimes(2, "default/")) + "p"
	folderLimit := s.inFormat2(s.sometimes(2, "{kind: pool, name: default/*, limit: "+pick(s, "2", "3")+"}\n---\n"))
	s.mustApply(folderLimit + "{kind: pool, name: " + s.pool + ", limit: 2}\n---\n" + s.rewrite("child") + "---\n" + s.rewrite("w0") +
		"---\n" + s.rewrite("w1") + "---\n" + s.rewrite("follower"))

	reliable := s.send
	s.send = s.sendUnreliably
	upgradeFrom := s.random.IntN(simulatedSteps)
	for step := range simulatedSteps {
		if step >= upgradeFrom {
			s.upgrade()
		}
		if s.random.IntN(5) < 2 {
			s.injectFault()
		} else if s.leader != nil {
			s.operate()
		}
		if s.random.IntN(3) == 0 && s.leader != nil {
			s.repairSomething()
		}
		if seed%4 == 1 {
			s.upsetAgents()
		}
		if seed%3 == 0 {
			s.operateDates()
		}
		if seed%3 == 1 {
			s.author()
		}
		if s.random.IntN(4) > 0 {
			s.electIfPossible()
		}
		if s.random.IntN(4) > 0 {
			s.advance(s.upTo(1500 * time.Millisecond))
		}
		s.archiveSome()
		s.arrive()
		s.checkForecast()
		sabotage(s.cluster)
	}
	s.send, s.meanwhile = reliable, nil
	s.heal()
	s.expectProgress()
	s.expectGathered()
	s.checkUnwritten()
	s.compareReplicas(s.nodes)
	return s.log, nil
}

func (s *simulation) upTo(most time.Duration) time.Duration {
	return time.Duration(s.random.Int64N(most.Milliseconds())) * time.Millisecond
}

// expectProgress requires every schedule to be up to date, and all work to end once no more is made.
func (s *simulation) expectProgress() {
	s.do(command.Command{SafeMode: &command.SafeMode{}})
	for _, n := range s.nodes {
		s.do(command.Command{Drain: &command.Drain{Node: n.id}})
	}
	s.advance(time.Second)
	s.read(func(view fsm.View) {
		for w := range view.Workflows("", "") {
			if w.Status() == model.ScheduleActive && !w.Spent() && !w.Rules().Continuous {
				s.expectUpToDate(w)
			}
		}
	})
	for _, name := range scheduled {
		s.do(command.Command{Pause: &command.Pause{Workflow: pathOf(name)}})
	}
	s.expectArrivals()
	for range 2 * 60 * 60 { // a queue of runs, each with recoveries of its own and of each item's child, is slow to empty
		var suspended []model.RunID
		var alive *model.Run
		s.read(func(view fsm.View) { suspended, alive = unfinished(view) })
		if alive == nil {
			return
		}
		for _, id := range suspended {
			s.do(Abort(id))
		}
		s.advance(time.Second)
	}
	s.read(func(view fsm.View) {
		_, r := unfinished(view)
		s.fail("stuck: run %s of %s is still %s, with tasks %+v", r.ID, r.Path, r.State, r.Tasks)
	})
}

func (s *simulation) expectUpToDate(w *model.Workflow) {
	table, err := w.Rules().Timetable(w.Schedule.Anchor.Std())
	if err != nil {
		s.fail("%s: %v", w.Path, err)
	}
	next, found := table.Next(w.Schedule.Cursor.Std())
	if found && next.Add(time.Duration(w.Rules().Jitter)).Before(s.wall) {
		s.fail("stuck: %s has not settled %s by %s", w.Path, next, s.wall)
	}
	// After the clock has gone back, each continuous run takes the millisecond after the last.
	if w.Schedule.Cursor > model.TimeOf(s.latest.Add(100*time.Millisecond)) {
		s.fail("stuck: %s has its cursor at %s, which no clock has shown", w.Path, w.Schedule.Cursor)
	}
}

// unfinished returns the runs that are suspended or have a task on hold, and the oldest run that is not ended or held in a paused queue.
func unfinished(view fsm.View) (suspended []model.RunID, alive *model.Run) {
	for state := range model.RunSucceeded {
		for r := range view.RunsIn(state, 0) {
			if state == model.RunSuspended || slices.ContainsFunc(r.Tasks, func(t model.Task) bool { return t.Phase == model.PhaseOnHold }) {
				suspended = append(suspended, r.ID)
			}
			heldBack := state == model.RunQueued && r.Trigger == model.TriggerSchedule
			if !heldBack && (alive == nil || r.ID < alive.ID) {
				alive = r
			}
		}
	}
	return suspended, alive
}
