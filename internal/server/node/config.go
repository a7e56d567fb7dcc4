package node

import (
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/reprise/reprise/internal/exec/host"
	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/server/openid"
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/store/offsite"
	"github.com/reprise/reprise/raftnode"
)

// The defaults of a Config.
const (
	DefaultID         = "n1"
	DefaultDataDir    = "reprise-data"
	DefaultHTTPAddr   = "127.0.0.1:7420"
	DefaultBackupKeep = 30
)

// Config is a server's settings. Each is the flag of the same name.
type Config struct {
	host.Settings
	HTTPAddr, RaftAddr          string
	AdvertiseURL, AdvertiseRaft string
	Peers                       map[string]string
	Join, HoldFormat            bool
	Heartbeat                   time.Duration
	SnapshotEntries             uint64
	HistorySize                 int64

	Archive     offsite.Config
	BackupEvery time.Duration
	BackupKeep  int

	Security
	OpenID    openid.Config
	AccessLog bool

	// FirstTokenSHA256 is the hash of the token that a new cluster begins with.
	FirstTokenSHA256 string
	// File is the configuration file, which the command line has already read.
	File string
	// Predecessor is the server that this one replaces in a reload, if any.
	Predecessor *Predecessor

	// Crashes is set for 'reprise run --crash'.
	Crashes *Crashes
	// ClockOffset sets this node's clock wrong, for drills.
	ClockOffset time.Duration
	Logger      *slog.Logger
}

// Defaults returns the settings of `reprise server` with no flags.
func Defaults() Config {
	return Config{
		Settings: host.Defaults(DefaultID, DefaultDataDir), HTTPAddr: DefaultHTTPAddr, BackupKeep: DefaultBackupKeep, OpenID: openid.Defaults(),
	}
}

// Check reports what is wrong with the settings.
func (c *Config) Check() error {
	switch _, listed := c.Peers[c.ID]; {
	case len(c.Peers) > 0 && !listed:
		return fmt.Errorf("--peers does not name this node, %s; set --node-id to one of its ids", c.ID)
	case c.Join && !listed && c.RaftAddr == "":
		return errors.New("--join needs --raft-addr, at which the cluster will reach this node")
	case c.HistorySize != 0 && c.HistorySize < limits.LeastHistorySize:
		return fmt.Errorf("--history-size must be at least %d MiB; give a unit, as in 20GiB", limits.LeastHistorySize>>20)
	}
	if err := c.Settings.Check(); err != nil {
		return err
	}
	if err := errors.Join(c.checkArchive(), c.checkFirstToken()); err != nil {
		return err
	}
	return c.checkSecurity()
}

func (c *Config) raftConfig(keys credentials, logger *slog.Logger) raftnode.Config {
	return raftnode.Config{
		ID: c.ID, Dir: c.DataDir, Bind: c.RaftAddr, Peers: c.Peers,
		Advertise: c.AdvertiseRaft, TLS: keys.peer,
		Timing: raftnode.Timing{Heartbeat: c.Heartbeat}, SnapshotThreshold: c.SnapshotEntries, TrailingLogs: c.SnapshotEntries,
		Join: c.Join, Format: command.Format, Logger: logger,
	}
}
