package fsm

import (
	"cmp"
	"maps"
	"slices"

	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/state/model"
)

func (s *state) beginTerm(c *command.BeginTerm) command.Outcome {
	s.ClusterID = cmp.Or(s.ClusterID, c.ClusterID)
	s.staged = nil // the request that staged it ended with the last leader
	survivor := false
	for _, node := range s.nodes.Values() {
		boot, heard := c.Heard[node.ID]
		survived := heard && boot == node.Boot
		node.Reachable, survivor = survived && node.Leased, survivor || survived
	}
	coldStart := s.nodes.Len() > 0 && !survivor && !s.Cold
	s.Cold = s.Cold || coldStart
	for _, node := range s.nodes.Values() {
		// Renewals commit several times in a lease, so a longer silence means no quorum.
		node.Outage = node.Outage || coldStart || s.Now.Sub(s.previousNow) > node.Profile.Lease
	}

	if len(s.Terms) >= limits.Terms {
		s.Terms = slices.Delete(s.Terms, 0, 1)
	}
	s.Terms = append(s.Terms, model.Term{Leader: c.Leader, Began: s.Now, ColdStart: coldStart, CountsKept: s.partlyCounted})
	s.emit(model.Change{Kind: model.ChangeLeader, Subject: c.Leader, State: "elected"})
	if coldStart {
		s.startAfterOutage()
	}
	return done
}

func (s *state) startAfterOutage() {
	for _, id := range s.starters.Keys() {
		w := s.editWorkflow(id)
		s.resetBackoff(w)
		s.relist(w)
		wanted := w.Rules().OnStart && !w.Schedule.Paused && !s.SafeMode
		if wanted && s.mayEnter(&w.Workflow, model.TriggerClusterStart, nil) {
			s.enter(w, s.newRun(w, model.TriggerClusterStart, s.Now))
		}
	}
}

// renew is given the sender as an agent, or nil for a server.
func (s *state) renew(c *command.Renew, agent *model.Agent) command.Outcome {
	if c.Node == "" || c.Boot == 0 {
		return command.Refuse(command.Invalid, "a renewal names a node and its boot")
	}
	node, known := s.nodes.Get(c.Node)
	if known && node.Agent != nil && (agent == nil || agent.Hash != node.Agent.Hash) {
		if node.Leased {
			return stale // the agent that had the id may still be running its tasks
		}
		known = false
	}
	if !known {
		node = &model.Node{ID: c.Node, Agent: agent, Attempts: map[model.FencingToken]model.TaskRef{}}
		if s.rules().countsFromIndex {
			node.Renewals = s.index // or a late expiry of its forerunner could end this node's lease
		}
		s.nodes.Set(c.Node, node)
	}
	rebooted := node.Boot != c.Boot
	if known && (rebooted && node.Boot != c.Replaces || !rebooted && node.Profile.Stopping && !c.Profile.Stopping) {
		return stale
	}
	if s.rules().waitsOutLease && node.Leased && !c.SameFolder(node.Boot) {
		return stale // the earlier boot may be alive, cut off, and running its tasks
	}
	if rebooted {
		s.release(node, model.ServerStopped, c.Unseen, "the server on node "+node.ID+" stopped")
	}
	switch {
	case rebooted || !node.Leased:
		node.Reachable = rebooted || c.Renewals == node.Renewals
		s.emitNode(node, "up")
	case !node.Reachable && c.Renewals == node.Renewals:
		node.Reachable = true
		s.emitNode(node, "reachable")
	case c.Profile.Stopping && !node.Profile.Stopping:
		s.emitNode(node, "stopping")
	}
	node.Boot, node.Profile, node.Leased, node.Outage = c.Boot, c.Profile, true, false
	node.Renewals, node.RenewedAt = node.Renewals+1, s.Now
	s.Cold = false
	return done
}

func (s *state) expire(c *command.Expire) command.Outcome {
	node, _ := s.nodes.Get(c.Node)
	if node == nil || !node.Leased || node.Renewals != c.Renewals {
		return stale
	}
	node.Leased, node.Reachable = false, false
	if !node.Profile.Stopping {
		s.Totals.LeasesExpired++
	}
	s.emitNode(node, "down")
	if node.Outage {
		s.release(node, model.ServerStopped, c.Unseen, "the cluster was down, and node "+node.ID+" has not come back")
	} else {
		s.release(node, model.NodeLost, c.Unseen, "node "+node.ID+" was lost")
	}
	return done
}

// release ends every attempt on a node. Those assigned at index unseen or later cannot
// have started, and are simply assigned again.
func (s *state) release(node *model.Node, interruption model.Interruption, unseen uint64, message string) {
	for _, token := range slices.Sorted(maps.Keys(node.Attempts)) {
		ref := node.Attempts[token]
		r := s.editRun(ref.Run)
		if unseen != 0 && r.Tasks[ref.Task].Last().Index >= unseen {
			s.withdraw(r, ref.Task)
		} else {
			s.cutOff(r, ref.Task, interruption, message)
		}
	}
}

func (s *state) loseContact(c *command.LoseContact) command.Outcome {
	node, _ := s.nodes.Get(c.Node)
	if node == nil || !node.Reachable || node.Renewals != c.Renewals {
		return stale
	}
	node.Reachable = false
	s.emitNode(node, "unreachable")
	return done
}

func (s *state) drain(c *command.Drain) command.Outcome {
	node, _ := s.nodes.Get(c.Node)
	if node == nil {
		return command.Refuse(command.NotFound, "there is no node %s", c.Node)
	}
	node.Drained = c.Drained
	if c.Drained {
		s.emitNode(node, "drained")
	} else {
		s.emitNode(node, "undrained")
	}
	return done
}

func (s *state) forget(c *command.Forget) command.Outcome {
	node, _ := s.nodes.Get(c.Node)
	if node == nil || node.Leased {
		return stale
	}
	s.nodes.Delete(c.Node)
	s.emitNode(node, "removed")
	return done
}

func (s *state) setSafeMode(c *command.SafeMode) command.Outcome {
	s.SafeMode = c.On
	state := "safe_mode_off"
	if c.On {
		state = "safe_mode_on"
	}
	s.emit(model.Change{Kind: model.ChangeLeader, Subject: s.term().Leader, State: state})
	return done
}
