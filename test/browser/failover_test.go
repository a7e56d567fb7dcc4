//go:build browser

package browser

import (
	"slices"
	"testing"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/internal/verify/localcluster"
)

func TestPageOutlivesTheLeader(t *testing.T) {
	for name, servedByLeader := range map[string]bool{"served by a follower": false, "served by the leader": true} {
		t.Run(name, func(t *testing.T) {
			m := newMonitor(t, 3)
			m.apply(`{name: prices, tasks: [{name: review, human: {prompt: "Publish the prices?"}}]}`)
			token, run := m.token(client.Admin), m.start("prices")
			cluster, err := m.api.Cluster(m.soon())
			m.must(err)
			leader := m.Node(cluster.Leader)
			server := m.Nodes[slices.IndexFunc(m.Nodes, func(n *localcluster.Node) bool { return (n == leader) == servedByLeader })]
			m.openOn(server, run)
			m.signIn(token)
			m.seeState("running")
			// After a reload the page has only the cookie to show to the other nodes.
			m.reload()
			m.see(".notice", "Publish the prices?")

			leader.Kill()
			m.press("Approve")
			m.press("Approve task")
			m.seeState("succeeded")
			m.press("Overview")
			m.see("main", "Nothing needs you")
			m.start("prices")
			m.see(".trouble", "Publish the prices?")
			m.press("Cluster")
			m.see("tr:has([data-state=unreachable])", leader.ID)
			m.see(".card:last-child tr:nth-child(2)", "Election")
			m.see(".connection", "Live")

			m.press("Sign out")
			m.see("h1", "Sign in")
		})
	}
}

func TestPageSaysWhenTheClusterIsDown(t *testing.T) {
	m := newMonitor(t, 3)
	m.apply(asks)
	m.open("/workflows")
	m.see("td", "prices")
	m.Nodes[0].Kill()
	m.Nodes[1].Kill()
	m.see(".connection", "No leader")
	m.press("Cluster")
	m.see("tr:has([data-state=unknown])", "n1")
	m.press("Workflows")
	m.see("td", "prices")
	m.Nodes[2].Kill()
	m.see(".connection", "Offline")
	m.see("td", "prices")

	m.must(m.StartAll())
	m.must(m.WaitReady(m.soon()))
	m.apply(suspends)
	m.see("td", "month-end")
	m.see(".connection", "Live")

	m.press("Overview")
	m.Nodes[2].Kill()
	m.see(".notice", "n3 does not answer")
	_, err := m.api.SetSafeMode(m.soon(), true)
	m.must(err)
	m.see(".notice", "Safe mode is on")
}
