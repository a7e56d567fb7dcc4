package node

import (
	"net/http"
	"testing"

	"github.com/reprise/reprise/client"
)

func TestANodeThatRestartsWithNoQuorumStaysClosed(t *testing.T) {
	t.Parallel()
	nodes := startThree(t)
	admin, err := client.New(client.Config{Servers: []string{nodes[0].URL()}})
	must(t, err)
	_, err = admin.CreateToken(t.Context(), client.TokenRequest{Name: "root", Role: client.Admin})
	must(t, err)
	until(t, "the data folder is marked", nodes[0].config.markedClosed)
	for _, n := range nodes {
		must(t, n.Close())
	}

	alone, err := Start(nodes[0].config)
	must(t, err)
	defer func() { must(t, alone.Close()) }()
	response, err := http.Get(alone.URL() + "/v1/runs?stale=true")
	must(t, err)
	defer response.Body.Close()
	if response.StatusCode != http.StatusUnauthorized {
		t.Errorf("a read with no token got %s", response.Status)
	}
}
