package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/reprise/reprise/client"
)

func newReadyCommand() *cobra.Command {
	return clientCommand(&cobra.Command{
		Use:     "ready",
		Short:   "Exit with 0 if a node has a leader and has caught up",
		Example: "  reprise ready --server http://127.0.0.1:7421 && echo restart the next node",
		Args:    positional(),
	}, func(ctx context.Context, api *client.Client, out *printer, _ []string) error {
		if err := api.Ready(ctx); err != nil {
			return err
		}
		return out.result(struct {
			Ready bool `json:"ready"`
		}{true}, func() { out.linef("ready") })
	})
}
