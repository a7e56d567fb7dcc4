// Package outbox sends the notifications in the replicated outbox. It runs on the
// leader. A notification leaves the outbox only after it was sent, so a failover can
// repeat one, under the same id, but cannot lose it.
package outbox

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"maps"
	"strings"
	"sync"
	"time"

	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/notify"
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/state/model"
	"github.com/reprise/reprise/scheduler"
	"github.com/reprise/reprise/workflow"
)

const (
	atOnce      = 16
	atOneServer = 4 // so that a server that hangs leaves room for the others
	sendTimeout = 30 * time.Second
	recheck     = time.Second
	retryReport = 100 * time.Millisecond
)

// Dispatcher delivers for one leader.
type Dispatcher struct {
	Machine *fsm.Machine
	Log     scheduler.Log
	Sender  *notify.Sender
	Clock   func() time.Time
	Logger  *slog.Logger
}

// A server is where deliveries go: a webhook, or with no URL the mail server.
type server struct {
	// folder matters because each may have its own secrets for the URL.
	folder, url string
}

func serverOf(d model.Delivery) server {
	to := server{url: cmp.Or(d.Destination.Webhook, d.Destination.Slack)}
	if to.url != "" && len(d.Destination.Secrets) > 0 {
		to.folder, _, _ = strings.Cut(d.Workflow, "/")
	}
	return to
}

// A try is a delivery that has been reported.
type try struct {
	id uint64
	to server
	// pause is how long the server has asked to be left alone.
	pause time.Duration
}

// Run delivers until ctx ends.
func (d *Dispatcher) Run(ctx context.Context) {
	var senders sync.WaitGroup
	defer senders.Wait()
	underWay, finished := map[uint64]bool{}, make(chan try, atOnce)
	busy, pausedUntil := map[server]int{}, map[server]model.Time{}
	timer := time.NewTimer(recheck)
	defer timer.Stop()
	for {
		changed, now, sleep := d.Machine.Changed(), model.TimeOf(d.Clock()), recheck
		maps.DeleteFunc(pausedUntil, func(_ server, until model.Time) bool { return until <= now })
		d.Machine.Read(func(view fsm.View) {
			for delivery := range view.Outbox() {
				if delivery.DueAt > now {
					sleep = min(sleep, delivery.DueAt.Sub(now))
				}
				if delivery.DueAt > now || len(underWay) == atOnce || view.SafeMode() {
					return
				}
				to := serverOf(delivery)
				if underWay[delivery.ID] {
					continue
				}
				if busy[to] == atOneServer || pausedUntil[to] > now {
					// Passing over a backlog at every change of the state would cost too much.
					changed = nil
					continue
				}
				underWay[delivery.ID] = true
				busy[to]++
				message := messageFor(view.ClusterID(), delivery)
				senders.Go(func() {
					d.deliver(ctx, delivery, message)
					finished <- try{delivery.ID, to, d.Sender.RetryAfter(message.ID)}
				})
			}
		})
		timer.Reset(sleep)
		select {
		case <-ctx.Done():
			return
		case t := <-finished:
			delete(underWay, t.id)
			busy[t.to]--
			if busy[t.to] == 0 {
				delete(busy, t.to)
			}
			pausedUntil[t.to] = max(pausedUntil[t.to], model.TimeOf(d.Clock().Add(t.pause)))
		case <-changed:
		case <-timer.C:
		}
	}
}

func (d *Dispatcher) deliver(ctx context.Context, delivery model.Delivery, message notify.Message) {
	sending, cancel := context.WithTimeout(ctx, sendTimeout)
	defer cancel()
	report := &command.Delivered{ID: delivery.ID, Attempts: delivery.Attempts}
	if err := d.Sender.Send(sending, delivery.Destination, message); err != nil && ctx.Err() == nil {
		report.Error, report.Permanent = err.Error(), !notify.Temporary(err) && sending.Err() == nil
		d.Logger.Warn("a notification could not be sent",
			"workflow", delivery.Workflow, "occasion", delivery.Occasion, "try", delivery.Attempts+1, "permanent", report.Permanent, "error", err)
	}
	for ctx.Err() == nil {
		if _, err := d.Log.Propose(ctx, command.Command{Delivered: report}); err == nil {
			return
		}
		time.Sleep(retryReport)
	}
}

func messageFor(cluster string, d model.Delivery) notify.Message {
	m := notify.Message{
		ID: fmt.Sprintf("%s-n%d", cluster, d.ID), Occasion: string(d.Occasion), Workflow: d.Workflow, Time: d.CreatedAt.Std(),
		Owner: d.Owner, Tags: d.Tags,
	}
	if d.Occasion == workflow.OccasionAtRisk || d.Occasion == workflow.OccasionDeadline && d.Run == 0 {
		return deadlineMessage(m, d)
	}
	if d.Run == 0 {
		m.Subject, m.Text = d.Workflow+" missed a run", fmt.Sprintf("%s: %s.\n\n%sSee: reprise show %[1]s", d.Workflow, d.Text, ownerAndTags(d))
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
	m.Text += ".\n\n" + ownerAndTags(d) + "See: reprise status " + m.RunID
	return m
}

func ownerAndTags(d model.Delivery) (lines string) {
	if d.Owner != "" {
		lines = "Owner: " + d.Owner + "\n"
	}
	if len(d.Tags) > 0 {
		lines += "Tags: " + strings.Join(d.Tags, ", ") + "\n"
	}
	return lines
}

// deadlineMessage completes a message that may be about no run.
func deadlineMessage(m notify.Message, d model.Delivery) notify.Message {
	what, see := "has missed its deadline", "why "+d.Workflow
	if d.Occasion == workflow.OccasionAtRisk {
		folder, _ := workflow.SplitPath(d.Workflow)
		what, see = "is expected to miss its deadline", "forecast --folder "+folder
	}
	m.Subject, m.Text = d.Workflow+" "+what, fmt.Sprintf("%s: %s.\n\n%sSee: reprise %s", d.Workflow, d.Text, ownerAndTags(d), see)
	if d.Run != 0 {
		m.RunID, m.State = d.Run.String(), d.State.String()
	}
	return m
}
