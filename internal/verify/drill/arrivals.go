package drill

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/internal/verify/drill/judge"
)

const (
	arrivalInterval = 400 * time.Millisecond
	hookName        = "each-delivery"
	// hookSecretName is a file in the nodes' --secrets-dir.
	hookSecretName = "HOOK"
	// redeliveryLag is so many deliveries that a fault often lies between one and its repeat.
	redeliveryLag = 10
)

func arrivalCanaries() []canary {
	return []canary{
		{Spec: judge.Spec{Name: "each-file", Kind: judge.EachFile}, tasks: oneRequest},
		{Spec: judge.Spec{Name: hookName, Kind: judge.EachDelivery}, tasks: oneRequest},
	}
}

// dropFile leaves the file for good, so that each node finds it again after a restart.
func (t *trial) dropFile(_ context.Context, serial int) {
	partial, path := filepath.Join(t.inbox, ".partial"), filepath.Join(t.inbox, fmt.Sprintf("order '%d'.csv", serial))
	// A file that could not be written is owed no run.
	if os.WriteFile(partial, []byte(path), 0o600) == nil && os.Rename(partial, path) == nil {
		t.arrivals = append(t.arrivals, judge.Arrival{Name: path, At: time.Now()})
	}
}

// deliver sends a new webhook, and an earlier one again. One that is refused has no run, which the judge reports.
func (t *trial) deliver(ctx context.Context, serial int) {
	t.deliveries = append(t.deliveries, judge.Arrival{Name: strconv.Itoa(serial), At: time.Now()})
	for _, serial := range []int{serial, max(1, serial-redeliveryLag)} {
		delivery := client.Webhook{Secret: t.hookSecret, ID: strconv.Itoa(serial), Body: fmt.Appendf(nil, `{"serial": %d}`, serial)}
		_ = untilAnswered(ctx, "a delivery", func(ctx context.Context) error {
			_, err := t.api.SendWebhook(ctx, t.path(hookName), delivery)
			return err
		})
	}
}
