package raftnode

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/fnv"
	"math/bits"
	"os"
	"runtime/debug"
	"time"

	"github.com/hashicorp/raft"
	raftboltdb "github.com/hashicorp/raft-boltdb/v2"
	"go.etcd.io/bbolt"
)

// logReport is what verifyLog learns of a log that can be used.
type logReport struct {
	// members is the latest configuration, in the log or else in the snapshot.
	members raft.Configuration
	// endInDoubt means that the last write is gone, and that nothing tells whether it had been acknowledged.
	endInDoubt bool
}

// verifyLog reads every entry of a log. It comes before openLog because Bolt, when it opens a damaged
// file for writing, panics on a goroutine of its own, or writes over the evidence.
func verifyLog(path string, snapshot snapshotInfo) (report logReport, err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true)) // a file cut short faults in Bolt's memory map
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v", cause)
		}
		if err != nil {
			err = fmt.Errorf("%s: %w", logFile, err)
		}
	}()
	report.endInDoubt, err = verifyCommitRecords(path)
	if err != nil {
		return report, err
	}
	bolt, err := raftboltdb.New(raftboltdb.Options{Path: path, BoltOptions: &bbolt.Options{ReadOnly: true, Timeout: time.Second}})
	if err != nil {
		return report, err
	}
	defer bolt.Close()
	report.members, err = verifyEntries(&logStore{BoltStore: bolt}, snapshot)
	return report, err
}

func verifyEntries(store *logStore, snapshot snapshotInfo) (members raft.Configuration, err error) {
	members = snapshot.members
	if _, err := store.Get(currentTermKey); err != nil && !errors.Is(err, raftboltdb.ErrKeyNotFound) {
		return members, err
	}
	first, last, err := store.bounds()
	switch {
	case err != nil || last == 0:
		return members, err
	case first > snapshot.Index+1:
		return members, fmt.Errorf("the log begins at entry %d, but no snapshot reaches entry %d", first, first-1)
	case first > last:
		return members, fmt.Errorf("the log begins at entry %d and ends at entry %d", first, last)
	}
	for index := first; index <= last; index++ {
		var entry raft.Log
		if err := store.read(index, &entry); err != nil {
			return members, fmt.Errorf("entry %d: %w", index, err)
		}
		if entry.Type == raft.LogConfiguration && index > snapshot.Index {
			members = raft.DecodeConfiguration(entry.Data)
		}
	}
	return members, nil
}

// commitRecord is the content of one of Bolt's two meta pages, which its transactions write in turn.
type commitRecord [64]byte

// Where a record lies in its page, and its fields in the record.
const (
	recordOffset      = 16
	pageSizeOffset    = 8
	transactionOffset = 48
	recordSumOffset   = 56
)

func (r commitRecord) pageSize() int64     { return int64(binary.NativeEndian.Uint32(r[pageSizeOffset:])) }
func (r commitRecord) transaction() uint64 { return binary.NativeEndian.Uint64(r[transactionOffset:]) }

func (r commitRecord) sound() bool {
	sum := fnv.New64a()
	sum.Write(r[:recordSumOffset])
	return sum.Sum64() == binary.NativeEndian.Uint64(r[recordSumOffset:])
}

// original returns the sound record from which r differs in one byte, and that byte's place.
// Such a record was written whole: a write that stops short leaves the wrong checksum from there to the end.
func (r commitRecord) original() (_ commitRecord, place int, found bool) {
	for place := range r {
		for change := range uint8(255) {
			candidate, flipped := r, change+1
			candidate[place] ^= flipped
			mayBeTorn := place == len(r)-1 && bits.OnesCount8(flipped) > 1
			if candidate.sound() && !mayBeTorn {
				return candidate, place, true
			}
		}
	}
	return r, 0, false
}

// verifyCommitRecords looks for a record that Bolt would pass over in silence, going back by one transaction.
// That is right after a write that a power cut tore, but loses an acknowledged one if the record was damaged later.
func verifyCommitRecords(path string) (endInDoubt bool, err error) {
	file, err := os.Open(path)
	if err != nil {
		return false, err
	}
	defer file.Close()
	var records [2]commitRecord
	offsets := [2]int64{recordOffset, recordOffset + int64(os.Getpagesize())}
	for i := range records {
		if _, err := file.ReadAt(records[i][:], offsets[i]); err != nil {
			return false, fmt.Errorf("the file is cut short or unreadable: %w", err)
		}
		if i == 0 && records[0].sound() { // the file may come from a machine with other pages
			offsets[1] = recordOffset + records[0].pageSize()
		}
	}
	for i, record := range records {
		if record.sound() {
			continue
		}
		original, place, found := record.original()
		if !found {
			return true, nil
		}
		if original.transaction() > records[1-i].transaction() {
			return false, fmt.Errorf("the record of its last write has changed: the byte at offset %d is %#02x, and was written as %#02x",
				offsets[i]+int64(place), record[place], original[place])
		}
	}
	return false, nil
}
