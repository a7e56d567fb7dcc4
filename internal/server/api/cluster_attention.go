package api

import (
	"context"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/state/model"
	"github.com/reprise/reprise/internal/store/history"
)

// This file finds the kinds of trouble in an overview that no index of the state lists.

// failuresLookedAt bounds the search among failures that have been dealt with.
const failuresLookedAt = 10 * limits.OverviewItems

// openFailures returns the latest runs that went wrong by themselves, and whose work no other run has taken over.
func (s *Server) openFailures(ctx context.Context, folders scope) ([]client.Run, error) {
	search := runSearch{
		Filter: history.Filter{States: []model.RunState{model.RunFailed, model.RunUnknown, model.RunAborted}, Folders: folders, NotRestarted: true},
		only: func(v fsm.View, r *model.Run) bool {
			return (r.State != model.RunAborted || r.Stop == model.StopTerminate) && !wasMadeGood(v, r)
		},
	}
	failures, paging, settled := []client.Run{}, Paging{Limit: limits.OverviewItems}, map[client.RunID]bool{"": false}
	for range failuresLookedAt / paging.Limit {
		page, err := s.findRuns(ctx, search, paging)
		if err != nil {
			return failures, err
		}
		for _, run := range page.Items {
			if _, known := settled[run.Parent]; !known {
				settled[run.Parent] = s.isSettled(ctx, run.Parent)
			}
			if !settled[run.Parent] && len(failures) < limits.OverviewItems {
				failures = append(failures, run)
			}
		}
		if paging.Cursor = page.Next; page.Next == "" || len(failures) == limits.OverviewItems {
			break
		}
	}
	return failures, nil
}

// wasMadeGood reports whether a rerun or a backfill has done the work of a run. A later success of a workflow that is
// started from outside proves nothing, since it may have had another file or other parameters.
func wasMadeGood(v fsm.View, r *model.Run) bool {
	w := v.WorkflowByID(r.Workflow)
	switch {
	case w == nil:
		return false
	case r.Day.Occurrence:
		return w.Dates.Succeeded(r.Day.Date) || w.Dates.Find(r.Day.Date).HasMet(r.ScheduledAt)
	}
	return (r.Trigger == model.TriggerRerun || len(r.Definition().FollowsAll()) > 0) && w.Dates.Succeeded(r.Day.Date)
}

// isSettled reports whether a parent no longer needs the children that failed.
func (s *Server) isSettled(ctx context.Context, parent client.RunID) (settled bool) {
	_ = s.withRun(ctx, string(parent), func(v fsm.View, r *model.Run) { // a child with no parent left stands for itself
		settled = r.RestartedAs != 0 || r.State == model.RunSucceeded || wasMadeGood(v, r)
	})
	return settled
}

// overrunRuns returns the live runs that are past a deadline. A suspended one is listed as that.
func (s *Server) overrunRuns(ctx context.Context, folders scope) []client.Run {
	page, _ := s.findRuns(ctx, runSearch{ // it reads no archive, so it cannot fail
		Filter: history.Filter{States: []model.RunState{model.RunQueued, model.RunRunning, model.RunRecovering, model.RunCanceling, model.RunAborting}, Folders: folders},
		only:   func(_ fsm.View, r *model.Run) bool { return r.Overrun },
	}, Paging{Limit: limits.OverviewItems})
	return page.Items
}

func unplaceable(v fsm.View, folders scope) (tasks []client.UnplaceableTask) {
	for _, ref := range v.Unplaceable(limits.ScanStep) {
		if r := v.Run(ref.Run); folders.hasRun(r) && len(tasks) < limits.OverviewItems {
			tasks = append(tasks, client.UnplaceableTask{Run: idOf(r.ID), Workflow: r.Path, Task: r.TaskName(ref.Task), Reason: v.Waiting(r, ref.Task)})
		}
	}
	return tasks
}

func undelivered(v fsm.View, folders scope) []client.Notification {
	return few(v.OutboxAfter(0), func(d model.Delivery) (client.Notification, bool) {
		return notificationOf(d), d.LastError != "" && folders.hasWorkflow(d.Workflow)
	})
}
