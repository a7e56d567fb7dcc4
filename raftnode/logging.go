package raftnode

import (
	"context"
	"io"
	"log/slog"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"
)

const repeatAfter = 30 * time.Second

// throttledLog writes each message at most once in repeatAfter. Messages must be constants.
type throttledLog struct {
	log  *slog.Logger
	mu   sync.Mutex
	last map[string]time.Time
}

func newThrottledLog(log *slog.Logger) *throttledLog {
	return &throttledLog{log: log, last: map[string]time.Time{}}
}

func (t *throttledLog) warn(message string, args ...any) { t.write(slog.LevelWarn, message, args...) }

func (t *throttledLog) write(level slog.Level, message string, args ...any) {
	if !t.log.Enabled(context.Background(), level) {
		return
	}
	t.mu.Lock()
	due := time.Since(t.last[message]) >= repeatAfter
	if due {
		t.last[message] = time.Now()
	}
	t.mu.Unlock()
	if due {
		t.log.Log(context.Background(), level, message, args...)
	}
}

func (t *throttledLog) forRaft() hclog.Logger {
	logger := hclog.NewInterceptLogger(&hclog.LoggerOptions{Output: io.Discard, Level: hclog.Off})
	logger.RegisterSink(t)
	return logger
}

// Accept takes Raft's lines. Its warnings and errors describe ordinary elections, or lost peers and disk faults
// that this package reports in its own words, so only trouble with moving snapshots rises above the debug level.
func (t *throttledLog) Accept(_ string, level hclog.Level, message string, args ...any) {
	switch {
	case level >= hclog.Error && strings.Contains(message, "snapshot") && message != "failed to take snapshot":
		t.warn("raft: "+message, args...)
	case level >= hclog.Warn:
		t.write(slog.LevelDebug, "raft: "+message, args...)
	}
}
