package drill

import (
	"os"
	"strings"
	"testing"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/internal/exec/supervisor"
	"github.com/reprise/reprise/internal/server/node/nodetest"
	"github.com/reprise/reprise/internal/verify/drill/witness"
	"github.com/reprise/reprise/internal/verify/localcluster"
)

func TestMain(m *testing.M) {
	supervisor.MainIfRequested()
	os.Exit(m.Run())
}

func singleNode(t *testing.T) *client.Client {
	t.Helper()
	api, err := client.New(client.Config{Servers: []string{nodetest.Start(t).URL()}})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(api.Close)
	return api
}

func TestLiveDrillRefusesASingleNode(t *testing.T) {
	_, err := RunLive(t.Context(), singleNode(t), LiveOptions{})
	if err == nil || !strings.Contains(err.Error(), "one voter") {
		t.Errorf("got %v", err)
	}
}

func TestUnreachableWitnessIsNamedAsTheCause(t *testing.T) {
	port, err := localcluster.ReservePort(0)
	if err != nil {
		t.Fatal(err)
	}
	defer port.Release()
	trial := newTrial(singleNode(t), &witness.Witness{URL: "http://" + port.Address()}, "drill")
	if err := trial.checkReach(t.Context(), 1); err == nil || !strings.Contains(err.Error(), "cannot reach the witness") {
		t.Errorf("got %v", err)
	} else {
		t.Log(err)
	}
}
