package sim

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/agent/protocol"
	"github.com/reprise/reprise/internal/exec/reconciler"
	"github.com/reprise/reprise/internal/server/agents"
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/state/model"
	"github.com/reprise/reprise/workflow"
)

// agent is what a node has in place of a replica if it is an agent. The leader's service and the agent's replica are the real ones.
type agent struct {
	token   model.APIToken
	replica *protocol.Replica
}

// agentsLog is the log as the leader's service for agents reaches it.
type agentsLog struct{ *cluster }

func (l agentsLog) Propose(_ context.Context, commands ...command.Command) ([]command.Outcome, error) {
	return l.send(commands...)
}

// serveAgents is called when a leader has opened its term.
func (c *cluster) serveAgents() {
	c.agentService = agents.New(agents.Config{
		Machine: c.leader.machine, Log: agentsLog{c}, FirstIndex: uint64(len(c.log)),
		IsMember: func(string) bool { return false }, Clock: func() time.Time { return Epoch.Add(c.uptime) },
	})
}

// newAgentToken creates a token whose hash is its name.
func (c *cluster) newAgentToken(name string, folders []string) *agent {
	token := model.APIToken{Name: name, Hash: name, Role: model.AgentRole, Folders: folders}
	c.commit(command.Command{CreateAPIToken: &command.CreateAPIToken{Token: token}})
	return &agent{token: token}
}

func (c *cluster) addAgent(id string, reserved bool, folders ...string) {
	n := &node{cluster: c, id: id, agent: c.newAgentToken(id, folders), machine: fsm.New(), profile: c.nodes[0].profile}
	n.profile.Labels, n.profile.Reserved, n.profile.Format = map[string]string{"name": id}, reserved, command.Format
	c.agents = append(c.agents, n)
	n.start()
}

func (n *node) sender() command.Agent { return command.Agent{Node: n.id, Hash: n.agent.token.Hash} }

func (n *node) report(commands []command.Command) (uint64, []command.Outcome, error) {
	answer, err := n.cluster.agentService.Report(impatient, n.sender(), new(protocol.ReportOf(commands)))
	if err != nil {
		return 0, nil, err
	}
	n.take(answer)
	return answer.Status.Index, answer.Outcomes, nil
}

func (n *node) poll() {
	answer, err := n.cluster.agentService.Answer(n.sender(), new(n.agent.replica.Poll()))
	if err != nil {
		n.cluster.fail("%s cannot poll: %v", n.id, err)
	}
	if len(answer.New) > 0 { // an attempt must survive its encoding
		encoded, err := protocol.Marshal(answer)
		if answer = new(protocol.Answer); err != nil || protocol.Unmarshal(encoded, answer) != nil {
			n.cluster.fail("%s cannot be sent its attempts: %v", n.id, err)
		}
	}
	n.take(answer)
}

func (n *node) take(answer *protocol.Answer) {
	if err := n.agent.replica.Take(answer); err != nil {
		n.cluster.fail("%s cannot take an answer: %v", n.id, err)
	}
}

// checkPlace requires that an agent is sent only its folders' tasks, and a reserved node only those that ask for it.
func (n *node) checkPlace(a reconciler.Assignment) {
	folder, _ := workflow.SplitPath(a.Workflow)
	if n.agent != nil && len(n.agent.token.Folders) > 0 && !slices.Contains(n.agent.token.Folders, folder) {
		n.cluster.fail("foreign task: %s is sent a task of %s", n.id, a.Workflow)
	}
	if n.profile.Reserved && a.Attempt.Task.RunOn["name"] != n.id {
		n.cluster.fail("foreign task: %s is reserved, and is sent task %s of %s", n.id, a.Attempt.Task.Name, a.Workflow)
	}
}

// upsetAgents adds three agents once the format allows, of which only the first may be given work. Later it makes trouble for that one.
func (s *simulation) upsetAgents() {
	if s.leader == nil || s.leader.machine.NextFormat(0) == command.FirstFormat {
		return
	}
	if len(s.agents) == 0 {
		s.addAgent("a1", false, workflow.DefaultFolder)
		s.addAgent("a2", false, "elsewhere")
		s.addAgent("a3", true)
	}
	switch n := s.agents[0]; s.random.IntN(16) {
	case 0:
		n.crash()
	case 1:
		n.crash()
		n.start()
	case 2:
		n.cut = true
	case 3:
		n.lagging = true
	case 4:
		n.replace()
	case 5: // the old agent never hears that its token is gone, and another token's wants the id
		s.commit(command.Command{RevokeAPIToken: &command.RevokeAPIToken{Name: n.agent.token.Name}})
		n.agent = s.newAgentToken(fmt.Sprint("a1-", len(s.log)), n.agent.token.Folders)
		n.replace()
	case 6, 7:
		s.forgeResults(s.agents[1].sender())
	case 8, 9, 10:
		n.heal()
	}
}

// forgeResults has an agent that was given nothing report the success of every attempt.
func (s *simulation) forgeResults(from command.Agent) {
	var forged []command.Command
	s.read(func(view fsm.View) {
		for _, node := range view.Nodes() {
			for _, token := range slices.Sorted(maps.Keys(node.Attempts)) {
				forged = append(forged, command.Command{Agent: &from, Finish: &command.Finish{Task: node.Attempts[token], Token: token, Result: command.Succeeded}})
			}
		}
	})
	for _, outcome := range s.commit(forged...) {
		if outcome.Code == command.OK {
			s.fail("forged: %s has reported on the attempt of another node", from.Node)
		}
	}
}

// AddAgent starts an agent with the label name, which holds its id. Its token's name and hash are that id too.
func (s *Scenario) AddAgent(id string, reserved bool, folders ...string) {
	s.c.addAgent(id, reserved, folders...)
	s.Wait("1s")
}
