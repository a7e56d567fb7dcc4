package node

import (
	"io"
	"log/slog"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/state/command"
)

func TestALeaderWhoseSchedulerStallsIsNotReady(t *testing.T) {
	t.Parallel()
	config := Defaults()
	config.DataDir, config.WorkDir, config.HTTPAddr = t.TempDir(), t.TempDir(), "127.0.0.1:0"
	config.Logger = slog.New(slog.DiscardHandler)
	n, err := Start(config)
	must(t, err)
	defer func() { must(t, n.Close()) }()
	until(t, "the node is ready", func() bool { return n.Ready() == nil })

	// An entry that waits for a reader keeps every later reader out, the scheduler too.
	n.machine.Read(func(fsm.View) {
		go func() { _, _ = n.proposer.Propose(t.Context(), command.Command{Wake: &command.Wake{}}) }()
		probe := http.Client{Timeout: time.Second}
		until(t, "/readyz tells of the stall", func() bool {
			response, err := probe.Get(n.URL() + "/readyz")
			if err != nil {
				return false
			}
			defer response.Body.Close()
			body, _ := io.ReadAll(response.Body)
			return response.StatusCode == http.StatusServiceUnavailable && strings.Contains(string(body), "the scheduler has made no progress")
		})
	})
	until(t, "the node is ready again", func() bool { return n.Ready() == nil })
}
