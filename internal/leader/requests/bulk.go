package requests

import (
	"context"
	"errors"
	"fmt"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/state/codec"
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/state/model"
)

// Bulk is one order for each of several runs, or of several schedules. Each is an ordinary command with an idempotency
// key and an audit record of its own, so a request that a failover cuts short is completed by its repeat.
type Bulk struct {
	Orders []command.Command
	DryRun bool
	// Reaches reports whether the caller may act on the workflow at a path.
	Reaches func(path string) bool
}

// Bulk carries out the orders in their order, and returns what came of each.
func (s *Service) Bulk(ctx context.Context, caller Caller, bulk Bulk) ([]client.BulkItem, error) {
	// An answer that goes through no commit must not come from a deposed leader's state.
	if err := s.log.Sync(ctx); err != nil {
		return nil, errors.Join(ErrNotLeader, err)
	}
	b := bulkWork{Service: s, Bulk: bulk, items: make([]client.BulkItem, len(bulk.Orders))}
	for i := range b.Orders {
		c, item := &b.Orders[i], &b.items[i]
		if id := runOf(c); id != 0 {
			item.Run, c.Target = client.RunID(id.String()), id.String()
		} else {
			item.Workflow, c.Target = scheduleOf(c), scheduleOf(c)
		}
		c.Address = caller.addressIn(read(s.stored, fsm.View.Format))
		if c.Request, c.By, c.Action = caller.Request, caller.By, caller.Action; caller.Key != "" {
			c.Key = caller.Key + "\x00" + c.Target
		}
	}
	for next := 0; next < len(b.Orders); {
		part, places, err := b.planPart(ctx, next)
		if err == nil && len(part) > 0 {
			err = b.commitPart(ctx, part, places)
		}
		if err != nil {
			return nil, err
		}
		for next < len(b.items) && b.items[next].Outcome != "" {
			next++
		}
	}
	return b.items, nil
}

type bulkWork struct {
	*Service
	Bulk
	// items has no Outcome for an order that has yet to be settled.
	items []client.BulkItem
}

// planPart returns as many commands as suit one entry, and their places among the orders.
func (b *bulkWork) planPart(ctx context.Context, from int) (part []command.Command, places []int, _ error) {
	batch, tasks, bytes := read(b.stored, lastBatch), 0, 0
	for i := from; i < len(b.Orders) && tasks < limits.WorkflowSteps && bytes < limits.BatchBytes; i++ {
		if b.items[i].Outcome != "" {
			continue
		}
		size, err := b.judge(ctx, i)
		if err != nil {
			return nil, nil, err
		}
		if b.items[i].Outcome != "" {
			continue
		}
		c := b.Orders[i]
		err = b.addArchived(ctx, &c, batch)
		if refusal, refused := errors.AsType[*command.Refusal](err); refused {
			b.settle(i, command.Outcome{Code: refusal.Code, Message: refusal.Message})
			continue
		}
		carried, failure := codec.Marshal(c.Archived)
		if err = errors.Join(err, failure); err != nil {
			return nil, nil, err
		}
		part, places, tasks, bytes = append(part, c), append(places, i), tasks+size, bytes+len(carried)
	}
	return part, places, nil
}

// commitPart leaves unsettled the orders that were planned with an archive that has grown since.
func (b *bulkWork) commitPart(ctx context.Context, part []command.Command, places []int) error {
	outcomes, err := b.log.Propose(ctx, part...)
	for n := 0; n < len(outcomes) && err == nil; n++ {
		i, outcome := places[n], outcomes[n]
		if outcome.Code == command.Conflict { // as when a run has ended by itself meanwhile, which is no fault
			_, err = b.judge(ctx, i)
		}
		if outcome.Code != command.Stale && b.items[i].Outcome == "" {
			b.settle(i, outcome)
		}
	}
	return err
}

