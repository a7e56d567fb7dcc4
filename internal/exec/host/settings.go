// Package host is what a server and an agent have in common as a place to run tasks.
package host

import (
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/reprise/reprise/internal/exec/runner"
	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/notify"
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/state/model"
	"github.com/reprise/reprise/internal/version"
)

// Settings say how a node runs tasks. Each is the flag of the same name.
type Settings struct {
	ID, DataDir string

	Lease           time.Duration
	MinFree         int64
	Slots           int
	Labels, Runners map[string]string
	Reserved        bool
	WorkDir         string
	SecretsDir      string
	TaskUser        string
	TaskNice        int
	KillGrace       time.Duration
	Linger          time.Duration
	ShutdownTimeout time.Duration
	SMTP            notify.SMTP
	Isolation       runner.Isolation
}

// Defaults returns the settings of a node with no other flags.
func Defaults(id, dataDir string) Settings {
	return Settings{
		ID: id, DataDir: dataDir,
		Lease: 30 * time.Second, Slots: 256, MinFree: 256 << 20, Linger: 5 * time.Second, ShutdownTimeout: 30 * time.Second,
	}
}

// Check reports what is wrong with the settings.
func (s *Settings) Check() error {
	switch {
	case s.Lease < limits.LeastLease:
		return fmt.Errorf("--lease must be at least %s, so that it outlasts an election", limits.LeastLease)
	case s.Slots < 0 || s.Slots > limits.Slots:
		return fmt.Errorf("--slots must be from 0 to %d", limits.Slots)
	case len(s.Labels) > limits.NodeLabels || len(s.Runners) > limits.NodeLabels:
		return fmt.Errorf("a node has at most %d labels and as many runners", limits.NodeLabels)
	case s.Reserved && len(s.Labels) == 0:
		return errors.New("--reserved needs a --label, or no task could name this node")
	}
	return nil
}

// RunnerConfig returns the runner's part of the settings.
func (s *Settings) RunnerConfig(logger *slog.Logger) runner.Config {
	return runner.Config{
		NodeID: s.ID, DataDir: s.DataDir, WorkDir: s.WorkDir, SecretsDir: s.SecretsDir, Runners: s.Runners, Isolation: s.Isolation,
		TaskUser: s.TaskUser, Nice: s.TaskNice, KillGrace: s.KillGrace, Linger: s.Linger, MinFree: s.MinFree, SMTP: s.SMTP, Logger: logger,
	}
}

// Profile returns what the node tells the cluster of itself.
func (s *Settings) Profile(grants model.Grants) model.Profile {
	return model.Profile{
		Labels: s.Labels, Runners: slices.Sorted(maps.Keys(s.Runners)), Slots: s.Slots, Lease: s.Lease, Reserved: s.Reserved,
		Format: command.Format, Version: version.String(), Grants: grants,
	}
}

// CreateParents makes the folders above the data folder, which would otherwise get its mode
// and keep a task user from a work or scratch folder beside it.
func (s *Settings) CreateParents() error {
	if err := os.MkdirAll(filepath.Dir(filepath.Clean(s.DataDir)), 0o711); err != nil {
		return fmt.Errorf("create the data folder: %w", err)
	}
	return nil
}

// WarnOfOpenKeys names each of the node's own files that a task user is no protection for.
func (s *Settings) WarnOfOpenKeys(logger *slog.Logger, keyFiles ...string) {
	for _, file := range keyFiles {
		if info, err := os.Stat(file); err == nil && s.RunnerConfig(nil).DefaultUser() != "" && info.Mode()&0o004 != 0 {
			logger.Warn("every user may read this node's key, so --task-user may not keep it from tasks; chmod 600 it", "file", file)
		}
	}
}

// CheckSecretsDir keeps the node's own keys from any workflow that would name them as secrets.
func (s *Settings) CheckSecretsDir(keyFiles ...string) error {
	if s.SecretsDir == "" {
		return nil
	}
	offered := os.DirFS(s.SecretsDir)
	shared, _ := fs.Glob(offered, "*") // the patterns are well formed
	scoped, _ := fs.Glob(offered, "*/*")
	for _, own := range keyFiles {
		key, err := os.Stat(own)
		if err != nil {
			continue // it is not set, or its reader will say why
		}
		for _, name := range slices.Concat(shared, scoped) {
			if secret, err := fs.Stat(offered, name); err == nil && os.SameFile(key, secret) {
				return fmt.Errorf("%s is inside --secrets-dir, where a workflow could ask for it; keep the tasks' secrets in a folder of their own, such as %s",
					own, filepath.Join(s.SecretsDir, "tasks"))
			}
		}
	}
	return nil
}
