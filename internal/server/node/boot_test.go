package node

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/exec/host"
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/state/model"
	"github.com/reprise/reprise/raftnode"
)

func TestABootKnowsItsFolderFromACopy(t *testing.T) {
	bootOn := func(dir string) model.Boot {
		raft, err := raftnode.Open(raftnode.Config{ID: "n1", Dir: dir}, replica{Machine: fsm.New()})
		if err != nil {
			t.Fatal(err)
		}
		defer raft.Close()
		boot, err := host.NewBoot(dir)
		if err != nil {
			t.Fatal(err)
		}
		return boot
	}
	original, copied := t.TempDir(), filepath.Join(t.TempDir(), "copy")
	first := bootOn(original)
	if err := os.CopyFS(copied, os.DirFS(original)); err != nil {
		t.Fatal(err)
	}
	if again := (command.Renew{Boot: bootOn(original)}); again.Boot == first || !again.SameFolder(first) {
		t.Errorf("boots %x and %x should be two lives on one folder", first, again.Boot)
	}
	if other := (command.Renew{Boot: bootOn(copied), Unseen: 1}); other.SameFolder(first) {
		t.Errorf("boot %x on a copy passes for one on the folder of %x", other.Boot, first)
	}
}
