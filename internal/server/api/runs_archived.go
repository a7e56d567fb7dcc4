package api

import (
	"cmp"
	"context"
	"net/http"
	"slices"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/state/model"
	"github.com/reprise/reprise/internal/store/history"
)

// This file adds to an answer what the archive holds. The state is always read first, so that a
// run which leaves it meanwhile is found twice rather than not at all.

// withRun calls use, under the state's lock, with a run of the state or of the archive.
func (s *Server) withRun(ctx context.Context, text string, use func(fsm.View, *model.Run)) error {
	id, err := parseRunID(text)
	if err != nil {
		return err
	}
	var found bool
	s.machine.Read(func(v fsm.View) {
		if run := v.Run(id); run != nil {
			found = true
			use(v, run)
		}
	})
	if found {
		return nil
	}
	run, err := s.history.Read(ctx, id, history.Whole)
	if err != nil {
		return err
	}
	if run == nil {
		return refuse(http.StatusNotFound, "there is no run %s; it may have left the history", id)
	}
	s.machine.Read(func(v fsm.View) { use(v, run) })
	return nil
}

// shownRun is a run as a client sees it, before its caller has been looked for in the archive.
type shownRun struct {
	client.Run
	id, parent        model.RunID
	parentTask, parts int
}

func show(v fsm.View, r *model.Run, withTasks bool) shownRun {
	shown := shownRun{id: r.ID, parent: r.Parent, parentTask: r.ParentTask}
	if withTasks {
		shown.Run, shown.parts = runWithTasks(v, r), partsOf(r)
	} else {
		shown.Run, shown.parts = runOf(v, r), len(r.Tasks)/100 // its tasks are only counted
	}
	return shown
}

// withCallers completes the children whose parents are in the archive.
func (s *Server) withCallers(ctx context.Context, shown []shownRun) ([]client.Run, error) {
	runs, callers := make([]client.Run, len(shown)), map[model.RunID]*model.Run{}
	for i, child := range shown {
		if runs[i] = child.Run; child.parent == 0 || child.ParentTask != "" {
			continue
		}
		if _, known := callers[child.parent]; !known {
			parent, err := s.history.Read(ctx, child.parent, history.Outline)
			if err != nil {
				return nil, err
			}
			callers[child.parent] = parent
		}
		if caller := callers[child.parent]; caller != nil {
			runs[i].ParentTask = caller.TaskName(child.parentTask)
			runs[i].Actions = slices.DeleteFunc(child.Actions, func(a client.Action) bool { return a == client.ActionRestart })
		}
	}
	return runs, nil
}

// addRecent fills up the workflows' latest outcomes. A list of workflows is of use without them,
// so an archive that cannot be read is no error.
func (s *Server) addRecent(ctx context.Context, summaries []client.WorkflowSummary) {
	var wanting []*client.WorkflowSummary
	var ids []model.WorkflowID
	s.machine.Read(func(v fsm.View) {
		for i := range summaries {
			if w := v.Workflow(summaries[i].Path); w != nil && w.ArchivedUntil != 0 {
				wanting, ids = append(wanting, &summaries[i]), append(ids, w.ID)
			}
		}
	})
	if len(ids) == 0 {
		return
	}
	archived, _ := s.history.Recent(ctx, ids, 0, limits.RecentOutcomes)
	for i, runs := range archived {
		recent := wanting[i].Recent
		for _, r := range runs {
			recent = append(recent, client.RunOutcome{
				ID: idOf(r.ID), State: client.RunState(r.State.String()),
				ScheduledAt: r.ScheduledAt.Std(), StartedAt: timeOf(r.StartedAt), EndedAt: timeOf(r.EndedAt),
			})
		}
		slices.SortStableFunc(recent, func(a, b client.RunOutcome) int {
			return cmp.Or(cmp.Compare(len(b.ID), len(a.ID)), cmp.Compare(b.ID, a.ID))
		})
		recent = slices.CompactFunc(recent, func(a, b client.RunOutcome) bool { return a.ID == b.ID })
		wanting[i].Recent = recent[:min(len(recent), limits.RecentOutcomes)]
	}
}

// addWhyHeld adds the cause of the run that holds a schedule, if that run can be found.
func (s *Server) addWhyHeld(ctx context.Context, schedule *client.Schedule) {
	if schedule.HeldBy == "" {
		return
	}
	schedule.Reason = "held because run " + string(schedule.HeldBy) + " did not succeed"
	_ = s.withRun(ctx, string(schedule.HeldBy), func(_ fsm.View, r *model.Run) {
		if r.Cause != "" {
			schedule.Reason += ": " + r.Cause
		}
	})
}
