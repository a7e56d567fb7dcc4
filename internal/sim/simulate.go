package sim

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"runtime/debug"
	"time"

	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/admin"
	"github.com/reprise/reprise/internal/command"
	"github.com/reprise/reprise/internal/model"
)

const (
	simulatedSteps = 40
	simulatedLease = 6 * time.Second
)

type simulation struct {
	*cluster
	random *rand.Rand
	// graphs holds each workflow's tasks, so that an edit can leave them as they are.
	graphs map[string]string
	// delayed holds commands that may still arrive, for the first time or again.
	delayed [][]command.Command
	// unwritten is a snapshot that was captured earlier, and captured what it held then.
	unwritten io.WriterTo
	captured  []byte
	requests  int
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
	s.mustApply("{kind: pool, name: p, limit: 2}\n---\n" + s.rewrite("child") + "---\n" + s.rewrite("w0") +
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
		if s.random.IntN(4) > 0 {
			s.electIfPossible()
		}
		if s.random.IntN(4) > 0 {
			s.advance(s.upTo(1500 * time.Millisecond))
		}
		sabotage(s.cluster)
	}
	s.send, s.meanwhile = reliable, nil
	s.heal()
	s.expectProgress()
	s.checkUnwritten()
	s.compareReplicas(s.nodes)
	return s.log, nil
}

func (s *simulation) upTo(most time.Duration) time.Duration {
	return time.Duration(s.random.Int64N(most.Milliseconds())) * time.Millisecond
}

var errLost = errors.Join(admin.ErrUnknownOutcome, errors.New("lost on the way"))

// sendUnreliably loses, delays and repeats commands, and loses their acknowledgements.
func (s *simulation) sendUnreliably(commands ...command.Command) ([]command.Outcome, error) {
	fate := s.random.IntN(25)
	if fate < 3 {
		s.delayed = append(s.delayed, commands)
	}
	if fate == 0 {
		return nil, errLost
	}
	outcomes := s.commit(commands...)
	if fate == 1 {
		return nil, errLost
	}
	return outcomes, nil
}

func (s *simulation) injectFault() {
	switch n := pick(s, s.nodes...); s.random.IntN(19) {
	case 0, 1:
		n.crash()
		if s.random.IntN(2) == 0 {
			n.start()
		}
	case 2:
		for _, n := range s.nodes {
			n.crash()
		}
		s.pass(s.upTo(20 * time.Second))
		for _, n := range s.nodes {
			n.start()
		}
	case 3:
		n.cut = true
		if s.keepQuorum(); s.electIfPossible() && s.random.IntN(2) == 0 {
			s.advance(simulatedLease + time.Second)
		}
	case 4, 5, 6:
		s.heal()
	case 7:
		n.lagging = true
	case 8, 9:
		if s.leader != nil && n.connected() {
			s.elect(n)
		}
	case 10:
		s.wall = s.wall.Add(pick(s, s.upTo(30*time.Second), -s.upTo(4*time.Second)))
	case 11:
		s.pass(s.upTo(4 * time.Second))
	case 12, 13:
		for i := 0; i < 3 && s.leader != nil && len(s.delayed) > 0; i++ {
			s.commit(pick(s, s.delayed...)...)
		}
	case 14:
		n.replace()
	case 15, 16:
		s.overtakePass()
	default:
		s.takeSnapshot(pick(s, s.nodes[1:]...)) // the first node knows only the log
	}
}

// upgrade takes the next step to the newest format: it restarts one node, or asks for the raise.
func (s *simulation) upgrade() {
	raise := &command.RaiseFormat{To: command.Format}
	for _, n := range s.nodes {
		if n.profile.Format < raise.To {
			n.crash()
			n.profile.Format = raise.To
			n.start()
			return
		}
		raise.Members = append(raise.Members, n.id)
	}
	if s.leader != nil && s.leader.machine.NextFormat(0) < raise.To {
		_, _ = s.send(command.Command{RaiseFormat: raise}) // the next step asks again
	}
}

// overtakePass lets an edit commit between the planning of a pass and its entry.
func (s *simulation) overtakePass() {
	if s.leader == nil {
		return
	}
	s.pass(s.upTo(1500 * time.Millisecond))
	planned, _ := s.scheduler.Pass(s.wall, s.uptime-s.electedAt)
	name := pick(s, scheduled...)
	id, before := s.revisionOf(name)
	s.tolerate(s.apply(s.rewrite(name)))
	_, after := s.revisionOf(name)
	for i, outcome := range s.commit(planned...) {
		if fire := planned[i].Fire; fire != nil && fire.Workflow == id && after != before && outcome.Code == command.OK {
			s.fail("outdated: %s fired by revision %d after it had become %d", name, before, after)
		}
	}
}

func (s *simulation) revisionOf(name string) (id model.WorkflowID, revision uint32) {
	s.read(func(view fsm.View) {
		if w := view.Workflow(pathOf(name)); w != nil {
			id, revision = w.ID, w.Revision.Number
		}
	})
	return id, revision
}

// takeSnapshot stores a node's state at some index, and makes it go on from that copy.
func (s *simulation) takeSnapshot(n *node) {
	if !n.connected() {
		return
	}
	s.checkUnwritten()
	n.applyThrough(n.applied + s.random.IntN(len(s.log)-n.applied+1))
	s.unwritten = n.machine.Snapshot()
	s.captured = s.bytesOf(s.unwritten)
	if n.stored, n.storedAt = s.captured, n.applied; s.random.IntN(3) > 0 {
		s.unwritten = nil
		n.restore(n.stored, n.storedAt)
	}
}

// checkUnwritten requires that later entries have not leaked into a captured snapshot.
func (s *simulation) checkUnwritten() {
	if s.unwritten != nil && !bytes.Equal(s.bytesOf(s.unwritten), s.captured) {
		s.fail("diverged: a snapshot changed after it was captured")
	}
}

func (s *simulation) heal() {
	for _, n := range s.nodes {
		if n.cut, n.lagging = false, false; !n.up {
			n.start()
		}
	}
	s.electIfPossible()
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
	for range 600 {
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
	if w.Schedule.Cursor > model.TimeOf(s.latest) {
		s.fail("stuck: %s has its cursor at %s, which no clock has shown", w.Path, w.Schedule.Cursor)
	}
}

// unfinished returns the suspended runs, and the oldest run that is not ended or held in a paused queue.
func unfinished(view fsm.View) (suspended []model.RunID, alive *model.Run) {
	for state := range model.RunSucceeded {
		for r := range view.RunsIn(state, 0) {
			if state == model.RunSuspended {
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
