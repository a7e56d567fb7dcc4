// Package nodetest starts a real server inside a test. The test's TestMain must first
// call supervisor.MainIfRequested.
package nodetest

import (
	"log/slog"
	"testing"
	"time"

	"github.com/reprise/reprise/internal/server/node"
)

// Start returns a single node that is ready, on a free port and in temporary folders.
// It is closed when the test ends.
func Start(t testing.TB, adjust ...func(*node.Config)) *node.Node {
	t.Helper()
	config := node.Defaults()
	config.DataDir, config.WorkDir, config.HTTPAddr = t.TempDir(), t.TempDir(), "127.0.0.1:0"
	config.Logger = slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelWarn}))
	for _, change := range adjust {
		change(&config)
	}
	n, err := node.Start(config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := n.Close(); err != nil {
			t.Error(err)
		}
	})
	for deadline := time.Now().Add(time.Minute); n.Ready() != nil; time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("the node is not ready: %v", n.Ready())
		}
	}
	return n
}
