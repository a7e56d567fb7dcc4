//go:build drills

package test

import (
	"io"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/internal/store/offsite/s3test"
	"github.com/reprise/reprise/internal/verify/localcluster"
)

func TestABucketThatWasDownRestoresAClusterWithItsOutput(t *testing.T) {
	t.Parallel()
	server := s3test.Start(t)
	bucket, s3 := server.Open(t), server.Config
	flags := []string{"--archive", s3.Place, "--archive-endpoint", s3.Endpoint, "--archive-access-key", s3.AccessKey, "--archive-secret-key", s3.SecretKey}
	server.Refuses.Store(true)
	c := startCluster(t, append(flags, "--backup-every", "1s", "--backup-keep", "0")...)
	c.apply(`{name: w, run_on: {node: n1}, tasks: [{name: a, command: echo evidence}, {name: quiet, command: "true"}]}`)
	id := c.start("w")
	c.settles(id, client.RunSucceeded)
	c.says(0, "evidence\n", "logs", string(id), "a")
	c.until("the metrics show the outage", func() bool {
		return c.metric(c.Node("n2"), "reprise_blobs_archive_failing") == 1 && c.metric(c.leader(), "reprise_backup_overdue_seconds") > 0
	})
	folder := c.status().ID

	c.wipe(c.Node("n1"))
	server.Refuses.Store(false)
	var backups []string
	c.until("the bucket has the output and a backup", func() bool {
		logs, err := bucket.List(c.ctx, folder+"/logs/0/")
		c.must(err)
		backups, err = bucket.List(c.ctx, folder+"/backups/")
		c.must(err)
		return len(logs) == 1 && len(backups) > 0
	})
	c.KillAll()

	content, err := bucket.Get(c.ctx, slices.Max(backups))
	c.must(err)
	defer content.Close()
	data, err := io.ReadAll(content)
	c.must(err)
	file := filepath.Join(t.TempDir(), "backup")
	c.must(os.WriteFile(file, data, 0o600))
	restored := newCluster(t, localcluster.Config{Nodes: 1, Flags: flags})
	restored.says(0, "1 run", "restore", file, "--data-dir", restored.Nodes[0].DataDir)
	restored.startAll()
	restored.says(0, "evidence\n", "logs", string(id), "a")

	server.Hangs.Store(true)
	restored.says(1, "the archive cannot be read", "logs", string(id), "a")
	restored.says(0, "", "cluster", "safe-mode", "off")
	restored.settles(restored.start("w"), client.RunSucceeded)
	restored.must(restored.Nodes[0].Stop(restored.ctx))
}
