//go:build drills

package test

import (
	"context"
	"crypto/rand"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/internal/store/history"
	"github.com/reprise/reprise/internal/verify/drill"
	"github.com/reprise/reprise/internal/verify/localcluster"
	"github.com/reprise/reprise/workflow"
)

var powerCuts = flag.Int("power-cuts", 3, "how many times TestPowerCuts cuts the power")

// volatileDisk is an ext4 file system in a file, which can be made to forget what was not synced.
type volatileDisk struct{ image, dir string }

func newVolatileDisk(t *testing.T) volatileDisk {
	d := volatileDisk{image: filepath.Join(t.TempDir(), "image"), dir: t.TempDir()}
	err := runTool("mkfs.ext4", "-q", d.image, "4G")
	if err == nil {
		err = d.mount()
	}
	if err != nil {
		t.Skipf("a disk cannot be mounted: %v", err)
	}
	t.Cleanup(func() { _ = unix.Unmount(d.dir, unix.MNT_DETACH) }) // a failed test may have left it unmounted
	return d
}

func runTool(name string, args ...string) error {
	if printed, err := exec.Command(name, args...).CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w: %s", name, err, printed)
	}
	return nil
}

// mount turns off the ways in which ext4 saves a program that does not sync.
func (d volatileDisk) mount() error {
	return runTool("mount", "-o", "loop,commit=600,noauto_da_alloc,data=writeback", d.image, d.dir)
}

// cut stops the file system at once, with neither its journal nor its cache written out.
func (d volatileDisk) cut() error {
	const shutdown = 0x8004587d // EXT4_IOC_SHUTDOWN
	root, err := os.Open(d.dir)
	if err != nil {
		return err
	}
	defer root.Close()
	var own, outer unix.Stat_t
	if err := errors.Join(unix.Fstat(int(root.Fd()), &own), unix.Stat(filepath.Dir(d.dir), &outer)); err != nil {
		return err
	}
	if own.Dev == outer.Dev {
		return fmt.Errorf("%s is not mounted, so a cut would stop the machine's own disk", d.dir)
	}
	return unix.IoctlSetPointerInt(int(root.Fd()), shutdown, unix.FS_SHUTDOWN_FLAGS_NOLOGFLUSH)
}

// powerOn fails unless the disk has really forgotten a file that was written just before the cut.
func (d volatileDisk) powerOn(ctx context.Context, unsynced string) error {
	if err := poll(ctx, "the node's supervisor leaves "+d.dir, func() bool { return unix.Unmount(d.dir, 0) == nil }); err != nil {
		return err
	}
	if err := d.mount(); err != nil {
		return err
	}
	if text, _ := os.ReadFile(filepath.Join(d.dir, unsynced)); string(text) == unsynced {
		return errors.New("the cut lost nothing")
	}
	return nil
}

// powerTrial is what lasts from one cut to the next.
type powerTrial struct {
	disks []volatileDisk
	// kept has, for each run that succeeded, the content of the file that it kept.
	kept map[client.RunID]string
}

const keeper = `{name: keeper, recovery: auto, params: {text: ""}, tasks: [{name: a, idempotent: true, command: 'printf %s "$text" > "$REPRISE_RUN_DIR/f"', keep: f}]}`

func (p *powerTrial) moveOntoDisks(ctx context.Context, c *localcluster.Cluster) error {
	for i, node := range c.Nodes {
		dir := filepath.Join(p.disks[i].dir, "data")
		if err := errors.Join(node.Stop(ctx), runTool("cp", "-a", node.DataDir, dir), runTool("sync", "-f", dir)); err != nil {
			return err
		}
		node.DataDir = dir
		if err := errors.Join(node.Start(), c.WaitReady(ctx)); err != nil {
			return err
		}
	}
	_, err := c.Client().Apply(ctx, []client.File{{Name: "keeper.yaml", Data: []byte(keeper)}}, nil)
	return err
}

