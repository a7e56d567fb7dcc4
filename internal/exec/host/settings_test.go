package host

import (
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestOthersCanPassThroughTheFoldersAboveANewDataFolder(t *testing.T) {
	parent := filepath.Join(t.TempDir(), "srv", "reprise")
	settings := Defaults("n1", parent+"/data/")
	if err := settings.CreateParents(); err != nil {
		t.Fatal(err)
	}
	if info, err := os.Stat(parent); err != nil || info.Mode().Perm()&0o007 != 0o001 {
		t.Errorf("the parent is %v, %v", info, err)
	}
	if _, err := os.Stat(settings.DataDir); err == nil {
		t.Error("the data folder was made with its parents' mode")
	}
}

func TestAKeyThatTasksCouldReadIsWarnedOf(t *testing.T) {
	key := filepath.Join(t.TempDir(), "agent.token")
	for mode, warns := range map[os.FileMode]bool{0o644: true, 0o600: false} {
		if err := errors.Join(os.WriteFile(key, nil, mode), os.Chmod(key, mode)); err != nil {
			t.Fatal(err)
		}
		var log strings.Builder
		(&Settings{TaskUser: "etl"}).WarnOfOpenKeys(slog.New(slog.NewTextHandler(&log, nil)), "", key)
		if strings.Contains(log.String(), key) != warns {
			t.Errorf("with mode %o the log has %q", mode, log.String())
		}
	}
}
