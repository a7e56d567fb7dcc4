//go:build drills

package test

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/internal/verify/localcluster"
)

func TestATaskThatFillsEveryDiskLeavesTheQuorumStanding(t *testing.T) {
	c := newCluster(t, localcluster.Config{Flags: []string{"--min-free", "16MiB"}})
	disks := t.TempDir()
	for _, node := range c.Nodes {
		disk := filepath.Join(disks, node.ID)
		c.must(os.Mkdir(disk, 0o700))
		if err := unix.Mount("none", disk, "tmpfs", 0, "size=256m"); err != nil {
			t.Skipf("a small disk cannot be mounted: %v", err)
		}
		t.Cleanup(func() { c.must(unix.Unmount(disk, unix.MNT_DETACH)) })
		node.DataDir, node.Flags = filepath.Join(disk, "data"), append(node.Flags, "--work-dir", disk)
	}
	c.startAll()
	c.apply(`{name: filler, recovery: auto, max_recoveries: 20, tasks: [{name: a, command: "cat /dev/zero > dump || exit 75"}]}`)
	filler := c.start("filler")
	c.until("every disk is full", func() bool {
		return !slices.ContainsFunc(c.status().Nodes, func(node client.Node) bool { return !node.LowDisk })
	})
	for i := range 200 {
		c.apply("{name: w%d, tasks: [{name: t, command: note}]}", i)
	}
	c.KillAll()
	c.startAll()
	c.says(0, "", "abort", string(filler))

	c.must(os.Remove(filepath.Join(disks, "n2", "dump")))
	c.settles(c.start("w199"), client.RunSucceeded)
}
