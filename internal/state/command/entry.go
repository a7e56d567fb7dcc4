// Package command defines what goes into the Raft log and what comes of it.
//
// Every command is safe to repeat: it either names the state that it expects or
// carries a Key. The numbers in the cbor tags are the stored format.
package command

import (
	"errors"
	"fmt"

	"github.com/reprise/reprise/internal/state/codec"
	"github.com/reprise/reprise/internal/state/model"
)

// Entry is one entry of the log. Its commands are judged one by one, in order.
type Entry struct {
	Format uint32 `cbor:"-"`
	// Now is the leader's clock, the only one that the state machine sees.
	Now      model.Time `cbor:"1,keyasint"`
	Commands []Command  `cbor:"2,keyasint"`
}

// Command has exactly one of its pointers set, apart from Archived and Agent.
type Command struct {
	// Key makes a repeat of a command that succeeded return its first outcome.
	Key string `cbor:"1,keyasint,omitempty"`
	// Request describes what was asked for under Key, to catch a key used for two things.
	Request string `cbor:"2,keyasint,omitempty"`
	// By is who asked.
	By string `cbor:"3,keyasint,omitempty"`
	// Action, Target and the client's Address describe the request for the audit trail.
	Action  string `cbor:"40,keyasint,omitempty"`
	Target  string `cbor:"41,keyasint,omitempty"`
	Address string `cbor:"145,keyasint,omitempty" format:"2"`

	// Agent is set on what an agent sends, by the server that checked its token.
	Agent *Agent `cbor:"125,keyasint,omitempty" format:"2"`

	CreateAPIToken *CreateAPIToken `cbor:"42,keyasint,omitempty"`
	RevokeAPIToken *RevokeAPIToken `cbor:"43,keyasint,omitempty"`
	Note           *Note           `cbor:"44,keyasint,omitempty"`

	Fire    *Fire    `cbor:"4,keyasint,omitempty"`
	CatchUp *CatchUp `cbor:"5,keyasint,omitempty"`
	Proceed *Proceed `cbor:"6,keyasint,omitempty"`
	Wake    *Wake    `cbor:"7,keyasint,omitempty"`
	Finish  *Finish  `cbor:"8,keyasint,omitempty"`
	Save    *Save    `cbor:"9,keyasint,omitempty"`

	BeginTerm   *BeginTerm   `cbor:"10,keyasint,omitempty"`
	Renew       *Renew       `cbor:"11,keyasint,omitempty"`
	Expire      *Expire      `cbor:"12,keyasint,omitempty"`
	LoseContact *LoseContact `cbor:"13,keyasint,omitempty"`
	Delivered   *Delivered   `cbor:"14,keyasint,omitempty"`

	Apply    *Apply    `cbor:"15,keyasint,omitempty"`
	Delete   *Delete   `cbor:"16,keyasint,omitempty"`
	Pause    *Pause    `cbor:"17,keyasint,omitempty"`
	Resume   *Resume   `cbor:"18,keyasint,omitempty"`
	Reset    *Reset    `cbor:"19,keyasint,omitempty"`
	Backfill *Backfill `cbor:"20,keyasint,omitempty"`

	Start   *Start   `cbor:"21,keyasint,omitempty"`
	Stop    *Stop    `cbor:"22,keyasint,omitempty"`
	Recover *Recover `cbor:"23,keyasint,omitempty"`
	Restart *Restart `cbor:"24,keyasint,omitempty"`
	Answer  *Answer  `cbor:"25,keyasint,omitempty"`
	Raise   *Raise   `cbor:"26,keyasint,omitempty"`

	Drain    *Drain    `cbor:"27,keyasint,omitempty"`
	Forget   *Forget   `cbor:"28,keyasint,omitempty"`
	SafeMode *SafeMode `cbor:"29,keyasint,omitempty"`

	RaiseFormat *RaiseFormat `cbor:"30,keyasint,omitempty"`
	Stage       *Stage       `cbor:"50,keyasint,omitempty" format:"2"`
	StoreZones  *StoreZones  `cbor:"51,keyasint,omitempty" format:"2"`

	Repair         *Repair         `cbor:"90,keyasint,omitempty" format:"2"`
	Gather         *Gather         `cbor:"60,keyasint,omitempty" format:"2"`
	Rerun          *Rerun          `cbor:"61,keyasint,omitempty" format:"2"`
	CancelBackfill *CancelBackfill `cbor:"62,keyasint,omitempty" format:"2"`
	SetVariables   *SetVariables   `cbor:"63,keyasint,omitempty" format:"2"`
	CheckDeadlines *CheckDeadlines `cbor:"72,keyasint,omitempty" format:"2"`
	AtRisk         *AtRisk         `cbor:"73,keyasint,omitempty" format:"2"`

	Archive  *Archive  `cbor:"70,keyasint,omitempty" format:"2"`
	Archived *Archived `cbor:"71,keyasint,omitempty" format:"2"`

	SeeFiles *SeeFiles `cbor:"100,keyasint,omitempty" format:"2"`
	Webhook  *Webhook  `cbor:"101,keyasint,omitempty" format:"2"`
}

// Encoded is a command in its stored form, so that a batch can be measured and
// joined without encoding anything twice.
type Encoded = codec.Raw

// Encode returns the stored form of c.
func (c *Command) Encode() (Encoded, error) { return codec.Marshal(c) }

// Join makes an entry: the format in one byte, then the commands.
func Join(format uint32, now model.Time, commands []Encoded) ([]byte, error) {
	body, err := codec.Marshal(struct {
		Now      model.Time `cbor:"1,keyasint"`
		Commands []Encoded  `cbor:"2,keyasint"`
	}{now, commands})
	return append([]byte{byte(format)}, body...), err
}

// Decode reads an entry. Anything unknown in it is an error: a node that passed over
// it would part from the nodes that understand it.
func Decode(data []byte) (Entry, error) {
	var entry Entry
	if len(data) == 0 {
		return entry, errors.New("empty log entry")
	}
	if data[0] == 0 || data[0] > Format {
		return entry, fmt.Errorf("log entry has format %d, and this build reads up to %d: upgrade this node", data[0], Format)
	}
	entry.Format = uint32(data[0])
	if err := codec.Unmarshal(data[1:], &entry); err != nil {
		return entry, fmt.Errorf("log entry is damaged or from a newer build: %w", err)
	}
	return entry, nil
}
