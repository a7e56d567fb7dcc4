// Package sleep is time.Sleep for code that has a context.
package sleep

import (
	"context"
	"time"
)

// For returns nil once d has passed, or the error of ctx if that ends first.
func For(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}
