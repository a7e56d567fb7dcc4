package model

import "github.com/reprise/reprise/workflow"

// Folder is the document of a folder. It is replaced, never changed.
type Folder struct {
	Definition *workflow.Folder `cbor:"1,keyasint"`
	// Version is one that no other document of any folder has had. A folder with no document has version zero.
	Version uint64 `cbor:"2,keyasint"`
}
