package backup

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/store/history"
	"github.com/reprise/reprise/raftnode"
)

// Founder is the node whose folder a new cluster starts from.
type Founder struct {
	ID, DataDir string
	// Peers is the new cluster's voters. With none, the founder is a cluster of its own.
	Peers map[string]string
}

func (f Founder) config() raftnode.Config {
	return raftnode.Config{ID: f.ID, Dir: f.DataDir, Peers: f.Peers, Format: command.Format}
}

// LogEnd returns the last entry in a stopped survivor's folder. The survivor with the highest
// term there, and then the highest index, lacks the least.
func (f Founder) LogEnd() (raftnode.Position, error) { return f.config().LogEnd() }

// Restore makes the founder's data folder from the backup at path. The folder is not touched
// unless the backup is sound.
func Restore(path string, founder Founder, now time.Time) (Summary, error) {
	if err := checkEmpty(founder.DataDir); err != nil {
		return Summary{}, err
	}
	checked, err := Check(path)
	if err != nil {
		return Summary{}, err
	}
	summary, err := found(path, founder, now)
	if err != nil {
		_ = os.Remove(filepath.Join(founder.DataDir, history.FileName)) // it may not have been made
	}
	summary.Runs = checked.Runs
	return summary, err
}

// found writes the archive first, so that a folder which can be started from has all of it.
func found(path string, founder Founder, now time.Time) (Summary, error) {
	machine, err := load(path, func(archive io.Reader, state *fsm.Machine) error {
		if err := os.MkdirAll(founder.DataDir, 0o700); err != nil {
			return err
		}
		return history.Restore(archive, state, founder.DataDir)
	})
	if err != nil {
		return Summary{}, err
	}
	summary, state, err := reseed(machine, now)
	if err != nil {
		return Summary{}, err
	}
	return summary, raftnode.Seed(founder.DataDir, founder.ID, founder.Peers, raftnode.Position{}, state)
}

func checkEmpty(dir string) error {
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for _, entry := range entries {
		if entry.Name() != "lost+found" { // a fresh volume has it
			return fmt.Errorf("data folder %s is not empty (it holds %s); move it aside, or name another with --data-dir", dir, entry.Name())
		}
	}
	return nil
}

// reseed returns the snapshot from which the new cluster starts, having loaded it as a node will.
func reseed(machine *fsm.Machine, now time.Time) (Summary, *bytes.Buffer, error) {
	summary, state := summarize(machine), &bytes.Buffer{}
	var err error
	if summary.Interrupted, err = machine.Reseed(now); err != nil {
		return summary, nil, err
	}
	if _, err := machine.Snapshot().WriteTo(state); err != nil {
		return summary, nil, err
	}
	return summary, state, machine.Restore(bytes.NewReader(state.Bytes()))
}

// Rebuild makes the folder of a stopped survivor, of a cluster that has lost its quorum for
// good, into the founder's.
func Rebuild(founder Founder, now time.Time) (Summary, error) {
	s := &survivor{Machine: fsm.New(), now: now}
	s.history = history.New(history.Config{Node: founder.ID, Dir: founder.DataDir, Machine: s.Machine})
	err := founder.config().ForceMembers(s)
	return s.summary, errors.Join(err, s.history.Close())
}

// survivor replays a folder. The one snapshot that is then taken of it replaces the folder's
// contents, so the new members and the reseeded state are stored in one step.
type survivor struct {
	*fsm.Machine
	history *history.History
	now     time.Time
	summary Summary
}

func (s *survivor) Apply(index uint64, entry []byte) (any, error) {
	defer s.Read(s.history.Follow)
	return s.Machine.Apply(index, entry)
}

func (s *survivor) Snapshot() io.WriterTo { return s }

func (s *survivor) WriteTo(w io.Writer) (int64, error) {
	s.Read(s.history.Follow) // a snapshot may have had no entry after it
	if err := s.history.Write(); err != nil {
		return 0, err
	}
	summary, state, err := reseed(s.Machine, s.now)
	if err != nil {
		return 0, err
	}
	archived, _ := s.history.Counts(context.Background(), nil) // an archive that is not whole goes uncounted
	for _, runs := range archived {
		summary.Runs += runs
	}
	s.summary = summary
	return state.WriteTo(w)
}
