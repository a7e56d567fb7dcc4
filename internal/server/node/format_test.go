package node

import (
	"log/slog"
	"strings"
	"testing"

	"github.com/reprise/reprise/client"
)

func TestWhatNeedsANewFormatIsRefusedUntilItIsRaised(t *testing.T) {
	t.Parallel()
	config := Defaults()
	config.DataDir, config.HTTPAddr, config.Logger = t.TempDir(), "127.0.0.1:0", slog.New(slog.DiscardHandler)
	updateZones := func(format uint32) error {
		config.HoldFormat = format == 1
		n, err := Start(config)
		must(t, err)
		defer func() { must(t, n.Close()) }()
		api, err := client.New(client.Config{Servers: []string{n.URL()}})
		must(t, err)
		until(t, "the node is ready in its format", func() bool {
			cluster, err := api.Cluster(t.Context())
			return err == nil && cluster.Format == format && n.Ready() == nil
		})
		_, err = api.UpdateZones(t.Context())
		return err
	}
	const want = "this request needs format 2, and the cluster has format 1: upgrade and start n1, without --hold-format"
	if err := updateZones(1); err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("in format 1 the answer is %v, want %q", err, want)
	}
	must(t, updateZones(2))
}
