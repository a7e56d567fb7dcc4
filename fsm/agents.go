package fsm

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/state/codec"
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/state/model"
	"github.com/reprise/reprise/workflow"
)

// executeForAgent is all that an agent can do: hold a lease under an id of its token's, and
// report on the attempts that it was given. Which those are, fits decides.
func (s *state) executeForAgent(c *command.Command) command.Outcome {
	token, node := View{s}.AgentToken(c.Agent.Hash), View{s}.Node(c.Agent.Node)
	switch {
	case token == nil:
		return command.Refuse(command.Conflict, "the agent's token has been revoked, or has expired")
	case c.Renew != nil && c.Renew.Node == c.Agent.Node:
		return s.renewAgent(c.Renew, token)
	case !node.BelongsTo(token.Hash):
		return stale
	case c.Expire != nil && c.Expire.Node == node.ID:
		return s.expire(c.Expire)
	case c.Finish != nil && hasAttempt(node, c.Finish.Token, c.Finish.Task):
		return s.finishForAgent(c.Finish)
	case c.Save != nil && hasAttempt(node, c.Save.Token, c.Save.Task) && len(c.Save.Checkpoint) <= limits.CheckpointBytes:
		return s.saveCheckpoint(c.Save)
	}
	return stale
}

func hasAttempt(node *model.Node, token model.FencingToken, task model.TaskRef) bool {
	held, found := node.Attempts[token]
	return found && held == task
}

func (s *state) renewAgent(c *command.Renew, token *model.APIToken) command.Outcome {
	if err := s.checkAgentProfile(c.Node, &c.Profile); err != nil {
		return command.Refuse(command.Invalid, "%v", err)
	}
	switch node := (View{s}).Node(c.Node); {
	case node.BelongsTo(token.Hash):
	case node != nil && node.Agent == nil:
		return command.Refuse(command.Conflict, "%s is the id of a server; choose another --node-id", c.Node)
	case node != nil && View{s}.AgentToken(node.Agent.Hash) != nil:
		return command.Refuse(command.Conflict, "%s is the id of another token's agent; choose another --node-id, or free it with `reprise cluster remove %[1]s`", c.Node)
	case !s.hasRoomForAgent(token):
		return command.Refuse(command.Full, "a cluster has at most %d agents, and a token %d; remove those that are gone", limits.Agents, limits.AgentsPerToken)
	}
	return s.renew(c, &model.Agent{Token: token.Name, Hash: token.Hash, Folders: token.Folders})
}

func (s *state) checkAgentProfile(id string, p *model.Profile) error {
	encoded, _ := codec.Marshal(p) // it has just been decoded
	switch {
	case len(id) > limits.NodeIDBytes || workflow.CheckName(id) != nil:
		return fmt.Errorf("--node-id %.80q must be 1 to %d letters, digits, '.', '_' or '-'", id, limits.NodeIDBytes)
	case p.Format < View{s}.Format():
		return fmt.Errorf("the cluster has format %d, and the agent reads up to %d: upgrade it", View{s}.Format(), p.Format)
	case p.Lease < limits.LeastLease || p.Lease > limits.LongestAgentLease:
		return fmt.Errorf("an agent's --lease must be from %s to %s", limits.LeastLease, workflow.Duration(limits.LongestAgentLease))
	case p.Slots < 0 || p.Slots > limits.Slots:
		return fmt.Errorf("--slots must be from 0 to %d", limits.Slots)
	case p.URL != "":
		return errors.New("an agent has no URL")
	case len(encoded) > limits.AgentProfileBytes:
		return fmt.Errorf("an agent's labels, runners and users may take %d KiB in all", limits.AgentProfileBytes>>10)
	}
	return nil
}

func (s *state) hasRoomForAgent(token *model.APIToken) bool {
	var all, own int
	for _, node := range s.nodes.Values() {
		if node.Agent != nil {
			all++
		}
		if node.BelongsTo(token.Hash) {
			own++
		}
	}
	return all < limits.Agents && own < limits.AgentsPerToken
}

// finishForAgent fails an attempt whose result no runner would give. Refusing it would leave the task running for ever.
func (s *state) finishForAgent(c *command.Finish) command.Outcome {
	if err := checkResult(View{s}.Run(c.Task.Run), c); err != nil {
		c = &command.Finish{Task: c.Task, Token: c.Token, Result: command.OtherError, Message: "the agent's result was refused: " + err.Error()}
	}
	return s.finish(c)
}

// checkResult holds an agent to the limits that a server's runner keeps by itself.
func checkResult(r *model.Run, c *command.Finish) error {
	outputBytes, room := 0, limits.OutputValuesBytes
	if r.Tasks[c.Task.Task].Item == nil && r.Revision.FansOut() {
		room = limits.ListBytes
	}
	for key, value := range c.Outputs {
		outputBytes += len(key) + len(value)
	}
	if outputBytes > room || len(c.Outputs) > limits.OutputValues || len(c.Files) > limits.KeptFiles ||
		max(len(c.Message), len(c.Tail)) > limits.TailBytes || len(c.Checkpoint) > limits.CheckpointBytes {
		return errors.New("it is too large")
	}
	for key := range c.Outputs {
		if strings.ContainsAny(key, "=\x00") { // it becomes the name of a variable on other nodes
			return errors.New("an output has no proper key")
		}
	}
	nameBytes := 0
	for number, file := range c.Files {
		nameBytes += len(file.Name)
		// Whoever can put a blob among a run's files can then read it.
		if file.Blob != model.KeptBlob(r.ID, c.Token, number) || file.Task != r.TaskName(c.Task.Task) {
			return errors.New("it names a file that the attempt did not keep")
		}
		if !fs.ValidPath(file.Name) || nameBytes > limits.KeptNamesBytes {
			return errors.New("a kept file has no proper name")
		}
	}
	return nil
}

// describeExcluded explains why a node that seems to suit a task does not get it.
func (s *state) describeExcluded(d demand, runOn map[string]string) (note string) {
	for _, node := range s.nodes.Values() {
		open := *node
		open.Agent, open.Profile.Reserved = nil, false
		switch {
		case !takesNewRuns(node) || !fits(&open, d, runOn):
		case !node.Agent.Serves(d.folder):
			return ", among those that take tasks of folder " + d.folder
		default:
			note = ", apart from reserved ones, which take only tasks with a run_on"
		}
	}
	return note
}

// shutOutAgents gives a token's agents no more work. Their leases run out rather than end
// here, because an agent that is cut off runs its tasks until then.
func (s *state) shutOutAgents(token *model.APIToken) {
	if token.Role != model.AgentRole {
		return
	}
	for _, node := range s.nodes.Values() {
		if node.BelongsTo(token.Hash) {
			s.loseContact(&command.LoseContact{Node: node.ID, Renewals: node.Renewals})
		}
	}
}

// AgentToken returns the token with that hash if it is for agents and has not expired, or else nil.
func (v View) AgentToken(hash string) *model.APIToken {
	if token := v.APIToken(hash); token != nil && token.Role == model.AgentRole && !token.Expired(v.s.Now) {
		return token
	}
	return nil
}

// Index returns the place in the log of the last entry that was applied, or zero if none was since a restore.
func (v View) Index() uint64 { return v.s.index }
