package client

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/reprise/reprise/internal/webhook"
)

// Webhook is a delivery to a workflow that has a webhook trigger.
type Webhook struct {
	// Secret is the value of the trigger's secret. It signs the delivery, and is not sent.
	Secret string
	// ID tells a repeat from a new delivery. The default is a random one.
	ID   string
	Body []byte
}

// WebhookResult is what came of a delivery.
type WebhookResult struct {
	// Run is empty for a repeated delivery, and for GitHub's ping.
	Run      RunID `json:"run,omitempty"`
	Repeated bool  `json:"repeated"`
}

// SendWebhook signs a delivery as Standard Webhooks does, and sends it. It needs no token.
func (c *Client) SendWebhook(ctx context.Context, name string, delivery Webhook) (*WebhookResult, error) {
	header, err := webhook.Sign(delivery.Secret, cmp.Or(delivery.ID, rand.Text()), time.Now(), delivery.Body)
	if err != nil {
		return nil, fmt.Errorf("the secret: %w", err)
	}
	path := "/v1/hooks/" + strings.TrimPrefix(workflowPath(name), "/v1/workflows/")
	return call[WebhookResult](ctx, c, request{method: http.MethodPost, path: path, header: header, body: delivery.Body, contentType: "application/json"})
}

// Watcher is a node that looks for the files of a workflow's triggers.
type Watcher struct {
	Node string `json:"node"`
	// Waiting counts the finished files that have no run yet, because of a pause or a full queue.
	Waiting int `json:"waiting"`
	// Problem says why the node may not see every file.
	Problem string `json:"problem,omitempty"`
}
