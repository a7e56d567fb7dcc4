package reconciler

import "github.com/reprise/reprise/internal/state/model"

// Replica is where a node learns of its attempts. It need hold only this node's record
// and the runs that the record names.
type Replica interface {
	// Read calls read with a view that holds still until read returns.
	Read(read func(View))
	// Changed returns a channel that is closed at the next change.
	Changed() <-chan struct{}
}

// View is what this package reads of the state. Nothing reached through it may be changed.
type View interface {
	// Format returns the format that the log may hold.
	Format() uint32
	ClusterID() string
	// Node returns a node that has held a lease, or nil.
	Node(id string) *model.Node
	// Run must find every run that has an attempt on this node.
	Run(id model.RunID) *model.Run
}

// machine is a Replica whose view has a type of its own, as the state machine's has.
type machine[V View] interface {
	Read(read func(V))
	Changed() <-chan struct{}
}

// ReplicaOf returns a state machine as a Replica.
func ReplicaOf[V View](m machine[V]) Replica { return machineReplica[V]{m} }

type machineReplica[V View] struct{ machine[V] }

func (r machineReplica[V]) Read(read func(View)) { r.machine.Read(func(view V) { read(view) }) }
