package node

import (
	"io"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/exec/supervisor"
	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/state/model"
	"github.com/reprise/reprise/internal/verify/localcluster"
)

func TestMain(m *testing.M) {
	supervisor.MainIfRequested()
	m.Run()
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func until(t *testing.T, what string, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !condition(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited in vain until %s", what)
		}
	}
}

// startThree starts a cluster inside the test, so that the test can reach into its state.
func startThree(t *testing.T) (nodes []*Node) {
	ids, peers := []string{"n1", "n2", "n3"}, map[string]string{}
	for _, id := range ids {
		port, err := localcluster.ReservePort(0)
		must(t, err)
		t.Cleanup(port.Release)
		peers[id] = port.Address()
	}
	for _, id := range ids {
		config := Defaults()
		config.ID, config.Peers, config.Lease, config.Logger = id, peers, limits.LeastLease, slog.New(slog.DiscardHandler)
		config.DataDir, config.WorkDir, config.HTTPAddr = t.TempDir(), t.TempDir(), "127.0.0.1:0"
		n, err := Start(config)
		must(t, err)
		t.Cleanup(func() { must(t, n.Close()) })
		nodes = append(nodes, n)
	}
	until(t, "all are ready", func() bool { return !slices.ContainsFunc(nodes, func(n *Node) bool { return n.Ready() != nil }) })
	return nodes
}

func TestAReplicaThatDiffersShowsInTheStatusAndAMetric(t *testing.T) {
	t.Parallel()
	nodes := startThree(t)
	var now time.Time
	nodes[2].machine.Read(func(view fsm.View) { now = view.LastEntryAt() })
	note, err := (&command.Command{Action: "only on n3", Note: &command.Note{}}).Encode()
	must(t, err)
	entry, err := command.Join(command.Format, model.TimeOf(now), []command.Encoded{note})
	must(t, err)
	_, err = nodes[2].machine.Apply(1, entry)
	must(t, err)

	api, err := client.New(client.Config{Servers: []string{nodes[0].URL()}})
	must(t, err)
	until(t, "the status and the leader's metrics show that n3 alone differs", func() bool {
		cluster, err := api.Cluster(t.Context())
		if err != nil || cluster.Nodes[0].Differs || cluster.Nodes[1].Differs || !cluster.Nodes[2].Differs {
			return false
		}
		leader := slices.IndexFunc(cluster.Nodes, func(n client.Node) bool { return n.ID == cluster.Leader })
		response, err := http.Get(nodes[leader].URL() + "/metrics")
		must(t, err)
		defer response.Body.Close()
		text, err := io.ReadAll(response.Body)
		must(t, err)
		return strings.Contains(string(text), `reprise_replica_differs{member="n3"} 1`)
	})
}
