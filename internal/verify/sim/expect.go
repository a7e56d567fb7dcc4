package sim

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/state/model"
	"github.com/reprise/reprise/workflow"
)

func pathOf(name string) string {
	if strings.Contains(name, "/") {
		return name
	}
	return workflow.DefaultFolder + "/" + name
}

// Since returns how long after Epoch t is.
func Since(t model.Time) time.Duration { return t.Std().Sub(Epoch) }

// Read looks at the leader's state.
func (s *Scenario) Read(read func(fsm.View)) { s.c.read(read) }

// Log returns the entries so far.
func (s *Scenario) Log() [][]byte { return s.c.log }

// Began returns the attempts that nodes have started, in order.
func (s *Scenario) Began() []Began { return s.c.began }

// Workflow returns a copy of a workflow's state.
func (s *Scenario) Workflow(name string) (w *model.Workflow) {
	s.t.Helper()
	s.Read(func(view fsm.View) {
		if found := view.WorkflowOrDeleted(pathOf(name)); found != nil {
			w = new(found.Clone())
		}
	})
	if w == nil {
		s.t.Fatalf("there is no workflow %s", name)
	}
	return w
}

// Get returns a copy of a run, from the state or the archive.
func (s *Scenario) Get(id model.RunID) (r *model.Run) {
	s.t.Helper()
	s.Read(func(view fsm.View) {
		if found := view.Run(id); found != nil {
			r = new(found.Clone())
		}
	})
	r = cmp.Or(r, s.c.archive.runs[id])
	if r == nil {
		s.t.Fatalf("there is no run %s", id)
	}
	return r
}

// Is expects got to print as want.
func (s *Scenario) Is(got any, want string) {
	s.t.Helper()
	if text := fmt.Sprint(got); text != want {
		s.t.Fatalf("at %s:\n got %s\nwant %s", s.c.wall.Sub(Epoch), text, want)
	}
}

// Says expects got to print as something that holds part.
func (s *Scenario) Says(got any, part string) {
	s.t.Helper()
	if text := fmt.Sprint(got); !strings.Contains(text, part) {
		s.t.Fatalf("%q does not say %q", text, part)
	}
}

// Conflicts expects a command to be refused for the state's sake, in words that hold part.
func (s *Scenario) Conflicts(c command.Command, part string) {
	s.t.Helper()
	_, err := s.Try(c)
	if refusal, ok := errors.AsType[*command.Refusal](err); !ok || refusal.Code != command.Conflict {
		s.t.Fatalf("got %v, want a conflict", err)
	}
	s.Says(err, part)
}

// RunIs expects a run's state, with a star if it is recoverable, and its tasks' states in
// file order: "aborted*: succeeded aborted pending".
func (s *Scenario) RunIs(id model.RunID, want string) {
	s.t.Helper()
	r := s.Get(id)
	text := r.State.String()
	if r.Recoverable {
		text += "*"
	}
	text += ":"
	for i := range r.Tasks {
		text += " " + r.Tasks[i].State.String()
	}
	s.Is(text, want)
}

// RunsAre expects the scheduled times of a workflow's runs in the order of their creation,
// with the trigger unless it is the schedule and the state unless it is succeeded:
// "10s catch_up@20s 30s:running".
func (s *Scenario) RunsAre(name, want string) {
	s.t.Helper()
	w := s.Workflow(name)
	var each []string
	s.Read(func(view fsm.View) {
		for r := range view.RunsOf(w, 0) {
			text := Since(r.ScheduledAt).String()
			if r.Trigger != model.TriggerSchedule {
				text = r.Trigger.String() + "@" + text
			}
			if r.State != model.RunSucceeded {
				text += ":" + r.State.String()
			}
			each = append(each, text)
		}
	})
	slices.Reverse(each)
	s.Is(strings.Join(each, " "), want)
}

// SkipsAre expects a workflow's records of what did not run: "missed 3 10s-30s, overlap 1 50s-50s".
func (s *Scenario) SkipsAre(name, want string) {
	s.t.Helper()
	var each []string
	for _, skip := range s.Workflow(name).Schedule.Skipped {
		each = append(each, fmt.Sprintf("%s %d %s-%s", skip.Reason, skip.Count, Since(skip.First), Since(skip.Last)))
	}
	s.Is(strings.Join(each, ", "), want)
}

// BeganAre expects the tasks that nodes have started, and when: "a@0s b@5s".
func (s *Scenario) BeganAre(want string) {
	s.t.Helper()
	var each []string
	for _, b := range s.c.began {
		each = append(each, b.Attempt.Task.Name+"@"+b.At.String())
	}
	s.Is(strings.Join(each, " "), want)
}

// OutboxIs expects the occasions of the unsent notifications: "failure success".
func (s *Scenario) OutboxIs(want string) {
	s.t.Helper()
	var each []string
	s.Read(func(view fsm.View) {
		for d := range view.OutboxAfter(0) {
			each = append(each, string(d.Occasion))
		}
	})
	s.Is(strings.Join(each, " "), want)
}
