package raftnode

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"sync/atomic"

	"github.com/hashicorp/raft"

	"github.com/reprise/reprise/internal/limits"
)

const (
	snapshotFormat = 1
	// entryOverhead is about what an entry costs on disk beyond its content.
	entryOverhead = 128
)

var snapshotMagic = [8]byte{'R', 'E', 'P', 'R', 'S', 'N', 'A', 'P'}

// snapshotHeader precedes the state machine's own bytes.
type snapshotHeader struct {
	Magic   [8]byte
	Format  uint32
	Applied uint64
}

// machine adapts a StateMachine to Raft. It tracks the applied index, and hides barriers, which are empty entries.
type machine struct {
	ctx       context.Context // its end interrupts a snapshot
	state     StateMachine
	folder    *folder
	threshold uint64
	onCommit  func()
	onHalt    func(error)

	halted   error // read and written only by the goroutine that applies
	applied  atomic.Uint64
	advanced broadcast

	// Since the last snapshot.
	grownEntries atomic.Uint64
	grownBytes   atomic.Uint64
}

// outcome is the answer to a proposal.
type outcome struct {
	result any
	err    error
}

func newMachine(ctx context.Context, state StateMachine, folder *folder, threshold uint64) *machine {
	return &machine{ctx: ctx, state: state, folder: folder, threshold: threshold, onCommit: func() {}, onHalt: func(error) {}}
}

func (m *machine) ApplyBatch(entries []*raft.Log) []any {
	m.onCommit()
	outcomes := make([]any, len(entries))
	for i, entry := range entries {
		outcomes[i] = m.Apply(entry)
	}
	m.advanced.wake()
	if m.snapshotIsDue() {
		m.folder.snapshots.due.raise()
	}
	return outcomes
}

func (m *machine) Apply(entry *raft.Log) any {
	if m.halted != nil {
		return outcome{err: m.halted}
	}
	var result any
	if entry.Type == raft.LogCommand && len(entry.Data) > 0 {
		var err error
		result, err = m.state.Apply(entry.Index, entry.Data)
		if err != nil {
			return outcome{err: m.halt(fmt.Errorf("log entry %d is not understood: %w", entry.Index, err))}
		}
	}
	m.applied.Store(entry.Index)
	m.grownEntries.Add(1)
	m.grownBytes.Add(uint64(len(entry.Data)) + entryOverhead)
	return outcome{result: result}
}

func (m *machine) halt(err error) error {
	m.halted = err
	m.onHalt(err)
	return err
}

// snapshotIsDue waits for the log to grow by half the state's size, so that snapshots cost at most twice what the log does.
func (m *machine) snapshotIsDue() bool {
	entries, bytes := m.grownEntries.Load(), m.grownBytes.Load()
	if m.threshold > 0 {
		return entries >= m.threshold
	}
	return (entries >= limits.SnapshotEntries || bytes >= limits.SnapshotLogBytes) &&
		bytes >= uint64(m.folder.snapshots.newest().bytes)/2
}

func (m *machine) Snapshot() (raft.FSMSnapshot, error) {
	if m.halted != nil {
		return nil, m.halted
	}
	m.grownEntries.Store(0)
	m.grownBytes.Store(0)
	return capture{ctx: m.ctx, applied: m.applied.Load(), state: m.state.Snapshot()}, nil
}

func (m *machine) Restore(snapshot io.ReadCloser) error {
	if m.halted != nil {
		return m.halted
	}
	if err := m.restore(bufio.NewReader(snapshot)); err != nil {
		return m.halt(fmt.Errorf("the snapshot in %s cannot be restored: %w", m.folder.dir, err))
	}
	return nil
}

func (m *machine) restore(r io.Reader) error {
	var header snapshotHeader
	if err := binary.Read(r, binary.BigEndian, &header); err != nil {
		return fmt.Errorf("read its header: %w", err)
	}
	if header.Magic != snapshotMagic {
		return errors.New("it is not a snapshot")
	}
	if header.Format != snapshotFormat {
		return fmt.Errorf("it has format %d, but this build knows only format %d", header.Format, snapshotFormat)
	}
	if err := m.folder.snapshots.refresh(); err != nil {
		return err
	}
	if err := m.folder.dropSuperseded(); err != nil {
		return err
	}
	if err := m.state.Restore(r); err != nil {
		return err
	}
	m.grownEntries.Store(0)
	m.grownBytes.Store(0)
	m.applied.Store(header.Applied)
	m.advanced.wake()
	return nil
}

// explain supplies the cause that Raft leaves out when it cannot load a folder.
func (m *machine) explain(err error) error {
	if m.halted != nil {
		return m.halted
	}
	list, _ := m.folder.snapshots.List() // with no list, err is all that there is to say
	for _, meta := range list {
		_, content, openErr := m.folder.snapshots.Open(meta.ID)
		if openErr != nil {
			return m.folder.damaged(fmt.Errorf("snapshot %s: %w", meta.ID, openErr))
		}
		_ = content.Close()
	}
	return err
}

// capture is a snapshot that is yet to be written.
type capture struct {
	ctx     context.Context
	applied uint64
	state   io.WriterTo
}

func (c capture) Persist(sink raft.SnapshotSink) error {
	header := snapshotHeader{Magic: snapshotMagic, Format: snapshotFormat, Applied: c.applied}
	if err := binary.Write(sink, binary.BigEndian, header); err != nil {
		return err
	}
	_, err := c.state.WriteTo(interruptible{c.ctx, sink})
	return err
}

func (capture) Release() {}

// interruptible keeps a large snapshot from delaying Close.
type interruptible struct {
	ctx context.Context
	io.Writer
}

func (w interruptible) Write(p []byte) (int, error) {
	if err := w.ctx.Err(); err != nil {
		return 0, err
	}
	return w.Writer.Write(p)
}
