package raftnode

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/raft"
	raftboltdb "github.com/hashicorp/raft-boltdb/v2"
	"go.etcd.io/bbolt"
)

// compactionChunk is the number of entries deleted in one transaction, during which appends wait.
const compactionChunk = 1024

// Position names a log entry.
type Position struct {
	Index uint64 `json:"index"`
	Term  uint64 `json:"term"`
}

// compare orders the ends of logs as an election does.
func (p Position) compare(other Position) int {
	return cmp.Or(cmp.Compare(p.Term, other.Term), cmp.Compare(p.Index, other.Index))
}

// logStore adds checksums to Bolt's log, times its writes, and turns its failures into a halt.
type logStore struct {
	*raftboltdb.BoltStore
	path        string
	beforeWrite func()
	halt        atomic.Pointer[func(error)]
	voteTerm    uint64 // of the vote being cast; used only by Raft's main loop
	stored      broadcast

	writeMu      sync.Mutex
	writingSince atomic.Pointer[time.Time]
}

func openLog(path string, disk diskOptions) (*logStore, error) {
	bolt, err := raftboltdb.New(raftboltdb.Options{Path: path, MsgpackUseNewTimeFormat: true, BoltOptions: &bbolt.Options{
		Timeout: time.Second, MaxSize: disk.maxLogBytes,
		// Otherwise each commit rewrites the list of free pages, which is long after a compaction.
		NoFreelistSync: true, FreelistType: bbolt.FreelistMapType,
	}})
	if err != nil {
		return nil, err
	}
	return &logStore{BoltStore: bolt, path: path, beforeWrite: disk.beforeWrite}, nil
}

func (s *logStore) bounds() (first, last uint64, err error) {
	first, err = s.FirstIndex()
	if err != nil {
		return 0, 0, err
	}
	last, err = s.LastIndex()
	return first, last, err
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func checksum(entry *raft.Log) []byte {
	header := binary.BigEndian.AppendUint64(make([]byte, 0, 17), entry.Index)
	header = append(binary.BigEndian.AppendUint64(header, entry.Term), byte(entry.Type))
	return binary.BigEndian.AppendUint32(nil, crc32.Update(crc32.Checksum(header, castagnoli), castagnoli, entry.Data))
}

func (s *logStore) read(index uint64, entry *raft.Log) error {
	if err := s.BoltStore.GetLog(index, entry); err != nil {
		return err
	}
	if entry.Index != index || !bytes.Equal(entry.Extensions, checksum(entry)) {
		return errors.New("wrong checksum")
	}
	entry.Extensions = nil
	return nil
}

// haltOnError is called once Raft runs. From then on a failure is reported to halt.
func (s *logStore) haltOnError(halt func(error)) { s.halt.Store(&halt) }

func (s *logStore) report(err error) (halted bool) {
	halt := s.halt.Load()
	if halt != nil {
		(*halt)(err)
	}
	return halt != nil
}

// abandon ends the calling goroutine of a running Raft, which would panic if it saw the error
// and would break its promises if it did not.
func (s *logStore) abandon(err error) error {
	if s.report(err) {
		runtime.Goexit()
	}
	return err
}

func (s *logStore) GetLog(index uint64, entry *raft.Log) error {
	err := s.read(index, entry)
	if err == nil || errors.Is(err, raft.ErrLogNotFound) {
		return err
	}
	return s.abandon(fmt.Errorf("%s is damaged: entry %d: %w", s.path, index, err))
}

func (s *logStore) write(transaction func() error) error {
	s.writeMu.Lock()
	defer s.writeMu.Unlock()
	now := time.Now()
	s.writingSince.Store(&now)
	defer s.writingSince.Store(nil)
	if s.beforeWrite != nil {
		s.beforeWrite()
	}
	err := transaction()
	if err != nil {
		err = fmt.Errorf("cannot write %s (is the disk full?): %w", s.path, err)
		s.report(err)
	}
	return err
}

// stalledFor returns the age of the write in progress.
func (s *logStore) stalledFor() time.Duration {
	if since := s.writingSince.Load(); since != nil {
		return time.Since(*since)
	}
	return 0
}

func (s *logStore) StoreLog(entry *raft.Log) error { return s.StoreLogs([]*raft.Log{entry}) }

func (s *logStore) StoreLogs(entries []*raft.Log) error {
	defer s.stored.wake()
	summed := make([]*raft.Log, len(entries))
	for i, entry := range entries {
		summed[i] = &raft.Log{Index: entry.Index, Term: entry.Term, Type: entry.Type, Data: entry.Data, Extensions: checksum(entry)}
	}
	return s.write(func() error { return s.BoltStore.StoreLogs(summed) })
}

// Set completes a vote. Raft stores its term and then its candidate, and a crash in between would give the new term's
// vote to the previous candidate. So the term is held back and stored last, in the one transaction that makes the vote
// count. Until then the candidate stands beside a term that the node has left, for which nobody is granted anything.
func (s *logStore) Set(key, value []byte) error {
	if err := s.write(func() error { return s.BoltStore.Set(key, value) }); err != nil || !bytes.Equal(key, voteCandidateKey) {
		return err
	}
	return s.write(func() error { return s.BoltStore.SetUint64(voteTermKey, s.voteTerm) })
}

func (s *logStore) SetUint64(key []byte, value uint64) error {
	if bytes.Equal(key, voteTermKey) {
		s.voteTerm = value
		return nil
	}
	if err := s.write(func() error { return s.BoltStore.SetUint64(key, value) }); err != nil {
		return s.abandon(err)
	}
	return nil
}

// DeleteRange removes the head of the log in chunks, and its tail at once, so that a crash leaves no gap.
func (s *logStore) DeleteRange(from, to uint64) error {
	first, last, err := s.bounds()
	if err != nil || last == 0 {
		return err
	}
	for from = max(from, first); from <= to; {
		end := to
		if to < last {
			end = min(to, from+compactionChunk-1)
		}
		if err := s.write(func() error { return s.BoltStore.DeleteRange(from, end) }); err != nil {
			return err
		}
		from = end + 1
	}
	return nil
}

func (s *logStore) fileBytes() int64 {
	info, err := os.Stat(s.path)
	if err != nil {
		return 0
	}
	return info.Size()
}

// Where Raft keeps its term and its latest vote.
var (
	currentTermKey   = []byte("CurrentTerm")
	voteTermKey      = []byte("LastVoteTerm")
	voteCandidateKey = []byte("LastVoteCand")
)

func (s *logStore) currentTerm() uint64 {
	term, _ := s.GetUint64(currentTermKey) // missing means zero
	return term
}