func (p *powerTrial) keepFile(ctx context.Context, c *localcluster.Cluster) error {
	text := rand.Text()
	run, err := c.Client().Start(ctx, "keeper", &client.StartOptions{Params: map[string]string{"text": text}})
	if err == nil {
		run, err = c.Client().WaitRun(ctx, run.ID, nil)
	}
	if err != nil {
		return err
	}
	if run.State != client.RunSucceeded {
		return fmt.Errorf("run %s is %s: %s", run.ID, run.State, run.Cause)
	}
	p.kept[run.ID] = text
	return nil
}

func (p *powerTrial) checkFiles(ctx context.Context, c *localcluster.Cluster) error {
	for id, want := range p.kept {
		var got strings.Builder
		if err := c.Client().CopyFile(ctx, &got, id, "f"); err != nil || got.String() != want {
			return errors.Join(fmt.Errorf("run %s kept %q, and now has %q", id, want, &got), err)
		}
	}
	return nil
}

// awaitWriting returns once so many nodes have written a file of that name. It calls prompt meanwhile.
func awaitWriting(ctx context.Context, c *localcluster.Cluster, name string, nodes int, prompt func()) error {
	began := time.Now()
	return poll(ctx, name+" is written", func() bool {
		prompt()
		return nodes <= len(slices.DeleteFunc(slices.Clone(c.Nodes), func(node *localcluster.Node) bool {
			return !slices.ContainsFunc(filesNamed(node, name), func(path string) bool {
				info, err := os.Stat(path)
				return err == nil && info.ModTime().After(began)
			})
		}))
	})
}

func awaitArchive(ctx context.Context, c *localcluster.Cluster) error {
	return awaitWriting(ctx, c, history.FileName, 1, func() {})
}

// awaitSnapshots returns when no node would apply again the entry that last gave runs to the archive.
func awaitSnapshots(ctx context.Context, c *localcluster.Cluster) error {
	if err := awaitArchive(ctx, c); err != nil {
		return err
	}
	return awaitWriting(ctx, c, "state.bin", len(c.Nodes), func() {
		for limit := range 20 { // these only fill the log, so one that fails does no harm
			_, _ = c.Client().PutPool(ctx, workflow.Pool{Name: "filler", Limit: limit + 1})
		}
	})
}

func (p *powerTrial) cutAfter(name string, moment func(context.Context, *localcluster.Cluster) error) drill.Scenario {
	return drill.Scenario{Name: "power cut after " + name, Inject: func(ctx context.Context, r *drill.Rig) error {
		c := r.Cluster
		if len(p.kept) == 0 {
			if err := errors.Join(p.moveOntoDisks(ctx, c), p.keepFile(ctx, c)); err != nil {
				return err
			}
		}
		r.Begin(ctx, c.Nodes...)
		if err := moment(ctx, c); err != nil {
			return err
		}
		c.KillAll()
		var err error
		unsynced := rand.Text()
		for _, d := range p.disks {
			err = errors.Join(err, os.WriteFile(filepath.Join(d.dir, unsynced), []byte(unsynced), 0o600), d.cut())
		}
		for _, d := range p.disks {
			err = errors.Join(err, d.powerOn(ctx, unsynced))
		}
		if err := errors.Join(err, r.Outage(ctx), c.StartAll(), c.WaitReady(ctx)); err != nil {
			return err
		}
		return p.checkFiles(ctx, c)
	}}
}

// The drill's judge checks the runs and the acknowledged writes, and with them the log, the snapshots and the archive.
func TestPowerCuts(t *testing.T) {
	t.Parallel()
	p := &powerTrial{disks: []volatileDisk{newVolatileDisk(t), newVolatileDisk(t), newVolatileDisk(t)}, kept: map[client.RunID]string{}}
	moments := []drill.Scenario{p.cutAfter("a kept file", p.keepFile), p.cutAfter("archiving", awaitArchive), p.cutAfter("snapshots", awaitSnapshots)}
	cuts := slices.Repeat(moments, *powerCuts)[:*powerCuts]
	report := drillOf(t, binary, cuts...)
	t.Log(report.Summary())
	wantPassed(t, report)
}
