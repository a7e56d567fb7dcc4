package command

import (
	"fmt"

	"github.com/reprise/reprise/internal/state/model"
)

// Outcome is what came of one command.
type Outcome struct {
	Code    Code   `cbor:"1,keyasint,omitempty"`
	Message string `cbor:"2,keyasint,omitempty"`
	// Run is the run that was created or acted on.
	Run model.RunID `cbor:"3,keyasint,omitempty"`
	// Count is the number of tasks woken, or of occurrences to backfill.
	Count int64 `cbor:"4,keyasint,omitempty"`
	// Unknown is the recoverable runs that an apply turned unknown.
	Unknown []model.RunID `cbor:"5,keyasint,omitempty"`
}

// Code classifies an Outcome. With any but OK, nothing was changed.
type Code uint8

// The codes.
const (
	OK       Code = iota
	Stale         // the state has moved on since the command was planned
	NotFound      // no such workflow, run, task or node
	Conflict      // the state forbids it
	Invalid       // it could never succeed
	Full          // a limit is reached; it may succeed later
)

// Refuse returns an outcome that is not OK.
func Refuse(code Code, format string, args ...any) Outcome {
	return Outcome{Code: code, Message: fmt.Sprintf(format, args...)}
}

// Err returns a *Refusal, or nil if the outcome is OK.
func (o Outcome) Err() error {
	if o.Code == OK {
		return nil
	}
	return &Refusal{Code: o.Code, Message: o.Message}
}

// Refusal is an outcome other than OK, as an error.
type Refusal struct {
	Code    Code
	Message string
}

func (r *Refusal) Error() string { return r.Message }

// IdempotencyRecord remembers the outcome of a command that had a Key.
type IdempotencyRecord struct {
	Key     string     `cbor:"1,keyasint"`
	Request string     `cbor:"2,keyasint,omitempty"`
	At      model.Time `cbor:"3,keyasint"`
	Outcome Outcome    `cbor:"4,keyasint"`
}

// Replay returns the answer to a command that comes with the record's key.
func (r IdempotencyRecord) Replay(request string) Outcome {
	if r.Request != request {
		return Refuse(Invalid, "this Idempotency-Key was already used for a different request")
	}
	return r.Outcome
}
