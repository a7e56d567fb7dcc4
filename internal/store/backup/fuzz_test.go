package backup

import (
	"crypto/sha256"
	"io"
	"os"
	"testing"

	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/store/history"
)

// Each input gets its right checksum, or none would come past that.
func FuzzABackupThatPassesTheCheckCanBeRestored(f *testing.F) {
	for _, format := range []string{"format-1", "format-2"} {
		backup, err := os.ReadFile("../../../test/testdata/" + format + "/backup")
		if err != nil {
			f.Fatal(err)
		}
		f.Add(backup[:len(backup)-sha256.Size])
	}
	f.Fuzz(func(t *testing.T, content []byte) {
		sum := sha256.Sum256(content)
		path := fileOf(t, append(content[:len(content):len(content)], sum[:]...))
		if _, err := Check(path); err != nil {
			return
		}
		machine, err := load(path, func(archive io.Reader, state *fsm.Machine) error { return history.Restore(archive, state, t.TempDir()) })
		must(t, err)
		_, snapshot, err := reseed(machine, then)
		must(t, err)
		must(t, fsm.New().Restore(snapshot))
	})
}
