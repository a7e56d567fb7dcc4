package model

// APIToken lets its holder use the API. Its text is never stored.
type APIToken struct {
	Name string `cbor:"1,keyasint"`
	// Hash is the SHA-256 of the text, in hexadecimal.
	Hash string `cbor:"2,keyasint"`
	Role string `cbor:"3,keyasint"`
	// Folders, if there are any, are all that the token reaches.
	Folders   []string `cbor:"4,keyasint,omitempty"`
	CreatedAt Time     `cbor:"5,keyasint,omitempty"`
	CreatedBy string   `cbor:"6,keyasint,omitempty"`
	ExpiresAt Time     `cbor:"7,keyasint,omitempty"`
	// Person is set if the token is the session of someone who has signed in. Its Name is then SessionName's.
	Person string `cbor:"145,keyasint,omitempty" format:"2"`
	// Grants are lower roles that reach further than Folders, the highest first.
	Grants []Grant `cbor:"146,keyasint,omitempty" format:"2"`
}

// SessionName tells one session of a person from the others.
func SessionName(person, id string) string { return person + "#" + id }

// Grant is a role in some folders, or in the whole cluster if it names none.
type Grant struct {
	Role    string   `cbor:"1,keyasint"`
	Folders []string `cbor:"2,keyasint,omitempty"`
}

// Expired reports whether the token's time is over.
func (t *APIToken) Expired(now Time) bool { return t.ExpiresAt != 0 && t.ExpiresAt <= now }

// AuditRecord is one write that was asked of the API.
type AuditRecord struct {
	Seq    uint64 `cbor:"1,keyasint"`
	Time   Time   `cbor:"2,keyasint"`
	By     string `cbor:"3,keyasint,omitempty"`
	Action string `cbor:"4,keyasint"`
	Target string `cbor:"5,keyasint,omitempty"`
	// Run is the run that was made or acted on.
	Run     RunID        `cbor:"6,keyasint,omitempty"`
	Outcome AuditOutcome `cbor:"7,keyasint,omitempty"`
	Address string       `cbor:"145,keyasint,omitempty" format:"2"`
}

// AuditOutcome is what came of a write.
type AuditOutcome uint8

// The outcomes.
const (
	AuditDone    AuditOutcome = iota
	AuditBegun                // recorded beforehand, since it ends the leader's term
	AuditRefused              // by the state, or as bad input
	AuditDenied               // to this caller
)

func (o AuditOutcome) String() string {
	return nameOf([]string{"done", "begun", "refused", "denied"}, o)
}
