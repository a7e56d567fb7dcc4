package node

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"

	"github.com/reprise/reprise/fsm"
)

// closedFile marks the data folder of a cluster that has had a token. A node starts from its last snapshot,
// which may be older than the token, and would be open to anyone until a leader had given it the rest of the log.
const closedFile = "closed"

func (c *Config) markedClosed() bool {
	_, err := os.Stat(filepath.Join(c.DataDir, closedFile))
	return !errors.Is(err, fs.ErrNotExist)
}

func (n *Node) markWhenClosed(ctx context.Context) {
	if n.config.markedClosed() || !n.awaitState(ctx, fsm.View.Guarded) {
		return
	}
	dir := n.config.DataDir
	if err := renameio.WriteFile(filepath.Join(dir, closedFile), nil, 0o600, renameio.WithTempDir(dir)); err != nil {
		n.logger.Error("the data folder could not be marked as closed; after a restart, stale reads may need no token until the node has caught up", "error", err)
	}
}
