package test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/reprise/reprise/internal/verify/drill"
	"github.com/reprise/reprise/internal/verify/localcluster"
	"github.com/reprise/reprise/workflow"
)

// poll waits for a condition inside a drill's fault. The words complete "waiting until".
func poll(ctx context.Context, words string, condition func() bool) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for !condition() {
		if breathe(ctx) != nil {
			return fmt.Errorf("gave up waiting until %s", words)
		}
	}
	return nil
}

// halts waits for a node to end by itself with those words in its log.
func halts(ctx context.Context, node *localcluster.Node, words string) error {
	if err := poll(ctx, node.ID+" halts", func() bool { return !node.Running() }); err != nil {
		return err
	}
	if log := node.LogTail(); !strings.Contains(log, words) || strings.Contains(log, "goroutine ") {
		return fmt.Errorf("%s ended without a clear %q:\n%s", node.ID, words, log)
	}
	return nil
}

// wipeAndLead empties a stopped node's folder, starts it and makes it lead, so that the
// judge is answered from the state that it copied.
func wipeAndLead(ctx context.Context, r *drill.Rig, node *localcluster.Node) error {
	if err := errors.Join(os.Rename(node.DataDir, node.DataDir+".aside"), node.Start(), node.WaitReady(ctx)); err != nil {
		return err
	}
	return r.MakeLeader(ctx, node)
}

func TestWipedLeaderCopiesTheStateBack(t *testing.T) {
	t.Parallel()
	passesDrill(t, func(ctx context.Context, r *drill.Rig) error {
		r.Begin(ctx, r.Leader)
		r.Leader.Kill()
		return wipeAndLead(ctx, r, r.Leader)
	})
}

// filesNamed finds the files of that name under a node's data folder, but for unfinished ones.
func filesNamed(node *localcluster.Node, name string) (paths []string) {
	_ = filepath.WalkDir(node.DataDir, func(path string, _ os.DirEntry, _ error) error { // a running node moves files
		if filepath.Base(path) == name && !strings.HasSuffix(filepath.Dir(path), ".tmp") {
			paths = append(paths, path)
		}
		return nil
	})
	return paths
}

func TestDamagedFileIsRefusedAndTheAdviceWorks(t *testing.T) {
	t.Parallel()
	for file, words := range map[string]string{"state.bin": "is damaged: snapshot", "raft.db": "is damaged: raft.db"} {
		t.Run(file, func(t *testing.T) {
			t.Parallel()
			passesDrill(t, func(ctx context.Context, r *drill.Rig) error {
				victim := r.Leader
				if err := poll(ctx, "the leader has a "+file, func() bool {
					// These only fill the log, so one that fails does no harm.
					for limit := range 20 {
						_, _ = r.Cluster.Client().PutPool(ctx, workflow.Pool{Name: "filler", Limit: limit + 1})
					}
					return len(filesNamed(victim, file)) > 0
				}); err != nil {
					return err
				}
				r.Begin(ctx, victim)
				victim.Kill()
				for _, path := range filesNamed(victim, file) {
					data, err := os.ReadFile(path)
					err = errors.Join(err, os.WriteFile(path, bytes.ReplaceAll(data, []byte("drill"), []byte("drull")), 0o600))
					if err != nil {
						return err
					}
				}
				if err := errors.Join(victim.Start(), halts(ctx, victim, words), r.AwaitSuccessor(ctx)); err != nil {
					return err
				}
				return wipeAndLead(ctx, r, victim)
			})
		})
	}
}
