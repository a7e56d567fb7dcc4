package protocol

import (
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/reprise/reprise/internal/exec/reconciler"
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/state/model"
	"github.com/reprise/reprise/internal/state/scope"
)

// Replica is all that one boot of an agent knows of the state. It is a reconciler.Replica.
type Replica struct {
	boot model.Boot

	mu      sync.RWMutex
	status  Status
	node    *model.Node
	held    map[model.TaskRef]*heldAttempt
	inputs  map[uint64]*heldInputs
	changed chan struct{}
}

type heldAttempt struct {
	Attempt
	checkpoint string
}

type heldInputs struct {
	Inputs
	values *scope.Values
}

// NewReplica returns a Replica that knows nothing.
func NewReplica(boot model.Boot) *Replica {
	return &Replica{
		boot: boot, status: Status{Format: command.Format}, changed: make(chan struct{}),
		held: map[model.TaskRef]*heldAttempt{}, inputs: map[uint64]*heldInputs{},
	}
}

// Poll returns the next Poll. The answer to the last one must have been taken or given up,
// since the inputs that it may rely on are dropped here.
func (r *Replica) Poll() Poll {
	r.mu.Lock()
	defer r.mu.Unlock()
	poll := Poll{Boot: r.boot, Lease: r.status.Lease, Attempts: make(map[model.FencingToken]bool, len(r.held))}
	used := map[uint64]*heldInputs{}
	for _, held := range r.held {
		poll.Attempts[held.token()] = r.status.Attempts[held.token()].Abort
		used[held.Inputs] = r.inputs[held.Inputs]
	}
	r.inputs, poll.Inputs = used, slices.Collect(maps.Keys(used))
	return poll
}

func (a *Attempt) token() model.FencingToken { return model.FencingToken(a.Attempt.Token) }

// Take learns from an answer. One that another has overtaken brings back no attempt that has gone.
func (r *Replica) Take(answer *Answer) error {
	inputs := make(map[uint64]*heldInputs, len(answer.Inputs))
	for sum, encoded := range answer.Inputs {
		held := &heldInputs{}
		if err := Unmarshal(encoded, &held.Inputs); err != nil {
			return fmt.Errorf("the inputs of an attempt: %w", err)
		}
		held.values, inputs[sum] = held.Values.Values(), held
	}

	r.mu.Lock()
	defer r.mu.Unlock()
	maps.Copy(r.inputs, inputs)
	if answer.Status.Index >= r.status.Index {
		r.setStatus(answer.Status)
	}
	for _, attempt := range answer.New {
		if status, live := r.status.Attempts[attempt.token()]; live && r.inputs[attempt.Inputs] != nil {
			r.held[status.Task] = &heldAttempt{attempt, attempt.Attempt.Checkpoint}
		}
	}
	for token, checkpoint := range answer.Checkpoints {
		if held := r.held[r.status.Attempts[token].Task]; held != nil {
			held.checkpoint = checkpoint
		}
	}
	close(r.changed)
	r.changed = make(chan struct{})
	return nil
}

func (r *Replica) setStatus(status Status) {
	r.status, r.node = status, nil
	maps.DeleteFunc(r.held, func(task model.TaskRef, held *heldAttempt) bool {
		attempt, live := status.Attempts[held.token()]
		return !live || attempt.Task != task
	})
	if lease := status.Lease; lease.Boot != 0 {
		r.node = &model.Node{
			Boot: lease.Boot, Leased: lease.Leased, Reachable: lease.Reachable, Profile: model.Profile{Stopping: lease.Stopping},
			Renewals: status.Renewals, Attempts: make(map[model.FencingToken]model.TaskRef, len(status.Attempts)),
		}
		for token, attempt := range status.Attempts {
			r.node.Attempts[token] = attempt.Task
		}
	}
}

// Index returns the place in the log of the newest answer.
func (r *Replica) Index() uint64 {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return r.status.Index
}

// Read implements reconciler.Replica.
func (r *Replica) Read(read func(reconciler.View)) {
	r.mu.RLock()
	defer r.mu.RUnlock()
	read(view{r})
}

// Changed implements reconciler.Replica.
func (r *Replica) Changed() <-chan struct{} {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return r.changed
}

type view struct{ r *Replica }

func (v view) Format() uint32          { return v.r.status.Format }
func (v view) Node(string) *model.Node { return v.r.node }

func (v view) Assignment(task model.TaskRef) (reconciler.Assignment, bool) {
	held := v.r.held[task]
	if held == nil {
		return reconciler.Assignment{}, false
	}
	a, inputs := reconciler.Assignment{Task: task, Attempt: held.Attempt.Attempt}, v.r.inputs[held.Inputs]
	a.Env, a.Values, a.Files = inputs.Env, inputs.values, inputs.Files
	return a, true
}

func (v view) Progress(task model.TaskRef) (abort bool, checkpoint string) {
	held := v.r.held[task]
	if held == nil {
		return false, ""
	}
	return v.r.status.Attempts[held.token()].Abort, held.checkpoint
}
