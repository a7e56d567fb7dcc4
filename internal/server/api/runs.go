package api

import (
	"context"
	"iter"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/state/model"
)

// RunPath names a run.
type RunPath struct {
	ID string `path:"id"`
}

// TaskPath names a task in a run.
type TaskPath struct {
	RunPath
	Task string `path:"task"`
}

func (s *Server) addRuns() {
	add(s, operation{id: "list-runs", route: "GET /v1/runs", role: roleViewer, summary: "List runs, newest first"}, s.listRuns)
	add(s, operation{id: "get-run", route: "GET /v1/runs/{id}", role: roleViewer, summary: "Get a run, or wait for it"}, s.getRun)
}

func parseRunID(text string) (model.RunID, error) {
	id, err := strconv.ParseUint(text, 10, 64)
	if err != nil || id == 0 {
		return 0, refuse(http.StatusNotFound, "there is no run %.40q; a run's id is a number", text)
	}
	return model.RunID(id), nil
}

func findRun(v fsm.View, text string) (*model.Run, error) {
	id, err := parseRunID(text)
	if err != nil {
		return nil, err
	}
	if run := v.Run(id); run != nil {
		return run, nil
	}
	return nil, refuse(http.StatusNotFound, "there is no run %s; it may have left the history", id)
}

func (s *Server) readRun(id string) (run client.Run, err error) {
	s.machine.Read(func(v fsm.View) {
		var found *model.Run
		if found, err = findRun(v, id); err == nil {
			run = runWithTasks(v, found)
		}
	})
	if err == nil {
		run.Version, err = versionOf(&run)
	}
	return run, err
}

type getRunInput struct {
	RunPath
	Wait    string `query:"wait" doc:"Hold the request this long, as in 30s, until the run has ended or is suspended. At most 5m."`
	Version string `query:"version" doc:"With wait, hold it instead until the run's version is another than this."`
}

func (s *Server) getRun(ctx context.Context, in *getRunInput) (*body[client.Run], error) {
	wait, err := parseWait(in.Wait)
	if err != nil {
		return nil, err
	}
	if in.Version == "" {
		s.watch(ctx, wait, func() (settled bool) {
			s.machine.Read(func(v fsm.View) {
				run, err := findRun(v, in.ID)
				settled = err != nil || run.State.Ended() || run.State == model.RunSuspended
			})
			return settled
		})
		return answer(s.readRun(in.ID))
	}
	var run client.Run
	s.watch(ctx, wait, func() bool {
		run, err = s.readRun(in.ID)
		return err != nil || run.Version != in.Version
	})
	return answer(run, err)
}

func parseWait(text string) (time.Duration, error) {
	if text == "" {
		return 0, nil
	}
	wait, err := time.ParseDuration(text)
	if err != nil || wait < 0 || wait > limits.LongPoll {
		return 0, refuse(http.StatusUnprocessableEntity, "wait must be a duration such as 30s, of at most %s, not %.40q", limits.LongPoll, text)
	}
	return wait, nil
}

type listRunsInput struct {
	Paging
	Workflow    string   `query:"workflow" doc:"folder/name, or a name in the default folder."`
	States      []string `query:"state,explode" doc:"Any of these states. Repeat it, or use commas."`
	Recoverable bool     `query:"recoverable" doc:"Only the runs that can be recovered."`
	Tasks       bool     `query:"tasks" default:"true" doc:"With false, tasks and attempts are left out."`
}

func (s *Server) listRuns(ctx context.Context, in *listRunsInput) (*body[client.Page[client.Run]], error) {
	folders := scopeOf(ctx)
	if err := folders.checkWorkflow(in.Workflow); err != nil {
		return nil, err
	}
	states, err := parseRunStates(in.States)
	if err != nil {
		return nil, err
	}
	return list(s, in.Paging, func(v fsm.View, p *pager[client.Run]) error {
		before, err := p.afterNumber()
		if err != nil {
			return err
		}
		runs, err := candidateRuns(v, in, states, model.RunID(before))
		if err != nil {
			return err
		}
		for r := range runs {
			if !p.visit(r.ID.String()) {
				break
			}
			switch {
			case !folders.hasRun(r), len(states) > 0 && !slices.Contains(states, r.State), in.Recoverable && !r.Recoverable:
			case in.Tasks:
				p.add(runWithTasks(v, r), partsOf(r))
			default:
				p.add(runOf(v, r), len(r.Tasks)/100) // its tasks are only counted
			}
		}
		return nil
	})
}

func partsOf(r *model.Run) (parts int) {
	for i := range r.Tasks {
		parts += max(1, len(r.Tasks[i].Attempts))
	}
	return parts
}

func parseRunStates(values []string) (states []model.RunState, err error) {
	for name := range strings.FieldsFuncSeq(strings.Join(values, ","), func(r rune) bool { return r == ',' || r == ' ' }) {
		state, err := parseWord("state", name, model.RunStates)
		if err != nil {
			return nil, err
		}
		if !slices.Contains(states, state) {
			states = append(states, state)
		}
	}
	return states, nil
}

// parseWord returns the constant below end that is written as text.
func parseWord[E interface {
	~uint8
	String() string
}](parameter, text string, end E) (E, error) {
	var words []string
	for value := E(0); value < end; value++ {
		if strings.EqualFold(value.String(), text) {
			return value, nil
		}
		words = append(words, value.String())
	}
	return 0, refuse(http.StatusUnprocessableEntity, "%s %.40q is not one of %s", parameter, text, strings.Join(words, ", "))
}

// candidateRuns picks the narrowest index that holds every run that was asked for.
func candidateRuns(v fsm.View, in *listRunsInput, states []model.RunState, before model.RunID) (iter.Seq[*model.Run], error) {
	switch {
	case in.Workflow != "":
		path := fullPath(in.Workflow)
		w := v.WorkflowOrDeleted(path)
		if w == nil {
			return nil, noSuchWorkflow(path)
		}
		return v.RunsOf(w, before), nil
	case in.Recoverable:
		return v.RecoverableRuns(before), nil
	case len(states) > 0:
		return runsIn(v, before, states...), nil
	}
	return v.Runs(before), nil
}

// runsIn yields the runs in one or more states, newest first.
func runsIn(v fsm.View, before model.RunID, states ...model.RunState) iter.Seq[*model.Run] {
	runs := v.RunsIn(states[0], before)
	for _, state := range states[1:] {
		runs = merge(runs, v.RunsIn(state, before))
	}
	return runs
}

// merge joins two sequences that are newest first.
func merge(a, b iter.Seq[*model.Run]) iter.Seq[*model.Run] {
	return func(yield func(*model.Run) bool) {
		next, stop := iter.Pull(b)
		defer stop()
		other, more := next()
		for run := range a {
			for ; more && other.ID > run.ID; other, more = next() {
				if !yield(other) {
					return
				}
			}
			if !yield(run) {
				return
			}
		}
		for more && yield(other) {
			other, more = next()
		}
	}
}
