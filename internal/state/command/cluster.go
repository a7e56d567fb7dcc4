package command

import "github.com/reprise/reprise/internal/state/model"

// BeginTerm is a leader's first command.
type BeginTerm struct {
	Leader string `cbor:"1,keyasint"`
	// Heard is the nodes that answered it, itself included. If none is the process
	// that last held a lease, all had been down.
	Heard map[string]model.Boot `cbor:"2,keyasint"`
	// ClusterID names the cluster if it has no name yet.
	ClusterID string `cbor:"3,keyasint"`
}

// Renew takes or extends a node's lease.
type Renew struct {
	Node string     `cbor:"1,keyasint"`
	Boot model.Boot `cbor:"2,keyasint"`
	// Replaces is the boot that the node found in the state, so that a delayed renewal
	// from a dead process cannot displace its successor.
	Replaces model.Boot    `cbor:"3,keyasint,omitempty"`
	Profile  model.Profile `cbor:"4,keyasint"`
	// Unseen is the first log index that no earlier boot can have seen, or zero if
	// that is not known.
	Unseen uint64 `cbor:"5,keyasint,omitempty"`
	// Renewals is the count in the node's own replica. If it is current, the node is
	// receiving the log and can be given work.
	Renewals uint64 `cbor:"6,keyasint,omitempty"`
}

// SameFolder reports whether an earlier boot ran on the sender's data folder. The folder's
// locks then prove that it is dead, and its tasks too. For a boot with no mark, the best
// evidence is that the sender found a whole log in its folder.
func (r *Renew) SameFolder(earlier model.Boot) bool {
	ours, _ := r.Boot.Folder()
	theirs, known := earlier.Folder()
	return ours == theirs || !known && r.Unseen != 0
}

// Expire ends a lease. It is void if the lease was renewed after Renewals.
type Expire struct {
	Node     string `cbor:"1,keyasint"`
	Renewals uint64 `cbor:"2,keyasint"`
	// Unseen is the first log index whose commit the node cannot have learnt of, or zero.
	Unseen uint64 `cbor:"3,keyasint,omitempty"`
}

// LoseContact stops giving work to a node that the leader cannot reach, until the node
// renews its lease. It is void if the lease was renewed after Renewals.
type LoseContact struct {
	Node     string `cbor:"1,keyasint"`
	Renewals uint64 `cbor:"2,keyasint"`
}

// Delivered reports one try at sending a notification.
type Delivered struct {
	ID uint64 `cbor:"1,keyasint"`
	// Attempts is the number of tries before this one.
	Attempts int    `cbor:"2,keyasint,omitempty"`
	Error    string `cbor:"3,keyasint,omitempty"`
	// Permanent says that trying again would not help.
	Permanent bool `cbor:"4,keyasint,omitempty"`
}

// Drain stops or resumes giving new runs to a node.
type Drain struct {
	Node    string `cbor:"1,keyasint"`
	Drained bool   `cbor:"2,keyasint,omitempty"`
}

// Forget drops a node that has left the cluster, once its lease is over.
type Forget struct {
	Node string `cbor:"1,keyasint"`
}

// SafeMode keeps every schedule but fires nothing and starts no attempt.
type SafeMode struct {
	On bool `cbor:"1,keyasint,omitempty"`
}
