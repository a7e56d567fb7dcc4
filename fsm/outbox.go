package fsm

import (
	"slices"
	"time"

	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/state/model"
	"github.com/reprise/reprise/workflow"
)

func (s *state) notifyRun(r *runRecord, occasion workflow.Occasion, text string) {
	s.notify(r.Definition(), model.Delivery{Occasion: occasion, Run: r.ID, State: r.State, Text: text})
}

// notify stores the notifications in the same commit as their cause, so that no crash
// can fall between the two.
func (s *state) notify(definition *workflow.Workflow, d model.Delivery) {
	for _, notification := range definition.Notifications {
		if !slices.Contains(notification.On, d.Occasion) {
			continue
		}
		s.LastDelivery++
		d.ID, d.Destination, d.Workflow = s.LastDelivery, notification.Destination, definition.Path()
		d.CreatedAt, d.DueAt, d.Owner, d.Tags = s.Now, s.Now, definition.Owner, definition.Tags
		s.listDelivery(d, true)
		s.trimOutbox(d.Workflow)
	}
}

// trimOutbox drops the oldest notifications: first those of a workflow that has more than its share.
func (s *state) trimOutbox(path string) {
	shared := s.rules().sharesOutbox
	for shared && s.outboxBytesOf[path] > limits.WorkflowOutboxBytes {
		oldest, _ := s.deliveriesOf.firstWith(path)
		s.dropDelivery(oldest)
	}
	for s.outbox.Len() > limits.Outbox || shared && s.outboxBytes > limits.OutboxBytes {
		oldest, _, _ := s.outbox.Min()
		s.dropDelivery(oldest)
	}
}

func (s *state) dropDelivery(id uint64) {
	d, _ := s.outbox.Get(id)
	s.listDelivery(d, false)
	s.Totals.NotificationsDropped++
}

func (s *state) listDelivery(d model.Delivery, present bool) {
	if present {
		s.outbox.Set(d.ID, d)
	} else {
		s.outbox.Delete(d.ID)
	}
	s.deliveries.put(d.DueAt, d.ID, present)
	s.deliveriesOf.put(d.Workflow, d.ID, present)
	bytes := sign(present) * deliveryBytes(&d)
	s.outboxBytes += bytes
	add(s.outboxBytesOf, d.Workflow, bytes)
}

func (s *state) delivered(c *command.Delivered) command.Outcome {
	d, found := s.outbox.Get(c.ID)
	if !found || d.Attempts != c.Attempts {
		return stale
	}
	s.listDelivery(d, false)
	switch {
	case c.Error == "":
		s.Totals.NotificationsSent++
	case c.Permanent || d.Attempts+1 >= limits.DeliveryAttempts:
		s.Totals.NotificationsDropped++
	default:
		d.DueAt = s.Now.Add(backoff(time.Second, d.Attempts))
		d.Attempts, d.LastError = d.Attempts+1, c.Error
		s.listDelivery(d, true)
	}
	return done
}
