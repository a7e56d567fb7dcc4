package reconciler

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/reprise/reprise/internal/exec/runner"
	"github.com/reprise/reprise/internal/state/model"
	"github.com/reprise/reprise/internal/state/scope"
	"github.com/reprise/reprise/workflow"
)

// Reconciler compares what the state assigns to one boot of a node with what that boot
// has begun. It does no I/O, and because a boot is new at every start, replaying the log
// begins nothing.
type Reconciler struct {
	node string
	boot model.Boot
	// begun holds each attempt until the state no longer assigns it, and whether it was told to abort.
	begun map[model.FencingToken]bool
}

// NewReconciler returns a Reconciler that has begun nothing.
func NewReconciler(node string, boot model.Boot) *Reconciler {
	return &Reconciler{node: node, boot: boot, begun: map[model.FencingToken]bool{}}
}

// Orders is what must be done to agree with the state, each list in the order of tokens.
type Orders struct {
	Begin []Assignment
	// Abort is to be stopped gently. It may name attempts in Begin.
	Abort []model.FencingToken
	// Gone is no longer assigned: it has been reported, or else taken away.
	Gone []model.FencingToken
}

// Assignment is an attempt to begin.
type Assignment struct {
	Task model.TaskRef
	runner.Attempt
	// Punctual marks the first attempt of a run that was made for its scheduled time.
	Punctual bool
}

// Reconcile returns the orders that the state gives. Nothing begins without a valid lease.
func (c *Reconciler) Reconcile(view View, leased bool) (orders Orders) {
	var assigned map[model.FencingToken]model.TaskRef
	if node := view.Node(c.node); node != nil && node.Boot == c.boot {
		assigned = node.Attempts
	}
	for token := range c.begun {
		if _, still := assigned[token]; !still {
			delete(c.begun, token)
			orders.Gone = append(orders.Gone, token)
		}
	}
	slices.Sort(orders.Gone)
	for _, token := range slices.Sorted(maps.Keys(assigned)) {
		ref := assigned[token]
		aborted, begun := c.begun[token]
		if aborted || !begun && !leased {
			continue
		}
		if !begun {
			a, found := view.Assignment(ref)
			if !found {
				continue
			}
			orders.Begin = append(orders.Begin, a)
		}
		c.begun[token], _ = view.Progress(ref)
		if c.begun[token] {
			orders.Abort = append(orders.Abort, token)
		}
	}
	return orders
}

func assignment(cluster string, r *model.Run, i int, values *scope.Values) Assignment {
	t, spec := &r.Tasks[i], specOf(r, i)
	attempt, keyRun := t.Last(), r.ID
	if t.KeptFrom != 0 {
		keyRun = t.KeptFrom
	}
	laterItem := t.Item != nil && t.Item.Number > 0
	a := Assignment{
		Task:     model.TaskRef{Run: r.ID, Task: i},
		Punctual: r.Trigger == model.TriggerSchedule && attempt.Number == 1 && attempt.Polls == 0 && len(spec.Needs) == 0 && !laterItem,
		Attempt: runner.Attempt{
			Token: uint64(attempt.Token), Workflow: r.Path, RunID: r.ID.String(), Task: spec,
			Number: int(attempt.Number), ScheduledAt: r.ScheduledAt.Std(), Date: r.Date().String(),
			IdempotencyKey: fmt.Sprintf("%s-%s-%s", cluster, keyRun, spec.Name),
			Env:            r.Definition().Env, Values: values, Files: r.Files, Checkpoint: t.Checkpoint,
			TriggerFile: r.TriggerFile,
			MayList:     t.Item == nil && r.Revision.FansOut(), NewFilesOnly: laterItem && attempt.Number == 1,
		},
	}
	if r.Day.Previous != 0 {
		a.PreviousAt = r.Day.Previous.Std()
	}
	if t.Deadline != 0 {
		// Both times are the leader's, so this node's clock does not matter.
		a.Timeout = max(t.Deadline.Sub(max(attempt.StartedAt, attempt.PolledAt)), time.Millisecond)
	}
	return a
}

// specOf writes an item out as a task of its own, so that a runner need not know of items.
func specOf(r *model.Run, i int) *workflow.Task {
	item, shared := r.Tasks[i].Item, r.Spec(i)
	if item == nil {
		return shared
	}
	spec := *shared
	spec.Name, spec.Env = r.TaskName(i), map[string]string{shared.ForEach.Variable(): item.Value}
	maps.Copy(spec.Env, shared.Env)
	if shared.Mapping != nil {
		spec.Mapping = new(*shared.Mapping)
		spec.Mapping.Name = cmp.Or(shared.Mapping.Name, shared.Name)
	}
	return &spec
}
