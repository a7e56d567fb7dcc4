package client_test

import (
	"errors"
	"log"
	"log/slog"
	"os"
	"path/filepath"
	"testing"

	"github.com/reprise/reprise/internal/exec/supervisor"
	"github.com/reprise/reprise/internal/server/node"
)

// TestMain starts the server that the examples talk to.
func TestMain(m *testing.M) {
	supervisor.MainIfRequested()
	dir, err := os.MkdirTemp("", "reprise-client")
	if err != nil {
		log.Fatal(err)
	}
	config := node.Defaults()
	config.DataDir, config.WorkDir, config.HTTPAddr = filepath.Join(dir, "data"), dir, "127.0.0.1:0"
	config.Logger = slog.New(slog.DiscardHandler)
	server, err := node.Start(config)
	if err != nil {
		log.Fatal(err)
	}
	if err := os.Setenv("REPRISE_SERVER", server.URL()); err != nil {
		log.Fatal(err)
	}
	m.Run()
	if err := errors.Join(server.Close(), os.RemoveAll(dir)); err != nil {
		log.Fatal(err)
	}
}
