package command

import "github.com/reprise/reprise/internal/state/model"

// CreateAPIToken stores an API token. From the first one on, every request needs a token.
type CreateAPIToken struct {
	Token model.APIToken `cbor:"1,keyasint"`
	// Anonymous says that the caller had no token, which is enough only for the first.
	Anonymous bool `cbor:"2,keyasint,omitempty"`
}

// RevokeAPIToken removes an API token, or every session of a person.
type RevokeAPIToken struct {
	Name string `cbor:"1,keyasint"`
}

// Note changes nothing but the audit trail. It is for a write that no other command records.
type Note struct {
	Outcome model.AuditOutcome `cbor:"1,keyasint,omitempty"`
}

// Agent is the node for which an agent speaks, and the hash of the API token that it showed.
type Agent struct {
	Node string `cbor:"1,keyasint"`
	Hash string `cbor:"2,keyasint"`
}
