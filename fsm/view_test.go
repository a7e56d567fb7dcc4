package fsm_test

import (
	"fmt"
	"testing"

	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/verify/sim"
)

func replicaOf(s *sim.Scenario) *fsm.Machine {
	m := fsm.New()
	for i, entry := range s.Log() {
		_, err := m.Apply(uint64(i)+1, entry)
		s.Must(err)
	}
	return m
}

func TestEventsAreNumberedSoThatAWatcherCanResume(t *testing.T) {
	s := sim.New(t)
	var seen uint64
	s.Read(func(view fsm.View) { seen = view.LastEvent() })
	s.Wait("1s")
	s.Run("{name: w, tasks: [{name: a, command: ok}]}")
	events, complete := replicaOf(s).Events(seen, 2)
	s.Is(fmt.Sprint(len(events), complete), "2 true")
	for i, event := range events {
		s.Is(fmt.Sprint(event.Seq-seen, " at ", sim.Since(event.Time)), fmt.Sprint(i+1, " at 1s"))
	}
}

func TestTheOutboxIsListedByDueTimeAndPagedByID(t *testing.T) {
	s := sim.New(t)
	s.Run("{name: w, notifications: [{on: [success], email: ops@example.com}], tasks: [{name: a, command: ok}]}")
	s.Start("w")
	s.Start("w")
	s.Do(command.Command{Delivered: &command.Delivered{ID: 1, Error: "down"}})
	var byDue, afterFirst []uint64
	s.Read(func(view fsm.View) {
		for d := range view.Outbox() {
			byDue = append(byDue, d.ID)
		}
		for d := range view.OutboxAfter(1) {
			afterFirst = append(afterFirst, d.ID)
		}
	})
	s.Is(fmt.Sprint(byDue, afterFirst), "[2 3 1] [2 3]")
}
