package test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/internal/verify/drill"
)

// The judge would find a burnt schedule: it would be silent, or have records of the future.
func TestLeaderAYearAheadHandsOverAndBurnsNoSchedule(t *testing.T) {
	t.Parallel()
	passesDrill(t, func(ctx context.Context, r *drill.Rig) error {
		ahead, api := r.Leader, r.Cluster.Client()
		r.Begin(ctx, ahead)
		ahead.Kill()
		ahead.Flags = append(ahead.Flags, "--drill-clock-offset", (365 * 24 * time.Hour).String())
		if err := errors.Join(ahead.Start(), ahead.WaitReady(ctx)); err != nil {
			return err
		}
		if err := poll(ctx, ahead.ID+" has led, and said why it will not", func() bool {
			// The transfer's own outcome depends on how soon the node hands back.
			limited, cancel := context.WithTimeout(ctx, time.Second)
			defer cancel()
			_, _ = api.Transfer(limited, &client.TransferOptions{To: ahead.ID})
			log, err := os.ReadFile(ahead.LogFile)
			return err == nil && strings.Contains(string(log), "clock is far from its peers")
		}); err != nil {
			return err
		}
		var status *client.Cluster
		if err := poll(ctx, "another node leads", func() bool {
			var err error
			status, err = api.Cluster(ctx)
			return err == nil && status.Leader != "" && status.Leader != ahead.ID
		}); err != nil {
			return err
		}
		for _, term := range status.Terms {
			if time.Until(term.Began) > time.Hour {
				return fmt.Errorf("%s opened a term at %s", term.Leader, term.Began)
			}
		}
		return nil
	})
}
