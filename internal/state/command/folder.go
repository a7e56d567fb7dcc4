package command

import "github.com/reprise/reprise/workflow"

// PutFolder stores the document of a folder in an Apply, or removes it if the new one is empty. It is void
// unless each of the folder's workflows is put or pruned by the same Apply, or is among Unaffected.
type PutFolder struct {
	Definition *workflow.Folder `cbor:"1,keyasint"`
	// Replaces is the version that it was compared with.
	Replaces uint64 `cbor:"2,keyasint,omitempty"`
	// Unaffected holds, by path, the revisions to which the change makes no difference.
	Unaffected map[string]uint32 `cbor:"3,keyasint,omitempty"`
}

// Prune deletes workflows of one folder in an Apply.
type Prune struct {
	Folder string   `cbor:"1,keyasint"`
	Paths  []string `cbor:"2,keyasint"`
}
