package raftnode

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/reprise/reprise/internal/limits"
)

// usedFolder returns a closed single node's folder that has a snapshot, and a log that no longer reaches entry 1.
func usedFolder(t *testing.T) (dir string, words []string) {
	c := newCluster(t, 1, smallLog)
	c.start("n1")
	c.write(25)
	eventually(t, "a snapshot", func() bool { return c.up["n1"].Stats().SnapshotIndex > 0 })
	c.write(5)
	c.stop("n1")
	return c.config("n1").Dir, c.written
}

func copyOf(t *testing.T, dir string) string {
	clone := t.TempDir()
	must(t, os.CopyFS(clone, os.DirFS(dir)))
	return clone
}

func rewrite(t *testing.T, pattern string, change func([]byte) []byte) {
	paths, err := filepath.Glob(pattern)
	if err != nil || len(paths) != 1 {
		t.Fatalf("%s matches %v: %v", pattern, paths, err)
	}
	data, err := os.ReadFile(paths[0])
	must(t, err)
	data = change(data)
	if data == nil {
		must(t, os.Remove(paths[0]))
		return
	}
	must(t, os.WriteFile(paths[0], data, 0o600))
}

func TestBadFolderIsRefusedWithItsCause(t *testing.T) {
	t.Parallel()
	original, _ := usedFolder(t)
	replace := func(old, replacement string) func([]byte) []byte {
		return func(data []byte) []byte { return bytes.ReplaceAll(data, []byte(old), []byte(replacement)) }
	}
	keep := func(size int) func([]byte) []byte { return func(data []byte) []byte { return data[:size] } }
	remove := func([]byte) []byte { return nil }
	for _, test := range []struct {
		file   string
		change func([]byte) []byte
		want   string
	}{
		{identityFile, replace(`"format": 1`, `"format": 2`), "run a newer build"},
		{identityFile, replace(`"n1"`, `"n7"`), `belongs to node "n7"`},
		{identityFile, keep(10), "damaged: node.json"},
		{identityFile, remove, "node.json is missing"},
		{logFile, replace("w28", "w82"), "wrong checksum"},
		{logFile, keep(0), "damaged: raft.db"},
		{logFile, keep(100), "damaged: raft.db"},
		{logFile, keep(2 * os.Getpagesize()), "damaged: raft.db"},
		{logFile, remove, "damaged: raft.db"},
		{"snapshots/*/state.bin", replace("w3", "w4"), "damaged: snapshot"},
		{"snapshots/*/state.bin", remove, "damaged: snapshot"},
		{"snapshots/*/meta.json", keep(10), "damaged: snapshot"},
	} {
		dir := copyOf(t, original)
		rewrite(t, filepath.Join(dir, test.file), test.change)
		for range 2 { // a refusal releases the folder and changes nothing
			_, err := Open(Config{ID: "n1", Dir: dir}, &journal{})
			wantError(t, err, test.want)
		}
	}
	dir := copyOf(t, original)
	must(t, os.RemoveAll(filepath.Join(dir, "snapshots")))
	_, err := Open(Config{ID: "n1", Dir: dir}, &journal{})
	wantError(t, err, "no snapshot reaches")
}

func TestDamageToAnyPageOfTheLogIsRefusedOrHarmless(t *testing.T) {
	t.Parallel()
	original, words := usedFolder(t)
	info, err := os.Stat(filepath.Join(original, logFile))
	must(t, err)
	random, size, refused := rand.NewChaCha8([32]byte{}), os.Getpagesize(), 0
	// The first two pages are Bolt's commit records, which have tests of their own.
	for page := 2; page < int(info.Size())/size; page++ {
		for _, spared := range []int{0, 16, 64} {
			dir := copyOf(t, original)
			rewrite(t, filepath.Join(dir, logFile), func(data []byte) []byte {
				_, _ = random.Read(data[page*size+spared : (page+1)*size])
				return data
			})
			state := &journal{}
			n, err := Open(Config{ID: "n1", Dir: dir}, state)
			if err != nil {
				wantError(t, err, "is damaged")
				refused++
				continue
			}
			must(t, n.Sync(deadline(t)))
			must(t, n.Close())
			if !slices.Equal(state.all(), words) {
				t.Errorf("damage to page %d left %v", page, state.all())
			}
		}
	}
	if refused == 0 {
		t.Error("no damage was noticed")
	}
}

func TestOpenLocksTheFolderAndClearsUnfinishedSnapshots(t *testing.T) {
	t.Parallel()
	dir, _ := usedFolder(t)
	stale := filepath.Join(dir, "snapshots", "2-99-1.tmp")
	must(t, os.Mkdir(stale, 0o700))
	open(t, Config{ID: "n1", Dir: dir})
	if _, err := os.Stat(stale); !os.IsNotExist(err) {
		t.Errorf("the unfinished snapshot remains: %v", err)
	}
	_, err := Open(Config{ID: "n1", Dir: dir}, &journal{})
	wantError(t, err, "in use by another process")
}

