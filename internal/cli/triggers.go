package cli

import (
	"context"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/internal/exec/secrets"
	"github.com/reprise/reprise/workflow"
)

func newHookCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "hook NAME",
		Short: "Send a signed webhook to a workflow",
		Long: `Send a delivery to a workflow that has a webhook trigger, signed as Standard Webhooks.

It needs the trigger's secret, and no token. A second delivery with the same --id starts nothing.`,
		Example: `  reprise hook sales/deploy --secret-file secrets/HOOK --body '{"ref": "main"}'`,
		Args:    positional("NAME"),
	}
	secretFile := cmd.Flags().String("secret-file", "", "the `file` that holds the trigger's secret")
	body := cmd.Flags().String("body", "{}", "the delivery's `JSON`")
	id := cmd.Flags().String("id", "", "the delivery's `id` (default a random one)")
	_ = cmd.MarkFlagRequired("secret-file") // it fails only for an unknown flag
	return clientCommand(cmd, func(ctx context.Context, api *client.Client, out *printer, args []string) error {
		secret, err := secrets.Folder(filepath.Dir(*secretFile)).Read(filepath.Base(*secretFile))
		if err != nil {
			return err
		}
		result, err := api.SendWebhook(ctx, args[0], client.Webhook{Secret: secret, ID: *id, Body: []byte(*body)})
		if err != nil {
			return err
		}
		return out.result(result, func() {
			if result.Repeated {
				out.linef("This delivery was received before, and started nothing.")
			} else {
				out.linef("Started run %s.", result.Run)
			}
		})
	})
}

// addArrivalFields describes a workflow's file triggers and webhooks.
func addArrivalFields(fields *table, definition *workflow.Workflow, watchers []client.Watcher) {
	for _, t := range definition.Triggers() {
		if t.Webhook != nil {
			fields.field("Webhook", "POST /v1/hooks/"+definition.Path()+", signed with secret "+t.Webhook.Secret)
		} else if t.File != "" {
			fields.field("Watches", safe(t.File)+", stable for "+workflow.Duration(t.StableFor()).String())
		}
	}
	for _, watcher := range watchers {
		words := "node " + watcher.Node
		if watcher.Waiting > 0 {
			words += ", " + counted(watcher.Waiting, "file") + " waiting"
		}
		if watcher.Problem != "" {
			words += ": " + safe(watcher.Problem)
		}
		fields.field("Watcher", words)
	}
}
