package raftnode

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"syscall"
	"time"

	"github.com/reprise/reprise/internal/sleep"
)

// electionRounds bounds the tries at a quick election. Raft's own timeouts follow anyway.
const electionRounds = 8

// hungUp reports whether the other end's kernel, or a proxy, turned a connection away. Silence does not count.
func hungUp(err error) bool {
	return slices.ContainsFunc([]error{syscall.ECONNREFUSED, syscall.ECONNRESET, syscall.EPIPE, io.EOF},
		func(sign error) bool { return errors.Is(err, sign) })
}

// silence returns how long this node has heard nothing from a leader, or zero if it never has.
func (n *Node) silence() time.Duration {
	if last := n.raft.LastContact(); !last.IsZero() {
		return time.Since(last)
	}
	return 0
}

// awaitSuspicion returns when a connection of the leader's has ended, or the leader has been silent for too long.
func (n *Node) awaitSuspicion() (stillOpen bool) {
	for patience := n.cfg.Timing.Heartbeat; ; {
		wait := patience - n.silence()
		if wait <= 0 { // this silence has been looked into
			wait = patience
		}
		select {
		case <-n.ctx.Done():
			return false
		case <-n.suspicion:
			return true
		case <-time.After(wait):
			if n.silence() >= patience {
				return true
			}
		}
	}
}

// replaceDeadLeaders starts an election as soon as a majority finds the leader gone. Raft would
// wait until the last of that majority had reached a timeout of its own, drawn at random.
func (n *Node) replaceDeadLeaders() {
	for n.awaitSuspicion() {
		term := n.raft.CurrentTerm()
		leader, changed := n.Leader()
		if leader == "" || leader == n.cfg.ID {
			continue
		}
		if n.folder.identity().CatchingUp {
			if n.foundDead(leader) {
				n.transport.forgetLeader(term)
			}
			continue
		}
		for round := range electionRounds {
			if n.raft.CurrentTerm() != term || n.considerStanding(leader, term) {
				break
			}
			sleep.AtMost(n.ctx, retryPause<<min(round, 4), changed)
		}
	}
}

// considerStanding stands for election if a majority finds the leader dead and this node has the best log among them.
// The survivors all reach the same choice, so they do not split the vote. It reports whether the matter is settled.
func (n *Node) considerStanding(leader string, term uint64) (settled bool) {
	voters := votersOf(n.servers())
	if !slices.Contains(voters, n.cfg.ID) || !n.foundDead(leader) {
		return true
	}
	others := slices.DeleteFunc(slices.Clone(voters), func(id string) bool { return id == leader || id == n.cfg.ID })
	ctx, cancel := context.WithTimeout(n.ctx, n.cfg.Timing.Heartbeat)
	defer cancel()
	answers, _ := n.askAll(ctx, others, leader) // a voter that does not answer is no witness
	mine, witnesses := n.logEnd(), 1
	for id, other := range answers {
		if other.Term > term {
			return true
		}
		if !other.SuspectDead || other.CatchingUp {
			continue
		}
		if cmp.Or(other.LogEnd.compare(mine), cmp.Compare(n.cfg.ID, id)) > 0 {
			return false
		}
		witnesses++
	}
	if witnesses <= len(voters)/2 || n.raft.CurrentTerm() != term {
		return false
	}
	n.log.Info("the leader is gone; standing for election", "leader", leader)
	n.transport.forgetLeader(term) // Raft may be asking for pre-votes by now, and would ignore the call
	n.transport.standAfter(term)
	return true
}

// confirmDeath answers another voter's suspicion. This node may be the one to stand, so it looks into that too.
func (n *Node) confirmDeath(leader string) bool {
	dead := leader != n.cfg.ID && n.foundDead(leader)
	if dead {
		n.suspicion.raise()
	}
	return dead
}

// foundDead reports whether the leader has been silent for longer than it goes on leading unheard, or else turns
// connections away and its own to this node have ended. Its last entries are then in the log, so that logs can be compared.
func (n *Node) foundDead(leader string) bool {
	heartbeat := n.cfg.Timing.Heartbeat
	left := heartbeat - n.silence()
	if left <= 0 {
		return true
	}
	// A voter asks the moment its own silence is complete, and this one's may lack only a little.
	ctx, cancel := context.WithTimeout(n.ctx, min(left, heartbeat/2))
	defer cancel()
	if _, err := n.ask(ctx, leader, ""); !hungUp(err) {
		return n.silence() >= heartbeat
	}
	for patience := time.After(n.cfg.Timing.tick()); ; {
		dropped := n.port.dropped.next()
		if len(n.port.on(route{leader, inboundRaft})) == 0 {
			return true
		}
		select {
		case <-dropped:
		case <-patience:
			return false
		case <-n.ctx.Done():
			return false
		}
	}
}
