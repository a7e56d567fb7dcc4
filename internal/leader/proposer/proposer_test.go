package proposer

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/leader/requests"
	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/state/command"
)

func TestEachProposalInAnEntryGetsItsOwnOutcomes(t *testing.T) {
	t.Parallel()
	m := form(t, 1)[0]
	var senders sync.WaitGroup
	for i := range 50 {
		senders.Go(func() {
			node := fmt.Sprint("absent-", i)
			outcomes, err := m.propose(marker, command.Command{Drain: &command.Drain{Node: node}})
			if err != nil || len(outcomes) != 2 || outcomes[0].Code != command.OK || !strings.HasSuffix(outcomes[1].Message, node) {
				t.Errorf("the proposal about %s gave %+v, %v", node, outcomes, err)
			}
		})
	}
	m.serveTerm()
	senders.Wait()
}

func TestAProposalThatCannotFitAnEntryIsRefused(t *testing.T) {
	t.Parallel()
	m, huge := form(t, 1)[0], marker
	<-m.serveTerm()
	huge.By = strings.Repeat("x", limits.EntryBytes-limits.BatchBytes)
	_, err := m.propose(huge)
	if _, refused := errors.AsType[*command.Refusal](err); !refused || m.safeMode() {
		t.Errorf("got %v; written: %t", err, m.safeMode())
	}
}

func TestAFollowerSubmitsOnlyANodesOwnCommands(t *testing.T) {
	t.Parallel()
	members := form(t, 2)
	leader, follower := members[0], members[1]
	<-leader.serveTerm()
	if _, err := follower.propose(marker); !errors.Is(err, requests.ErrNotLeader) || errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("a follower's proposal gave %v, want a refusal at once", err)
	}
	for _, c := range []command.Command{marker, {}} {
		if _, _, err := follower.Submit(t.Context(), renewal("n9"), c); err == nil || leader.safeMode() {
			t.Errorf("the leader took %+v from a follower", c)
		}
	}
	index, outcomes, err := follower.Submit(t.Context(), renewal("n9"))
	must(t, err)
	must(t, errors.Join(outcomes[0].Err(), follower.WaitApplied(t.Context(), index)))
	follower.Machine.Read(func(view fsm.View) {
		if node := view.Node("n9"); node == nil || !node.Leased {
			t.Errorf("at the index of its renewal, the follower shows the node as %+v", node)
		}
	})
}

func TestATermOpensWithWhatTheNodesCouldNotReport(t *testing.T) {
	t.Parallel()
	members := form(t, 2)
	for _, m := range members {
		m.whenGreeted(func() []command.Command { return []command.Command{renewal(m.Raft.ID())} })
	}
	<-members[0].serveTerm()
	members[0].Machine.Read(func(view fsm.View) {
		if len(view.Terms()) != 1 || len(view.Nodes()) != 2 {
			t.Errorf("the term opened with terms %+v and %d of the 2 reports", view.Terms(), len(view.Nodes()))
		}
	})
}

func TestGreetingsNeedAMajority(t *testing.T) {
	t.Parallel()
	members := form(t, 2)
	if heard := members[0].greetMembers(t.Context()); len(heard) != 2 {
		t.Errorf("heard %+v, want both", heard)
	}
	must(t, members[1].Raft.Close())
	if heard := members[0].greetMembers(t.Context()); heard != nil {
		t.Errorf("one of two passes for a majority: %+v", heard)
	}
}
