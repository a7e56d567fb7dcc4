package model

import (
	"fmt"
	"maps"
	"slices"
)

// File is a file that a task has kept for those after it. Its content is a blob outside the log.
type File struct {
	// Name is its path in the run's folder, with slashes.
	Name       string `cbor:"1,keyasint"`
	Task       string `cbor:"2,keyasint"`
	Blob       string `cbor:"3,keyasint"`
	Size       int64  `cbor:"4,keyasint,omitempty"`
	Sum        uint64 `cbor:"5,keyasint"`
	Executable bool   `cbor:"6,keyasint,omitempty"`
}

// KeptBlobFormat spells the name of a kept file's blob, from the arguments of KeptBlob.
const KeptBlobFormat = "%d-%d-%d.file"

// KeptBlob names the blob of one of the files that an attempt keeps, which count from zero.
func KeptBlob(run RunID, token FencingToken, number int) string {
	return fmt.Sprintf(KeptBlobFormat, run, token, number)
}

// Latest returns the last file of each name, in the order of names.
func Latest(files []File) []File {
	byName := make(map[string]File, len(files))
	for _, file := range files {
		byName[file.Name] = file
	}
	latest := make([]File, 0, len(byName))
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		latest = append(latest, byName[name])
	}
	return latest
}

// Length is a count of bytes, plus one. The zero value is not known.
type Length int64

// LengthOf returns a Length that is known.
func LengthOf(bytes int64) Length { return Length(bytes + 1) }

// Bytes returns the count, which is negative if it is not known.
func (l Length) Bytes() int64 { return int64(l) - 1 }
