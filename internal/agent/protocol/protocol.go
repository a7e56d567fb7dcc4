// Package protocol is what an agent and the leader say to each other, and what the agent keeps of it.
//
// An agent makes two requests. A Report has the leader commit something. A Poll waits until the
// state differs from what the agent knows, and brings the new attempts. Both are safe to repeat.
//
// Messages are CBOR, keyed by the names of the fields. A field that the reader lacks is passed over,
// so one that an agent must not miss belongs to a new format, which agents that are too old are refused.
package protocol

import (
	"time"

	"github.com/fxamacker/cbor/v2"

	"github.com/reprise/reprise/internal/exec/runner"
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/state/model"
	"github.com/reprise/reprise/internal/state/scope"
)

// The routes, each after Prefix and the agent's id. Those of blobs are package output's.
const (
	Prefix      = "/v1/agents/"
	ReportPath  = "/reports"
	PollPath    = "/attempts"
	ContentType = "application/cbor"
)

// LongestPoll is how long the leader holds a Poll for which it has no news.
const LongestPoll = time.Minute

// Report asks the leader to commit its items in one entry.
type Report struct {
	Items []Item
	// Runs asks which of the runs whose folders the agent holds have ended.
	Runs []model.RunID
}

// Item has one of the commands that an agent may send.
type Item struct {
	Renew  *command.Renew  `cbor:",omitempty"`
	Expire *command.Expire `cbor:",omitempty"`
	Finish *command.Finish `cbor:",omitempty"`
	Save   *command.Save   `cbor:",omitempty"`
}

// ReportOf returns the Report for a node's commands.
func ReportOf(commands []command.Command) (report Report) {
	for _, c := range commands {
		report.Items = append(report.Items, Item{c.Renew, c.Expire, c.Finish, c.Save})
	}
	return report
}

// Poll says what an agent knows.
type Poll struct {
	// Boot is the agent's own, and Lease what it was last told.
	Boot  model.Boot
	Lease Lease
	// Attempts has those that it holds, and whether it was told to abort them.
	Attempts map[model.FencingToken]bool
	// Inputs names those that it need not be sent again.
	Inputs []uint64
}

// Lease is the part of a node's record whose change an agent must hear of. It is zero if the id is not its token's.
type Lease struct {
	Boot                        model.Boot
	Leased, Reachable, Stopping bool
}

// Status is an agent's place in the state after the entry Index.
type Status struct {
	Index    uint64
	Format   uint32
	Lease    Lease
	Renewals uint64
	Attempts map[model.FencingToken]AttemptStatus
}

// AttemptStatus is one of the attempts that the state assigns to an agent.
type AttemptStatus struct {
	Task  model.TaskRef
	Abort bool `cbor:",omitempty"`
}

// Answer is the answer to both requests.
type Answer struct {
	Status Status
	// Outcomes is parallel to a Report's Items. Checkpoints has what the log holds for those that were a Save.
	Outcomes    []command.Outcome             `cbor:",omitempty"`
	Checkpoints map[model.FencingToken]string `cbor:",omitempty"`
	Ended       []model.RunID                 `cbor:",omitempty"`
	// New has attempts that a Poll did not name, and Inputs those of theirs that it did not name either.
	New    []Attempt                  `cbor:",omitempty"`
	Inputs map[uint64]cbor.RawMessage `cbor:",omitempty"`
}

// Attempt is an attempt to begin.
type Attempt struct {
	// Attempt lacks its Inputs, which are named by their sum.
	Attempt runner.Attempt
	Inputs  uint64
}

// Inputs is the part of an attempt that may be large. The items of a fan-out all have the same.
type Inputs struct {
	Env    map[string]string
	Values scope.Copy
	Files  []model.File
}

// Keys are sorted so that equal Inputs have equal sums, and times keep their fractions of a second.
// Neither constructor fails for these options.
var (
	encoding, _ = cbor.EncOptions{Sort: cbor.SortBytewiseLexical, Time: cbor.TimeRFC3339Nano}.EncMode()
	decoding, _ = cbor.DecOptions{UTF8: cbor.UTF8DecodeInvalid}.DecMode()
)

// Marshal encodes a message.
func Marshal(message any) ([]byte, error) { return encoding.Marshal(message) }

// Unmarshal decodes a message.
func Unmarshal(data []byte, message any) error { return decoding.Unmarshal(data, message) }
