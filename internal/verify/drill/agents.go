package drill

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/reprise/reprise/internal/sleep"
	"github.com/reprise/reprise/internal/verify/drill/judge"
)

// withAgent is shared by the faults of an agent, so that those that follow each other have one cluster.
var withAgent = &Setup{Agent: true}

const agentFailover = "agent-failover"

func agentFaults() []Scenario {
	return []Scenario{
		{"agent-kill", "An agent is killed in the middle of a task", withAgent, againstAgent(kill)},
		{"agent-freeze", "An agent is frozen in the middle of a task, then thawed", withAgent, againstAgent(freeze)},
		{"agent-cut", "An agent is cut off from every server", withAgent, againstAgent(cutOff(true, true))},
		{agentFailover, "The leader is frozen, and an agent must keep its lease", withAgent, failOverAgent},
	}
}

// startAgent adds an agent, which takes its share of the canaries' tasks. It needs a token, and so closes the cluster.
func (r *Rig) startAgent(ctx context.Context) error {
	if err := r.Cluster.Guard(ctx); err != nil {
		return err
	}
	agent, err := r.Cluster.AddAgent(ctx, "a1", r.trial.folder)
	if err != nil {
		return err
	}
	var servers []string
	for _, server := range r.Cluster.Nodes {
		address, err := r.network.RouteToAPI(agent, server)
		if err != nil {
			return err
		}
		servers = append(servers, address)
	}
	agent.Flags = slices.Concat(taskFlags(agentLease), []string{"--server", strings.Join(servers, ",")})
	return startAndWait(ctx, agent)
}

func againstAgent(strike strike) func(context.Context, *Rig) error {
	return func(ctx context.Context, r *Rig) error {
		agent := r.Cluster.Agents[0]
		if err := r.beginAtWork(ctx, agent); err != nil {
			return err
		}
		if err := strike(r, agent); err != nil {
			return err
		}
		return r.endure(ctx)
	}
}

// failOverAgent lets the fault outlast the agent's lease, and the frozen leader keep its connections open.
func failOverAgent(ctx context.Context, r *Rig) error {
	agent := r.Cluster.Agents[0]
	r.Begin(ctx, r.Leader)
	placed, err := r.placeLongTask(ctx, agent.ID)
	if placed == nil {
		return errors.Join(fmt.Errorf("no long task began on %s", agent.ID), err)
	}
	r.startClock(ctx)
	if err := errors.Join(r.Leader.Freeze(), r.endure(ctx)); err != nil {
		return err
	}
	if err := sleep.For(ctx, time.Until(r.timedFrom.Add(agentLease+overlapWatch))); err != nil {
		return err
	}
	if until(ctx, "the agent's task", func(context.Context) bool {
		return slices.ContainsFunc(r.trial.witness.Executions(placed.Started), func(e judge.Execution) bool {
			return e.Token == placed.Token && e.AliveAt.After(r.timedFrom.Add(agentLease))
		})
	}) != nil {
		return breach{judge.Interrupted, fmt.Errorf("the task of run %s on %s did not outlive the failover", placed.Run, agent.ID)}
	}
	return nil
}

func (r *Rig) repairAgents(ctx context.Context) (err error) {
	for _, agent := range r.Cluster.Agents {
		if !agent.Running() {
			err = errors.Join(err, agent.Start())
		}
		err = errors.Join(err, agent.WaitReady(ctx))
	}
	return err
}
