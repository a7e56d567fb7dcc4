package node

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/store/backup"
	"github.com/reprise/reprise/internal/store/offsite"
)

func (c *Config) checkArchive() error {
	switch {
	case c.BackupEvery != 0 && c.BackupEvery < limits.LeastBackupEvery:
		return fmt.Errorf("--backup-every must be at least %s", limits.LeastBackupEvery)
	case c.BackupEvery != 0 && c.Archive.Place == "":
		return errors.New("--backup-every needs --archive, where the backups go")
	case c.BackupKeep < 0:
		return errors.New("--backup-keep must be a number of backups, or 0 for all")
	}
	_, err := c.Archive.Open(c.MinFree)
	return err
}

func (n *Node) newBackups(archive offsite.Store) *backup.Periodic {
	return &backup.Periodic{
		Archive: archive, Every: n.config.BackupEvery, Keep: n.config.BackupKeep, Clock: n.now, Logger: n.logger,
		Write: func(ctx context.Context, w io.Writer) error { return backup.Write(ctx, w, n.history.Capture()) },
	}
}

// keepBackingUp is the leader's duty, since its state lacks nothing.
func (n *Node) keepBackingUp(ctx context.Context) {
	if n.config.BackupEvery != 0 {
		var cluster string
		n.machine.Read(func(view fsm.View) { cluster = view.ClusterID() })
		n.backups.Run(ctx, cluster)
	}
}
