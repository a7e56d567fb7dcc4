package drill

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/internal/verify/drill/judge"
	"github.com/reprise/reprise/internal/verify/drill/witness"
)

func TestAReplicaThatDifferedFailsTheDrillThoughTheClusterForgetsIt(t *testing.T) {
	var asked atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/v1/cluster" {
			http.NotFound(w, r)
			return
		}
		_ = json.NewEncoder(w).Encode(client.Cluster{Nodes: []client.Node{{ID: "n1"}, {ID: "n2", Differs: asked.Add(1) == 1}}})
	}))
	defer server.Close()
	api, err := client.New(client.Config{Servers: []string{server.URL}})
	if err != nil {
		t.Fatal(err)
	}
	trial := newTrial(api, &witness.Witness{}, "drill")
	stop := trial.keepBusy(t.Context())
	err = until(t.Context(), "a second look at the cluster", func(context.Context) bool { return asked.Load() > 1 })
	stop()
	if err != nil {
		t.Fatal(err)
	}
	_, verdict, err := trial.conclude(t.Context(), time.Now())
	if v := verdict.Violations; err != nil || len(v) != 1 || v[0].Rule != judge.Differs || !strings.Contains(v[0].Detail, "n2") {
		t.Errorf("got %v, %v", v, err)
	}
}
