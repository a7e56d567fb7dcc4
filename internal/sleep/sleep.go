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

// AtMost waits for d, or until early yields, which a nil one never does. It reports whether ctx is still live.
func AtMost(ctx context.Context, d time.Duration, early <-chan struct{}) bool {
	select {
	case <-time.After(d):
	case <-early:
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}
