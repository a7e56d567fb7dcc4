//go:build browser

package browser

import (
	"testing"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/internal/verify/localcluster"
)

func TestAnAgentIsFoundDrainedAndRemoved(t *testing.T) {
	const token = "rpt_admin"
	m := newMonitorOf(t, localcluster.Config{Nodes: 1, Client: client.Config{Token: token}})
	m.must(m.Guard(m.soon()))
	agent, err := m.AddAgent(m.soon(), "db1", "sales")
	m.must(err)
	agent.Flags = []string{"--label", "role=db", "--reserved"}
	m.must(agent.Start())
	m.open("/cluster")
	m.signIn(token)
	m.press("Agents")
	m.see("tr:has([data-state=reachable])", "role=dbReserved")
	m.inspect("/agents")
	m.see("main", "No agent matches")
	m.fill("[type=search]", "ROLE=db")
	m.press("Drain")
	m.see("tr:has([data-state=drained])", "db1")
	m.press("Nodes")
	m.see(".heading", "1 of 1 node up")

	m.must(agent.Stop(m.soon()))
	m.press("Overview")
	m.see(".notice", "1 agent does not answer")
	m.press("See which")
	m.press("Remove")
	m.press("Remove agent")
	m.see("main", "No agents")
}
