package raftnode

import (
	"bufio"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/hashicorp/raft"
)

// Seed makes a new data folder whose state is a state machine's snapshot, such as a backup. The log and its terms
// continue after the given position, so indexes used as fencing tokens do not go back. The state is not checked here.
//
// Seed one node only, and start the other peers with empty folders and the same Peers: once a majority runs,
// they form a new cluster and copy the state. With no peers the node is a cluster of its own.
func Seed(dir, id string, peers map[string]string, after Position, state io.Reader) error {
	return Config{ID: id, Dir: dir, Peers: peers}.offline(func(f *folder, _ Config, voters raft.Configuration) error {
		if f.endAtOpen > 0 || f.identity().Cluster != "" {
			return fmt.Errorf("data folder %s is not empty", dir)
		}
		after = Position{Index: max(after.Index, 1), Term: max(after.Term, 1)}
		sink, err := f.snapshots.Create(raft.SnapshotVersionMax, after.Index, after.Term, voters, 1, &transport{})
		if err != nil {
			return err
		}
		if err := (capture{ctx: context.Background(), applied: after.Index, state: bufio.NewReader(state)}).Persist(sink); err != nil {
			return errors.Join(fmt.Errorf("copy the state: %w", err), sink.Cancel())
		}
		if err := errors.Join(f.logs.SetUint64(currentTermKey, after.Term), f.markSeeded()); err != nil {
			return errors.Join(err, sink.Cancel())
		}
		return sink.Close()
	})
}

// ForceMembers is the way out of a permanent loss of quorum. It turns the folder of one stopped survivor into the
// seed of a new cluster with the given voters, or of that node alone if there are none. The others start as after
// [Seed], and nodes of the old cluster are refused.
//
// Everything in the survivor's log counts as committed, and whatever it lacks is lost, so choose the one
// whose [Config.LogEnd] has the highest term, and then the highest index.
// The state machine must be new, and is of no use afterwards.
func ForceMembers(dir, id string, members map[string]string, state StateMachine) error {
	return Config{ID: id, Dir: dir, Peers: members}.ForceMembers(state)
}

// ForceMembers is the function [ForceMembers] for a folder of any format up to c.Format. The members are c.Peers.
func (c Config) ForceMembers(state StateMachine) error {
	return c.offlineOnState(func(f *folder, cfg Config, voters raft.Configuration) error {
		m := newMachine(context.Background(), state, f, 0)
		err := raft.RecoverCluster(cfg.raftConfig(newThrottledLog(cfg.Logger), false), m, f.logs, f.logs, f.snapshots, &transport{}, voters)
		if err != nil {
			return m.explain(err)
		}
		return f.markSeeded()
	})
}

// LogEnd returns the position of the last entry in a stopped node's folder.
func (c Config) LogEnd() (end Position, err error) {
	err = c.offlineOnState(func(f *folder, _ Config, _ raft.Configuration) error {
		end = f.positionOfLast(f.endAtOpen)
		return nil
	})
	return end, err
}

// offlineOnState is offline for a folder that must exist and hold something.
func (c Config) offlineOnState(use func(*folder, Config, raft.Configuration) error) error {
	if _, err := os.Stat(filepath.Join(c.Dir, identityFile)); err != nil {
		return fmt.Errorf("%s is not a data folder: %w", c.Dir, err)
	}
	return c.offline(func(f *folder, cfg Config, voters raft.Configuration) error {
		if f.endAtOpen == 0 {
			return fmt.Errorf("data folder %s holds no state", c.Dir)
		}
		return use(f, cfg, voters)
	})
}

func (c Config) offline(change func(*folder, Config, raft.Configuration) error) error {
	cfg, err := c.withDefaults()
	if err != nil {
		return err
	}
	id, peers := cfg.ID, cfg.Peers
	if len(peers) == 0 {
		peers = map[string]string{id: cfg.Bind} // AddMember stores the real address when it is first needed
	}
	if peers[id] == "" {
		return fmt.Errorf("node %s must be one of the members", id)
	}
	f, err := openFolder(cfg, newThrottledLog(cfg.Logger))
	if err != nil {
		return err
	}
	return errors.Join(change(f, cfg, configurationOf(peers)), f.close())
}

func (f *folder) markSeeded() error {
	return f.save(identity{Node: f.identity().Node, Folder: rand.Text(), Seeded: true})
}
