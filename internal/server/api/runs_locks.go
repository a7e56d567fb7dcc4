package api

import (
	"cmp"
	"context"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/state/model"
	"github.com/reprise/reprise/workflow"
)

type listLocksInput struct {
	Paging
	Folder string `query:"folder"`
}

func (s *Server) listLocks(ctx context.Context, in *listLocksInput) (*body[client.Page[client.Lock]], error) {
	folders := scopeOf(ctx)
	if err := folders.checkFolder(in.Folder); err != nil {
		return nil, err
	}
	return list(s, in.Paging, func(v fsm.View, p *pager[client.Lock]) error {
		for path := range v.LocksAfter(p.after) {
			folder, _ := workflow.SplitPath(path)
			if !folders.hasFolder(folder) || cmp.Or(in.Folder, folder) != folder {
				continue // unvisited, or a cursor would hold its name
			}
			if !p.visit(path) {
				break
			}
			lock := lockOf(v, path)
			p.add(lock, len(lock.Waiters))
		}
		return nil
	})
}

func lockOf(v fsm.View, path string) client.Lock {
	user := func(ref model.TaskRef) client.LockUser {
		r := v.Run(ref.Run)
		return client.LockUser{Workflow: r.Path, Run: idOf(r.ID), Task: r.TaskName(ref.Task), Priority: r.PriorityOf(ref.Task)}
	}
	state := v.Lock(path, limits.LockWaiters)
	lock := client.Lock{Waiting: state.Waiting, Waiters: []client.LockUser{}}
	lock.Folder, lock.Name = workflow.SplitPath(path)
	if r := v.Run(state.Holder.Run); r != nil {
		lock.Holder = new(user(state.Holder))
		attempt := r.Tasks[state.Holder.Task].Last()
		lock.Holder.Since = max(attempt.StartedAt, attempt.PolledAt).Std() // each try of a poll takes it anew
	}
	for _, ref := range state.Waiters {
		lock.Waiters = append(lock.Waiters, user(ref))
	}
	return lock
}
