package model

import (
	"unique"

	"github.com/reprise/reprise/internal/state/codec"
	"github.com/reprise/reprise/workflow"
)

// PastRevision is a revision that a later one has replaced, kept for people to read and go back to.
type PastRevision struct {
	// Seq orders the past revisions of all workflows by when they were replaced.
	Seq       uint64     `cbor:"1,keyasint"`
	Workflow  WorkflowID `cbor:"2,keyasint"`
	Number    uint32     `cbor:"3,keyasint"`
	AppliedAt Time       `cbor:"4,keyasint"`
	By        Author     `cbor:"5,keyasint,omitzero"`
	// Encoded is the workflow as it was written, in its stored form, which is several times smaller than in use.
	Encoded []byte `cbor:"6,keyasint"`
	// NextNote is the note of the revision that replaced it. It is here so that a workflow
	// which was never edited has no field for one.
	NextNote string `cbor:"7,keyasint,omitempty"`
}

// Definition decodes the definition.
func (p *PastRevision) Definition() (*workflow.Workflow, error) {
	definition := new(workflow.Workflow)
	return definition, codec.Unmarshal(p.Encoded, definition)
}

// Author is who applied a revision. All the revisions of one author share the name. The zero value is nobody.
type Author struct{ name unique.Handle[string] }

// AuthorNamed returns the Author with a name.
func AuthorNamed(name string) Author {
	if name == "" {
		return Author{}
	}
	return Author{unique.Make(name)}
}

// IsZero reports whether a is nobody.
func (a Author) IsZero() bool { return a == Author{} }

func (a Author) String() string {
	if a.IsZero() {
		return ""
	}
	return a.name.Value()
}

// MarshalCBOR implements cbor.Marshaler.
func (a Author) MarshalCBOR() ([]byte, error) { return codec.Marshal(a.String()) }

// UnmarshalCBOR implements cbor.Unmarshaler.
func (a *Author) UnmarshalCBOR(data []byte) error {
	var name string
	err := codec.Unmarshal(data, &name)
	*a = AuthorNamed(name)
	return err
}