// judge settles order i unless it must be committed, so that no run returns from the archive only to be
// refused. It returns the number of tasks that the order concerns.
func (b *bulkWork) judge(ctx context.Context, i int) (tasks int, _ error) {
	c, found := &b.Orders[i], false
	id := runOf(c)
	b.machine.Read(func(view fsm.View) {
		earlier, repeated := view.Receipt(c.Key)
		switch r := view.Run(id); {
		case repeated:
			b.settle(i, earlier.Replay(c.Request))
		case id == 0:
			b.judgeSchedule(view, i)
		case r != nil:
			tasks = b.judgeRun(view, i, r)
		default:
			return
		}
		found = true
	})
	if found {
		return tasks, nil
	}
	r, err := b.Archive.Archived(ctx, id)
	if r != nil {
		b.machine.Read(func(view fsm.View) { tasks = b.judgeRun(view, i, r) })
	} else if err == nil {
		b.settle(i, command.Refuse(command.NotFound, "there is no run %s; it may have left the history", id))
	}
	return tasks, err
}

func (b *bulkWork) judgeRun(view fsm.View, i int, r *model.Run) (tasks int) {
	c, item := &b.Orders[i], &b.items[i]
	if !b.Reaches(r.Path) {
		b.settle(i, command.Refuse(command.Invalid, "run %s is outside this token's folders", r.ID))
	} else if why := whyNeedless(r, c); why != "" {
		item.Outcome, item.Cause = client.BulkNeedless, why
	} else if b.DryRun && c.NewerThan(view.Format()) != "" { // otherwise the log refuses it, and names the nodes to upgrade
		b.settle(i, command.Refuse(command.Conflict, "this needs format %d, and the cluster has format %d", command.Format, view.Format()))
	} else if outcome := view.CheckOrder(r, c); outcome.Code != command.OK || b.DryRun {
		b.settle(i, outcome)
	}
	return len(r.Tasks)
}

// whyNeedless returns "" unless r is already where the order would take it, as it is when the order is repeated.
func whyNeedless(r *model.Run, c *command.Command) string {
	switch {
	case r.RestartedAs != 0:
		return fmt.Sprintf("it was restarted as run %s", r.RestartedAs)
	case c.Stop != nil && (r.State.Ended() || !model.StopAbort.Overrides(r.Stop) || r.Stop == model.StopCancel && !c.Stop.Abort),
		c.Recover != nil && (r.State == model.RunQueued || r.State == model.RunRunning || r.State == model.RunSucceeded):
		return "it is " + r.State.String()
	}
	return ""
}

func (b *bulkWork) judgeSchedule(view fsm.View, i int) {
	c, item := &b.Orders[i], &b.items[i]
	switch w := view.Workflow(item.Workflow); {
	case !b.Reaches(item.Workflow):
		b.settle(i, command.Refuse(command.Invalid, "%s is outside this token's folders", item.Workflow))
	case w == nil:
		b.settle(i, command.Refuse(command.NotFound, "there is no workflow %s", item.Workflow))
	case c.Pause != nil && w.Schedule.Paused && w.Schedule.HeldBy == 0:
		item.Outcome, item.Cause = client.BulkNeedless, "it is paused"
	case c.Resume != nil && !w.Schedule.Paused:
		item.Outcome, item.Cause = client.BulkNeedless, "it is not paused"
	case b.DryRun:
		item.Outcome = client.BulkDone
	}
}

func scheduleOf(c *command.Command) string {
	if c.Pause != nil {
		return c.Pause.Workflow
	}
	return c.Resume.Workflow
}

func (b *bulkWork) settle(i int, outcome command.Outcome) {
	item := &b.items[i]
	if outcome.Code != command.OK {
		item.Outcome, item.Cause = client.BulkRefused, outcome.Message
		return
	}
	if item.Outcome = client.BulkDone; b.Orders[i].Restart != nil && outcome.Run != 0 {
		item.RestartedAs = client.RunID(outcome.Run.String())
	}
}
