package sim

import (
	"errors"
	"fmt"
	"time"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/leader/requests"
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/state/model"
	"github.com/reprise/reprise/workflow"
)

// caller gives each request a key of its own, as the client does.
func (s *simulation) caller() requests.Caller {
	s.requestsMade++
	return requests.Caller{Key: fmt.Sprint("key-", s.requestsMade)}
}

// tolerate accepts the errors that a random request may honestly meet.
func (s *simulation) tolerate(err error) {
	if _, refused := errors.AsType[*command.Refusal](err); err != nil && !refused && !errors.Is(err, requests.ErrUnknownOutcome) {
		s.fail("a request failed: %v", err)
	}
}

func (s *simulation) do(c command.Command) {
	_, err := s.requests.Order(impatient, s.caller(), c)
	s.tolerate(err)
}

// rewrite returns a new file for a workflow, with new tasks half of the time.
func (s *simulation) rewrite(name string) string {
	if s.graphs[name] == "" || s.random.IntN(2) == 0 {
		s.graphs[name] = s.tasks(name)
	}
	return s.workflowFile(name, s.graphs[name])
}

func (s *simulation) parse(file string) *workflow.Bundle {
	bundle, err := workflow.Parse("generated.yaml", []byte(file))
	if err != nil {
		s.fail("the generator wrote a bad file: %v\n%s", err, file)
	}
	return bundle
}

func (s *simulation) apply(file string) error {
	_, err := s.requests.Apply(impatient, s.caller(), s.parse(file), requests.ApplyOptions{})
	return err
}

func (s *simulation) mustApply(file string) {
	if err := s.apply(file); err != nil {
		s.fail("the first file was refused: %v\n%s", err, file)
	}
}

// someRun returns one of the newest runs that allows an action, or else any id.
func (s *simulation) someRun(wanted func(*model.Run) bool) model.RunID {
	ids := []model.RunID{1 + model.RunID(s.random.IntN(10))}
	s.read(func(view fsm.View) {
		for r := range view.Runs(0) {
			if wanted(r) && len(ids) < 5 {
				ids = append(ids, r.ID)
			}
		}
	})
	return pick(s, ids...)
}

// operate makes one random request.
func (s *simulation) operate() {
	if s.random.IntN(5) == 0 {
		s.meanwhile = func() {
			s.advance(s.upTo(time.Second))
			s.archiveSome()
		}
	}
	alive := func(r *model.Run) bool { return !r.State.Ended() }
	broken := func(r *model.Run) bool { return r.Recoverable || r.Held > 0 }
	task := fmt.Sprint("t", s.random.IntN(3))
	switch path := pathOf(pick(s, scheduled...)); s.random.IntN(24) {
	case 0:
		_, err := s.requests.StartWith(impatient, s.caller(), pathOf(pick(s, allWorkflows...)), client.StartOptions{From: task})
		s.tolerate(err)
	case 1:
		_, err := s.requests.Start(impatient, s.caller(), pathOf(pick(s, allWorkflows...)), nil)
		s.tolerate(err)
	case 2, 3:
		s.do(Cancel(s.someRun(alive)))
	case 4, 5:
		s.do(Abort(s.someRun(alive)))
	case 6, 7, 8, 9:
		s.do(Recover(s.someRun(broken)))
	case 10, 11:
		id := s.someRun(func(r *model.Run) bool { return r.State.Ended() || r.Held > 0 })
		s.do(Restart(pick(s, append(s.archive.newest(3), id, id)...), pick(s, "", "", task, task+"[1]", "--cold")))
	case 12:
		s.do(command.Command{Pause: &command.Pause{Workflow: path}})
	case 13, 14:
		s.tolerate(s.requests.Resume(impatient, s.caller(), path))
	case 15:
		s.tolerate(s.requests.Reset(impatient, s.caller(), path))
	case 16, 17:
		s.tolerate(s.apply(s.rewrite(pick(s, "w0", "w1", "w1", "child")) + pick(s, "", "---\n"+s.rewrite("follower"))))
	case 18:
		from, to := s.wall.Add(-8*time.Second).Format(time.RFC3339), s.wall.Format(time.RFC3339)
		_, err := s.requests.Backfill(impatient, s.caller(), path, client.BackfillRequest{From: from, To: to, Force: s.random.IntN(2) == 0})
		s.tolerate(err)
	case 19:
		s.do(command.Command{Answer: &command.Answer{Run: s.someRun(alive), Task: task, Approve: s.random.IntN(2) == 0}})
	case 20:
		s.do(command.Command{Raise: &command.Raise{Event: "e", Folder: workflow.DefaultFolder, Run: pick(s, 0, s.someRun(alive))}})
	case 21:
		s.do(command.Command{Drain: &command.Drain{Node: pick(s, s.nodes...).id, Drained: s.random.IntN(3) == 0}})
	case 22:
		s.do(command.Command{SafeMode: &command.SafeMode{On: s.random.IntN(4) == 0}})
	default:
		s.do(pick(s, Delete("w1"), command.Command{Delivered: &command.Delivered{ID: 1 + s.random.Uint64N(3), Error: pick(s, "", "down")}}))
	}
}
