package raftnode

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

// changeRecord edits the newer or the older commit record of a closed folder, and returns its offset in the file.
func changeRecord(t *testing.T, dir string, newer bool, change func(record []byte)) (offset int) {
	rewrite(t, filepath.Join(dir, logFile), func(data []byte) []byte {
		first, second := commitRecord(data[recordOffset:]), commitRecord(data[os.Getpagesize()+recordOffset:])
		offset = recordOffset
		if (second.transaction() > first.transaction()) == newer {
			offset += os.Getpagesize()
		}
		change(data[offset : offset+len(first)])
		return data
	})
	return offset
}

func TestEveryFlippedBitInTheNewerCommitRecordIsRefused(t *testing.T) {
	t.Parallel()
	dir, words := usedFolder(t)
	for bit := range 8 * len(commitRecord{}) {
		flip := func(record []byte) { record[bit/8] ^= 1 << (bit % 8) }
		offset := changeRecord(t, dir, true, flip)
		_, err := Open(Config{ID: "n1", Dir: dir}, &journal{})
		wantError(t, err, fmt.Sprintf("is damaged: raft.db: the record of its last write has changed: the byte at offset %d ", offset+bit/8))
		rewrite(t, filepath.Join(dir, logFile), func(data []byte) []byte { flip(data[offset:]); return data })
	}
	changeRecord(t, dir, false, func(record []byte) { record[transactionOffset+1] ^= 1 }) // the older one is not needed
	m := open(t, Config{ID: "n1", Dir: dir})
	must(t, m.Sync(deadline(t)))
	if _, known := m.LogEndAtOpen(); !known || !slices.Equal(m.state.all(), words) {
		t.Errorf("the end is known: %t; the state is %v", known, m.state.all())
	}
}

func TestCommitRecordTornAtAnyByteIsNotTakenForDamage(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), logFile)
	store, err := openLog(path, diskOptions{})
	must(t, err)
	before, err := os.ReadFile(path)
	must(t, err)
	must(t, store.SetUint64(currentTermKey, 1))
	must(t, store.Close())
	after, err := os.ReadFile(path)
	must(t, err)
	doubts := 0
	for _, page := range []int{0, os.Getpagesize()} {
		// A tear before the last byte can leave one wrong bit, and then nothing tells it from a flip.
		for written := range recordOffset + len(commitRecord{}) - 1 {
			torn := slices.Clone(after)
			copy(torn[page+written:page+os.Getpagesize()], before[page+written:])
			must(t, os.WriteFile(path, torn, 0o600))
			report, err := verifyLog(path, snapshotInfo{})
			if err != nil {
				t.Errorf("torn after %d bytes: %v", written, err)
			}
			if report.endInDoubt {
				doubts++
			}
		}
	}
	if doubts == 0 {
		t.Error("no tear was noticed")
	}
}

func TestNodeWithATornLastWriteStartsAndVotesOnlyWhenThatIsSafe(t *testing.T) {
	t.Parallel()
	for size, withholds := range map[int]bool{1: false, 2: false, 3: true} {
		c := startCluster(t, size, nil)
		c.write(2)
		c.converge() // its barriers are the last writes
		c.stop(c.ids...)
		changeRecord(t, c.config("n1").Dir, true, func(record []byte) { clear(record[transactionOffset:]) })
		c.start("n1")
		if _, known := c.up["n1"].LogEndAtOpen(); known || c.up["n1"].Stats().CatchingUp != withholds {
			t.Errorf("one of %d: the end is known: %t; %+v", size, known, c.up["n1"].Stats())
		}
		c.start(c.ids[1:]...)
		c.converge()
	}
}
