package host

import (
	"fmt"
	"hash/crc32"
	"math"
	"math/rand/v2"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/reprise/reprise/internal/state/model"
)

// NewBoot returns a Boot for a node that holds the lock of dataDir. The folder's mark is
// taken from the lock file's inode and its time of change rather than from any contents,
// because a copy has the same contents, and its lock says nothing of the original's process.
func NewBoot(dataDir string) (model.Boot, error) {
	var lock unix.Stat_t
	if err := unix.Stat(filepath.Join(dataDir, "lock"), &lock); err != nil {
		return 0, fmt.Errorf("the lock of data folder %s: %w", dataDir, err)
	}
	mark := crc32.ChecksumIEEE(fmt.Append(nil, lock.Ino, lock.Ctim.Nano()))
	return model.NewBoot(mark, 1+rand.Uint32N(math.MaxInt32)), nil
}
