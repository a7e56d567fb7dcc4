package fsm

import (
	"slices"
	"strings"

	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/state/model"
)

// Sizes are roughly the memory that a run holds. They come from constants rather than
// from measurement, because every replica must arrive at the same sum. A message counts
// for a fixed amount, so that rewording one changes no decision.
const (
	bytesPerRun     = 500
	bytesPerTask    = 220
	bytesPerAttempt = 130
	bytesPerFailure = 500
	bytesPerFile    = 110
	bytesPerItem    = 60
	bytesPerMap     = 300
	bytesPerValue   = 40
)

// measure sets the size of a run that is not yet listed, and of its tasks.
func measure(r *runRecord) {
	r.bytes = bytesBesideTasks(&r.Run)
	for i := range r.Tasks {
		r.Tasks[i].Bytes = taskBytes(&r.Tasks[i])
		r.bytes += int(r.Tasks[i].Bytes)
	}
}

// measureTask must follow every change to a task of a live run.
func (s *state) measureTask(r *runRecord, i int) {
	t := &r.Tasks[i]
	was := t.Bytes
	t.Bytes = taskBytes(t)
	s.resize(r, int(t.Bytes-was))
}

func bytesBesideTasks(r *model.Run) int {
	bytes := bytesPerRun + len(r.TriggerFile) + valueBytes(r.Params) + valueBytes(r.Inherited) + valueBytes(r.Assigned) + filesBytes(r.Files)
	for event, data := range r.Events {
		bytes += len(event) + valueBytes(data)
	}
	return bytes
}

func taskBytes(t *model.Task) int32 {
	bytes := taskDataBytes(t)
	for _, name := range slices.Concat(t.PassedOver, t.Rejoining) {
		bytes += bytesPerValue + len(name)
	}
	for i := range t.Attempts {
		if attempt := &t.Attempts[i]; attempt.EndedAt != 0 && attempt.State != model.TaskSucceeded {
			bytes += bytesPerFailure
		}
	}
	return int32(bytes)
}

func taskDataBytes(t *model.Task) int {
	bytes := bytesPerTask + len(t.Checkpoint) + len(t.Subject) + len(t.Lock) + valueBytes(t.Outputs)
	if t.Item != nil {
		bytes += bytesPerItem + len(t.Item.Value)
	}
	for _, repair := range t.Repairs {
		bytes += bytesPerValue + len(repair.By) + len(repair.Comment)
	}
	if t.Set != nil {
		bytes += valueBytes(t.Set.Values)
	}
	for i := range t.Attempts {
		bytes += bytesPerAttempt + len(t.Attempts[i].Tail)
	}
	return bytes
}

func valueBytes(values map[string]string) (bytes int) {
	if len(values) == 0 {
		return 0
	}
	for name, value := range values {
		bytes += bytesPerValue + len(name) + len(value)
	}
	return bytesPerMap + bytes
}

// deliveryBytes counts the destination, since a snapshot has a copy for each notification.
func deliveryBytes(d *model.Delivery) int {
	to := &d.Destination
	bytes := limits.MessageBytes + len(d.Owner) + len(to.Webhook) + len(to.Slack)
	for _, list := range [...][]string{to.Email, to.Secrets, d.Tags} {
		for _, item := range list {
			bytes += bytesPerValue + len(item)
		}
	}
	return bytes
}

// bytesWithWording is the size of an ended run without the rule ignoresWording.
func bytesWithWording(r *model.Run) int {
	bytes := bytesBesideTasks(r) + len(r.Cause)
	for i := range r.Tasks {
		t := &r.Tasks[i]
		bytes += taskDataBytes(t)
		for j := range t.Attempts {
			bytes += len(t.Attempts[j].Message)
		}
	}
	return bytes
}

// clip shortens a message that is to be stored, as its length is not counted.
func (s *state) clip(message string) string {
	if !s.rules().ignoresWording || len(message) <= limits.MessageBytes {
		return message
	}
	return strings.ToValidUTF8(message[:limits.MessageBytes], "") + "…"
}