func TestBadConfigIsRefused(t *testing.T) {
	for want, cfg := range map[string]Config{
		"letters, digits":     {ID: "a b"},
		"host:port":           {ID: "a", Peers: map[string]string{"a": "localhost"}},
		"the same address":    {ID: "a", Peers: map[string]string{"a": "127.0.0.1:0", "b": "127.0.0.1:0"}},
		"not among its peers": {ID: "a", Peers: map[string]string{"b": "127.0.0.1:0"}},
		"too short":           {ID: "a", Timing: Timing{Heartbeat: time.Millisecond}},
		"is full":             {ID: "a", disk: diskOptions{reserveBytes: 1 << 62}},
	} {
		cfg.Dir = t.TempDir()
		_, err := Open(cfg, &journal{})
		wantError(t, err, want)
	}
}

func TestFullDiskHaltsTheLeaderAndLosesNothing(t *testing.T) {
	t.Parallel()
	full := true
	c := startCluster(t, 3, func(cfg *Config) {
		if cfg.ID == "n1" && full {
			cfg.disk.maxLogBytes = 256 << 10
		}
	})
	must(t, onLeader(c, func(leader member) error { return leader.Handover(deadline(t), "n1") }))
	small := c.up["n1"]
	for {
		word := fmt.Sprint("w", len(c.written))
		if _, _, err := small.Apply(deadline(t), []byte(word+strings.Repeat(" ", 16<<10))); err != nil {
			break
		}
		c.written = append(c.written, word)
	}
	wantError(t, fatalError(t, small), "is the disk full?")
	c.stop("n1")
	c.write(2)
	full = false
	c.start("n1")
	c.converge()
}

// gate holds a node's writes while it is shut.
type gate struct{ sync.RWMutex }

func (g *gate) pass() {
	g.RLock()
	defer g.RUnlock()
}

func TestLeaderWithAStalledDiskGivesWayAndRejoins(t *testing.T) {
	t.Parallel()
	gates := map[string]*gate{"n1": {}, "n2": {}, "n3": {}}
	var leading atomic.Pointer[context.Context]
	c := startCluster(t, 3, func(cfg *Config) {
		cfg.disk.beforeWrite = gates[cfg.ID].pass
		cfg.OnLead = func(ctx context.Context, _ Term) { leading.Store(&ctx) }
	})
	c.write(2)
	old := c.leader()
	eventually(t, "OnLead", func() bool { return leading.Load() != nil })
	gates[old.ID()].Lock()
	if _, _, err := old.Apply(*leading.Load(), []byte("stuck")); err == nil {
		t.Error("committed without a disk")
	}
	c.write(2, c.except(old.ID())...)
	gates[old.ID()].Unlock()
	c.converge()
}

func TestHungDiskHaltsTheNode(t *testing.T) {
	t.Parallel()
	var g gate
	m := open(t, Config{ID: "solo", Dir: t.TempDir(), Timing: Timing{Heartbeat: leastHeartbeat}, disk: diskOptions{beforeWrite: g.pass}})
	must(t, m.Sync(deadline(t)))
	g.Lock()
	_, _, err := m.Apply(deadline(t), []byte("stuck"))
	wantError(t, err, ErrUnknownOutcome.Error())
	wantError(t, fatalError(t, m), "the disk hangs")
	wantError(t, m.Close(), "did not stop")
	g.Unlock()
	<-m.stopped
}

func TestFailureToStoreATermHaltsRatherThanPanics(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3, nil)
	broken := c.up[c.except(c.leader().ID())[0]]
	must(t, broken.folder.logs.Close())
	broken.transport.standAfter(broken.Stats().Term)
	wantError(t, fatalError(t, broken), "cannot write")
	c.stop(broken.ID())
	c.write(1)
}

func TestLogIsCompactedBySize(t *testing.T) {
	t.Parallel()
	const entryBytes, kept = 1 << 20, limits.SnapshotLogBytes + limits.TrailingBytes
	m := open(t, Config{ID: "solo", Dir: t.TempDir()})
	must(t, m.Sync(deadline(t)))
	entry := []byte("big" + strings.Repeat(" ", entryBytes))
	for range 5 * kept / 2 / entryBytes {
		_, _, err := m.Apply(deadline(t), entry)
		must(t, err)
		eventually(t, "compaction", func() bool {
			first, last, _ := m.folder.logs.bounds()
			return last-first < 5*kept/4/entryBytes
		})
	}
	if stats := m.Stats(); stats.LogFileBytes > 2*kept {
		t.Errorf("the log file has %d MiB", stats.LogFileBytes>>20)
	}
}
