package api

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/state/model"
)

const taskStates = model.TaskSkipped + 1

func (s *Server) addItems() {
	add(s, operation{id: "get-task", route: "GET /v1/runs/{id}/tasks/{task}", role: roleViewer, summary: "Get a task of a run, or one of its items"}, s.getTask)
	add(s, operation{id: "list-items", route: "GET /v1/runs/{id}/tasks/{task}/items", role: roleViewer, summary: "List the items of a for_each task"}, s.listItems)
}

func findTask(r *model.Run, name string) (int, error) {
	i, found := r.Find(name)
	if found {
		return i, nil
	}
	task, _, _ := strings.Cut(name, "[")
	if i, found := r.Find(task); found && r.Spec(i).ForEach != nil {
		if fan := r.Tasks[i].Fan; fan != nil {
			return 0, refuse(http.StatusNotFound, "run %s has no task %.200q: %s has %d items, counted from 0", r.ID, name, task, fan.Count)
		}
		return 0, refuse(http.StatusNotFound, "run %s has no task %.200q: %s has no list yet", r.ID, name, task)
	}
	return 0, refuse(http.StatusNotFound, "run %s has no task %.200q", r.ID, name)
}

func (s *Server) getTask(ctx context.Context, in *TaskPath) (_ *body[client.Task], err error) {
	var task client.Task
	missing := s.withRun(ctx, in.ID, func(v fsm.View, r *model.Run) {
		var i int
		if i, err = findTask(r, in.Task); err == nil {
			task = taskOf(v, r, i)
			for _, action := range v.SuitableRepairs(r, i) {
				task.RepairActions = append(task.RepairActions, client.Action(action.String()))
			}
			task.Command = commandOf(r.Spec(i))
		}
	})
	return answer(task, cmp.Or(missing, err))
}

type listItemsInput struct {
	TaskPath
	Paging
	States []string `query:"state,explode" doc:"Any of these states. Repeat it, or use commas."`
	From   int      `query:"from" minimum:"0" doc:"The number of the first item to look at."`
}

func (s *Server) listItems(ctx context.Context, in *listItemsInput) (*body[client.Page[client.Task]], error) {
	states, err := parseWords("state", in.States, taskStates)
	if err != nil {
		return nil, err
	}
	var r *model.Run
	if err := s.withRun(ctx, in.ID, func(_ fsm.View, found *model.Run) { r = found }); err != nil {
		return nil, err
	}
	return list(s, in.Paging, func(v fsm.View, p *pager[client.Task]) error {
		seen, err := p.afterNumber()
		if err != nil {
			return err
		}
		r = cmp.Or(v.Run(r.ID), r) // the state may have a newer copy by now
		i, err := findTask(r, in.Task)
		if err != nil {
			return err
		}
		if r.Spec(i).ForEach == nil || r.Tasks[i].Item != nil {
			return refuse(http.StatusNotFound, "task %s has no for_each, and so no items", r.TaskName(i))
		}
		fan := orZero(r.Tasks[i].Fan)
		for n := max(int(min(seen, limits.ItemsPerRun)), in.From); n < fan.Count && p.visit(strconv.Itoa(n+1)); n++ {
			if item := &r.Tasks[fan.First+n]; len(states) == 0 || slices.Contains(states, item.State) {
				p.add(taskOf(v, r, fan.First+n), 1+len(item.Attempts))
			}
		}
		return nil
	})
}

// itemSummaryOf costs a look at each item, and has the same size however many there are.
func itemSummaryOf(v fsm.View, r *model.Run, i int) *client.ItemSummary {
	var counts [taskStates]int
	var wrong, underWay, repaired []int
	for n := range r.Items(i) {
		item := &r.Tasks[n]
		counts[item.State]++
		switch {
		case item.Held || item.State == model.TaskFailed || item.State == model.TaskAborted || item.State == model.TaskUnknown:
			wrong = append(wrong, n)
		case item.Phase != model.PhaseIdle:
			underWay = append(underWay, n)
		case len(item.Repairs) > 0:
			repaired = append(repaired, n)
		}
	}
	summary := &client.ItemSummary{Count: r.Tasks[i].Fan.Count, Counts: map[client.TaskState]int{}, Listed: []client.Task{}}
	for state, count := range counts {
		if count > 0 {
			summary.Counts[client.TaskState(model.TaskState(state).String())] = count
		}
	}
	listed := slices.Concat(wrong, underWay, repaired)
	for _, n := range listed[:min(len(listed), limits.ItemsListed)] {
		summary.Listed = append(summary.Listed, taskOf(v, r, n))
	}
	return summary
}

// describeItems gives "300 items: 294 succeeded, 1 failed, 5 running".
func describeItems(summary *client.ItemSummary) string {
	var parts []string
	for _, state := range [...]client.TaskState{
		client.TaskSucceeded, client.TaskFailed, client.TaskAborted, client.TaskUnknown,
		client.TaskRunning, client.TaskWaiting, client.TaskPending, client.TaskSkipped,
	} {
		if count := summary.Counts[state]; count > 0 {
			parts = append(parts, fmt.Sprint(count, " ", state))
		}
	}
	switch summary.Count {
	case 0:
		return "no items"
	case 1:
		return "1 item: " + parts[0]
	}
	return fmt.Sprintf("%d items: %s", summary.Count, strings.Join(parts, ", "))
}
