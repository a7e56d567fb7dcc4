// Package courier sends the notifications in the replicated outbox. It runs on the
// leader. A notification leaves the outbox only after it was sent, so a failover can
// repeat one, under the same id, but cannot lose it.
package courier

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/command"
	"github.com/reprise/reprise/internal/model"
	"github.com/reprise/reprise/internal/notify"
	"github.com/reprise/reprise/scheduler"
	"github.com/reprise/reprise/workflow"
)

const (
	atOnce      = 16
	sendTimeout = 30 * time.Second
	recheck     = time.Second
	retryReport = 100 * time.Millisecond
)

// Courier delivers for one leader.
type Courier struct {
	Machine *fsm.Machine
	Log     scheduler.Log
	Sender  *notify.Sender
	Clock   func() time.Time
	Logger  *slog.Logger
}

// Run delivers until ctx ends.
func (c *Courier) Run(ctx context.Context) {
	var senders sync.WaitGroup
	defer senders.Wait()
	underWay, finished := map[uint64]bool{}, make(chan uint64, atOnce)
	timer := time.NewTimer(recheck)
	defer timer.Stop()
	for {
		changed, now, sleep := c.Machine.Changed(), model.TimeOf(c.Clock()), recheck
		c.Machine.Read(func(view fsm.View) {
			for d := range view.Outbox() {
				if d.DueAt > now {
					sleep = min(sleep, d.DueAt.Sub(now))
				}
				if d.DueAt > now || len(underWay) == atOnce || view.SafeMode() {
					return
				}
				if !underWay[d.ID] {
					underWay[d.ID] = true
					message := messageFor(view.ClusterID(), d)
					senders.Go(func() { c.deliver(ctx, d, message); finished <- d.ID })
				}
			}
		})
		timer.Reset(sleep)
		select {
		case <-ctx.Done():
			return
		case id := <-finished:
			delete(underWay, id)
		case <-changed:
		case <-timer.C:
		}
	}
}

func (c *Courier) deliver(ctx context.Context, d model.Delivery, message notify.Message) {
	sending, cancel := context.WithTimeout(ctx, sendTimeout)
	defer cancel()
	report := &command.Delivered{ID: d.ID, Attempts: d.Attempts}
	if err := c.Sender.Send(sending, d.Destination, message); err != nil && ctx.Err() == nil {
		report.Error, report.Permanent = err.Error(), !notify.Temporary(err) && sending.Err() == nil
		c.Logger.Warn("a notification could not be sent",
			"workflow", d.Workflow, "occasion", d.Occasion, "try", d.Attempts+1, "permanent", report.Permanent, "error", err)
	}
	for ctx.Err() == nil {
		if _, err := c.Log.Propose(ctx, command.Command{Delivered: report}); err == nil {
			return
		}
		time.Sleep(retryReport)
	}
}

func messageFor(cluster string, d model.Delivery) notify.Message {
	m := notify.Message{
		ID: fmt.Sprintf("%s-n%d", cluster, d.ID), Occasion: string(d.Occasion), Workflow: d.Workflow, Time: d.CreatedAt.Std(),
	}
	if d.Run == 0 {
		m.Subject, m.Text = d.Workflow+" missed a run", fmt.Sprintf("%s: %s.\n\nSee: reprise show %[1]s", d.Workflow, d.Text)
		return m
	}
	m.RunID, m.State = d.Run.String(), d.State.String()
	what := m.State
	switch {
	case d.Occasion == workflow.OccasionDeadline:
		what = "is overdue"
	case d.State == model.RunSuspended || d.State == model.RunUnknown:
		what = "is " + what
	case d.State == model.RunAborted || d.State == model.RunCanceled:
		what = "was " + what
	}
	m.Subject = fmt.Sprintf("%s: run %s %s", d.Workflow, d.Run, what)
	m.Text = fmt.Sprintf("Run %s of %s %s", d.Run, d.Workflow, what)
	if d.Text != "" {
		m.Text += ": " + d.Text
	}
	m.Text += ".\n\nSee: reprise status " + m.RunID
	return m
}
