package sim

import (
	"bytes"
	"errors"
	"time"

	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/leader/requests"
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/state/model"
)

var errLost = errors.Join(requests.ErrUnknownOutcome, errors.New("lost on the way"))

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
	switch n := pick(s, s.nodes...); s.random.IntN(20) {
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
		s.keepQuorum()
		if s.electIfPossible() && s.random.IntN(2) == 0 {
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
		s.overtakeFirings()
	case 17:
		s.overtakeExpiries()
	default:
		s.takeSnapshot(pick(s, s.nodes[1:]...)) // the first node knows only the log
	}
}

// upgrade takes the next step to the newest format: it restarts one node, or asks for the raise.
func (c *cluster) upgrade() {
	raise := &command.RaiseFormat{To: command.Format}
	for _, n := range c.nodes {
		if n.profile.Format < raise.To {
			n.crash()
			n.profile.Format = raise.To
			n.start()
			return
		}
		raise.Members = append(raise.Members, n.id)
	}
	if c.leader != nil && c.leader.machine.NextFormat(0) < raise.To {
		_, _ = c.send(command.Command{RaiseFormat: raise}) // the next step asks again
	}
}

// overtakeFirings lets an edit commit between the planning of a pass and its entry.
func (s *simulation) overtakeFirings() {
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

// overtakeExpiries stalls until every lease seems over, and lets the nodes renew before the
// leader's pass commits.
func (s *simulation) overtakeExpiries() {
	if s.leader == nil {
		return
	}
	s.pass(simulatedLease + time.Second)
	planned, _ := s.scheduler.Pass(s.wall, s.uptime-s.electedAt)
	s.advance(s.upTo(2 * time.Second))
	s.commit(planned...)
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
	n.stored, n.storedAt = s.captured, n.applied
	if s.random.IntN(3) > 0 {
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
	for _, n := range s.serversAndAgents() {
		n.heal()
	}
	s.electIfPossible()
}
