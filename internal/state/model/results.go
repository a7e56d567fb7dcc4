package model

import "time"

// Results sums up a workflow's ended runs, for its metrics. It outlasts their history, and is replaced, never changed.
type Results struct {
	LastState   RunState      `cbor:"1,keyasint"`
	LastTook    time.Duration `cbor:"2,keyasint,omitempty"`
	LastSuccess Time          `cbor:"3,keyasint,omitempty"`
	// Failures counts every end but a success.
	Failures int64 `cbor:"4,keyasint,omitempty"`
}

// RunEnd is how a run ended. A run that is recovered ends again.
type RunEnd struct {
	Run         RunID
	Path        string
	Trigger     Trigger
	ScheduledAt Time
	State       RunState
	Recoverable bool
	Cause       string
	// Took is zero for a run that never began.
	Took time.Duration
}
