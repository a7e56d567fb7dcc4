package agents

import (
	"maps"
	"slices"

	"github.com/cespare/xxhash/v2"
	"github.com/fxamacker/cbor/v2"

	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/agent/protocol"
	"github.com/reprise/reprise/internal/exec/reconciler"
	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/state/model"
)

// NodeOf returns the sender's record, or nil if the id is not its token's or the token has ended.
// All that an agent is told is reached through it.
func NodeOf(view fsm.View, from command.Agent) *model.Node {
	if node := view.Node(from.Node); node.BelongsTo(from.Hash) && view.AgentToken(from.Hash) != nil {
		return node
	}
	return nil
}

func leaseOf(node *model.Node) protocol.Lease {
	if node == nil {
		return protocol.Lease{}
	}
	return protocol.Lease{Boot: node.Boot, Leased: node.Leased, Reachable: node.Reachable, Stopping: node.Profile.Stopping}
}

func taskOf(view fsm.View, ref model.TaskRef) *model.Task { return &view.Run(ref.Run).Tasks[ref.Task] }

func statusOf(view fsm.View, node *model.Node) protocol.Status {
	status := protocol.Status{Index: view.Index(), Format: view.Format(), Lease: leaseOf(node)}
	if node == nil {
		return status
	}
	status.Renewals, status.Attempts = node.Renewals, make(map[model.FencingToken]protocol.AttemptStatus, len(node.Attempts))
	for token, ref := range node.Attempts {
		status.Attempts[token] = protocol.AttemptStatus{Task: ref, Abort: taskOf(view, ref).Last().Abort}
	}
	return status
}

// hasNews reports whether the state differs from what a poll says of it.
func hasNews(view fsm.View, node *model.Node, poll *protocol.Poll) bool {
	switch {
	case leaseOf(node) != poll.Lease:
		return true
	case node == nil || node.Boot != poll.Boot:
		return false
	case len(node.Attempts) != len(poll.Attempts):
		return true
	}
	for token, ref := range node.Attempts {
		if abort, held := poll.Attempts[token]; !held || abort != taskOf(view, ref).Last().Abort {
			return true
		}
	}
	return false
}

// attemptsPerAnswer bounds the work under the state's lock. The next poll brings the rest.
const attemptsPerAnswer = 256

// unsent returns the oldest attempts that a poll lacks, and the log index at which the newest of those was assigned.
func unsent(view fsm.View, node *model.Node, poll *protocol.Poll) (attempts []reconciler.Assignment, index uint64) {
	if node == nil || node.Boot != poll.Boot {
		return nil, 0
	}
	assignments := reconciler.ViewOf(view)
	for _, token := range slices.Sorted(maps.Keys(node.Attempts)) {
		if _, held := poll.Attempts[token]; !held && len(attempts) < attemptsPerAnswer {
			a, _ := assignments.Assignment(node.Attempts[token])
			attempts, index = append(attempts, a), taskOf(view, a.Task).Last().Index
		}
	}
	return attempts, index
}

// addAttempts adds as many as fit to an answer, with the inputs that the agent lacks.
func addAttempts(answer *protocol.Answer, attempts []reconciler.Assignment, held []uint64) error {
	answer.Inputs = map[uint64]cbor.RawMessage{}
	sums, bytes := map[model.RunID]uint64{}, 0
	for _, a := range attempts {
		if _, known := sums[a.Task.Run]; !known {
			if bytes > limits.BatchBytes {
				break
			}
			inputs, err := protocol.Marshal(protocol.Inputs{Env: a.Env, Values: a.Values.Copy(), Files: a.Files})
			if err != nil {
				return err
			}
			sum := xxhash.Sum64(inputs)
			if sums[a.Task.Run] = sum; !slices.Contains(held, sum) {
				answer.Inputs[sum], bytes = inputs, bytes+len(inputs)
			}
		}
		a.Env, a.Values, a.Files = nil, nil, nil
		answer.New = append(answer.New, protocol.Attempt{Attempt: a.Attempt, Inputs: sums[a.Task.Run]})
	}
	return nil
}

func checkpointsOf(view fsm.View, node *model.Node, items []protocol.Item) map[model.FencingToken]string {
	checkpoints := map[model.FencingToken]string{}
	for _, item := range items {
		if item.Save == nil || node == nil {
			continue
		}
		if ref, live := node.Attempts[item.Save.Token]; live {
			checkpoints[item.Save.Token] = taskOf(view, ref).Checkpoint
		}
	}
	return checkpoints
}

// endedAmong counts a run as ended if the agent has had no part in it, which tells it nothing of that run.
func endedAmong(view fsm.View, node *model.Node, runs []model.RunID) (ended []model.RunID) {
	if node == nil {
		return nil
	}
	ranHere := func(t model.Task) bool {
		return slices.ContainsFunc(t.Attempts, func(a model.Attempt) bool { return a.Node == node.ID })
	}
	for _, id := range slices.Compact(slices.Sorted(slices.Values(runs))) {
		if r := view.Run(id); r == nil || r.State.Ended() || r.Home != node.ID && !slices.ContainsFunc(r.Tasks, ranHere) {
			ended = append(ended, id)
		}
	}
	return ended
}
