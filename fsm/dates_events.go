package fsm

import (
	"time"

	"github.com/reprise/reprise/internal/lang/calendar"
	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/state/model"
	"github.com/reprise/reprise/workflow"
)

const (
	bytesPerEvent = 200
	eventMemory   = limits.DateMemoryDays * 24 * time.Hour
)

// datedEvent is an event that was raised for a date.
type datedEvent struct {
	Folder string            `cbor:"1,keyasint"`
	Name   string            `cbor:"2,keyasint"`
	Date   calendar.Date     `cbor:"3,keyasint"`
	Data   map[string]string `cbor:"4,keyasint,omitempty"`
	At     model.Time        `cbor:"5,keyasint"`
}

func (e *datedEvent) key() string { return eventKey(e.Folder, e.Name, e.Date) }

func (e *datedEvent) bytes() int { return bytesPerEvent + 2*len(e.Name) + valueBytes(e.Data) }

func (s *state) listDatedEvent(e datedEvent, present bool) {
	key := e.key()
	if present {
		s.datedEvents.Set(key, e)
	} else {
		s.datedEvents.Delete(key)
	}
	s.eventAges.put(e.At, key, present)
	s.eventBytes += sign(present) * e.bytes()
	add(s.eventBytesIn, e.Folder, sign(present)*e.bytes())
}

func (s *state) forgetOldEvents() {
	for range expiriesPerEntry {
		at, key, found := s.eventAges.first()
		if !found || at.Add(eventMemory) > s.Now {
			return
		}
		e, _ := s.datedEvents.Get(key)
		s.listDatedEvent(e, false)
	}
}

// raiseDated remembers an event, in place of an earlier one for its date, and wakes the tasks that wait for it.
func (s *state) raiseDated(e datedEvent) command.Outcome {
	earlier, again := s.datedEvents.Get(e.key())
	grown := e.bytes()
	if again {
		grown -= earlier.bytes()
	}
	if s.eventBytesIn[e.Folder]+grown > limits.FolderEventBytes || s.eventBytes+grown > limits.DatedEventBytes {
		return command.Refuse(command.Full, "there is no room to remember the event: the dated events of a folder may hold %d MiB, and those of the cluster %d MiB",
			limits.FolderEventBytes>>20, limits.DatedEventBytes>>20)
	}
	waiting := s.awaitingTasks(e.key())
	if refusal := s.checkRoomForData(waiting, nil, valueBytes(e.Data)); refusal.Code != command.OK {
		return refusal
	}
	if again {
		s.listDatedEvent(earlier, false)
	}
	e.At = s.Now
	s.listDatedEvent(e, true)
	s.wakeListeners(waiting, e.Data)
	return command.Outcome{Count: int64(len(waiting))}
}

func (s *state) raiseDatedFromTask(r *runRecord, i int, c *command.Proceed) {
	folder, _ := workflow.SplitPath(r.Path)
	if refusal := s.raiseDated(datedEvent{Folder: folder, Name: c.Text, Date: c.Date}); refusal.Code != command.OK {
		s.fail(r, i, model.RecoverableError, refusal.Message)
		return
	}
	s.succeed(r, i, "", nil)
}
