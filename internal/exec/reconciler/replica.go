package reconciler

import (
	"github.com/reprise/reprise/internal/state/model"
	"github.com/reprise/reprise/internal/state/scope"
)

// Replica is where a node learns of its attempts. It need hold only this node's record and what that names.
type Replica interface {
	// Read calls read with a view that holds still until read returns.
	Read(read func(View))
	// Changed returns a channel that is closed at the next change.
	Changed() <-chan struct{}
}

// View is what this package reads. Nothing reached through it may be changed.
type View interface {
	// Format returns the format that the log may hold.
	Format() uint32
	// Node returns a node that has held a lease, or nil.
	Node(id string) *model.Node
	// Assignment returns the attempt that a task has on this node, unless an agent has yet to be sent it.
	Assignment(task model.TaskRef) (a Assignment, found bool)
	// Progress returns whether that attempt is to be aborted, and the checkpoint that the log holds for it.
	Progress(task model.TaskRef) (abort bool, checkpoint string)
}

// State is a server's whole state.
type State interface {
	Format() uint32
	ClusterID() string
	Node(id string) *model.Node
	Run(id model.RunID) *model.Run
}

// ViewOf returns a View that lasts as long as the state holds still.
func ViewOf(state State) View { return stateView{state, map[model.RunID]*scope.Values{}} }

type stateView struct {
	State
	// values is shared by the attempts of a run that begin together.
	values map[model.RunID]*scope.Values
}

func (v stateView) Assignment(task model.TaskRef) (Assignment, bool) {
	r := v.Run(task.Run)
	if v.values[r.ID] == nil {
		v.values[r.ID] = scope.ValuesOf(r)
	}
	return assignment(v.ClusterID(), r, task.Task, v.values[r.ID]), true
}

func (v stateView) Progress(task model.TaskRef) (abort bool, checkpoint string) {
	t := &v.Run(task.Run).Tasks[task.Task]
	return t.Last().Abort, t.Checkpoint
}

// machine is a state machine, whose view has a type of its own.
type machine[S State] interface {
	Read(read func(S))
	Changed() <-chan struct{}
}

// ReplicaOf returns a state machine as a Replica.
func ReplicaOf[S State](m machine[S]) Replica { return machineReplica[S]{m} }

type machineReplica[S State] struct{ machine[S] }

func (r machineReplica[S]) Read(read func(View)) {
	r.machine.Read(func(state S) { read(ViewOf(state)) })
}
