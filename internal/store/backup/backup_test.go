package backup

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/state/model"
	"github.com/reprise/reprise/internal/store/history"
	"github.com/reprise/reprise/raftnode"
	"github.com/reprise/reprise/workflow"
)

var then = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Fatalf("got error %v, want one that says %q", err, text)
	}
}

// busyEntry gives a cluster one workflow, with one run that is executing.
func busyEntry(t *testing.T, format uint32) []byte {
	bundle, err := workflow.Parse("job.yaml", []byte(`{name: job, tasks: [{name: a, command: "true"}]}`))
	must(t, err)
	var encoded []command.Encoded
	for _, c := range []command.Command{
		{BeginTerm: &command.BeginTerm{Leader: "n1", ClusterID: "old"}},
		{Renew: &command.Renew{Node: "n1", Boot: 1, Profile: model.Profile{Slots: 1, Lease: time.Minute, Format: format}}},
		{Apply: &command.Apply{Workflows: []command.Put{{Definition: bundle.Workflows[0]}}}},
		{Start: &command.Start{Workflow: "default/job", Revision: 1}},
	} {
		data, err := c.Encode()
		must(t, err)
		encoded = append(encoded, data)
	}
	entry, err := command.Join(format, model.TimeOf(then), encoded)
	must(t, err)
	return entry
}

func busyBackup(t *testing.T, format uint32) []byte {
	machine, file := fsm.New(), &bytes.Buffer{}
	_, err := machine.Apply(1, busyEntry(t, format))
	must(t, errors.Join(err, Write(t.Context(), file, history.New(history.Config{Machine: machine}).Capture())))
	return file.Bytes()
}

func wantBusy(t *testing.T, got Summary, interrupted int) {
	t.Helper()
	if got.Cluster != "old" || !got.AsOf.Equal(then) || got.Workflows != 1 || got.Runs != 1 || got.Interrupted != interrupted {
		t.Errorf("the summary is %+v", got)
	}
}

func fileOf(t *testing.T, data []byte) string {
	path := filepath.Join(t.TempDir(), "backup")
	must(t, os.WriteFile(path, data, 0o600))
	return path
}

func sending(data []byte, failure error) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := w.Write(data)
		return errors.Join(err, failure)
	}
}

// replica lets raftnode run a state machine.
type replica struct{ *fsm.Machine }

func (r replica) Apply(index uint64, entry []byte) (any, error) { return r.Machine.Apply(index, entry) }

// start runs a node on the founder's folder until it leads.
func start(t *testing.T, founder Founder) (*raftnode.Node, *fsm.Machine) {
	machine := fsm.New()
	node, err := raftnode.Open(founder.config(), replica{machine})
	must(t, err)
	t.Cleanup(func() { _ = node.Close() })
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	must(t, node.Sync(ctx))
	return node, machine
}

func wantFreshCluster(t *testing.T, founder Founder, format uint32) {
	t.Helper()
	_, machine := start(t, founder)
	machine.Read(func(view fsm.View) {
		if view.Format() != format || !view.SafeMode() || len(view.Nodes()) != 0 || view.Counts().Workflows != 1 {
			t.Errorf("format %d, safe mode %t, %d nodes, %+v", view.Format(), view.SafeMode(), len(view.Nodes()), view.Counts())
		}
		// An hour has passed, in which the old cluster may have issued many.
		if view.LastToken() < 3600*100_000 {
			t.Errorf("the last fencing token is %d", view.LastToken())
		}
	})
}

func eachFormat(t *testing.T, test func(*testing.T, uint32)) {
	for format := uint32(command.FirstFormat); format <= command.Format; format++ {
		t.Run(fmt.Sprint("format ", format), func(t *testing.T) { test(t, format) })
	}
}

func TestSaveReplacesAFileOnlyWithABackupThatLoads(t *testing.T) {
	sound, path := busyBackup(t, command.Format), fileOf(t, []byte("earlier"))
	must(t, os.Chmod(path, 0o644))
	for want, fetch := range map[string]func(io.Writer) error{
		"broke off":             sending(sound, errors.New("broke off")),
		"damaged or incomplete": sending(sound[:len(sound)/2], nil),
		"not a backup":          sending([]byte("<h1>Sign in</h1>"), nil),
	} {
		_, err := Save(path, fetch)
		wantError(t, err, want)
		kept, _ := os.ReadFile(path)
		if files, _ := os.ReadDir(filepath.Dir(path)); string(kept) != "earlier" || len(files) != 1 {
			t.Errorf("after %q the file holds %q, among %d files", want, kept, len(files))
		}
	}
	summary, err := Save(path, sending(sound, nil))
	must(t, err)
	wantBusy(t, summary, 0)
	saved, _ := os.ReadFile(path)
	if info, _ := os.Stat(path); !bytes.Equal(saved, sound) || info.Mode().Perm() != 0o600 {
		t.Errorf("saved %d of %d bytes with mode %s", len(saved), len(sound), info.Mode())
	}
}

func TestOnlyAPlainFileIsWrittenOrRead(t *testing.T) {
	_, err := Save(t.TempDir(), sending(busyBackup(t, command.Format), nil))
	wantError(t, err, "not a plain file")
	_, err = Check(t.TempDir())
	wantError(t, err, "not a plain file")
}

func TestEveryChangedMissingOrAddedByteIsNoticed(t *testing.T) {
	sound := busyBackup(t, command.Format)
	for i := range sound {
		changed := slices.Clone(sound)
		changed[i] ^= 1
		for how, data := range map[string][]byte{"changed": changed, "cut": sound[:i], "added": slices.Insert(slices.Clone(sound), i+1, 0)} {
			if _, err := decode(bytes.NewReader(data), int64(len(data)), nil); err == nil {
				t.Errorf("a backup with byte %d %s was loaded", i, how)
			}
		}
	}
}

func TestBackupOfANewerBuildIsRefusedAsSuch(t *testing.T) {
	newerFile := busyBackup(t, command.Format)
	newerFile[len(magic)] = format + 1
	_, err := Check(fileOf(t, newerFile))
	wantError(t, err, "use a newer build")

	var state, newerState bytes.Buffer
	_, err = fsm.New().Snapshot().WriteTo(&state)
	must(t, err)
	state.Bytes()[bytes.IndexByte(state.Bytes(), '\n')+1] = command.Format + 1
	must(t, Write(t.Context(), &newerState, &history.Capture{State: &state}))
	_, err = Check(fileOf(t, newerState.Bytes()))
	wantError(t, err, fmt.Sprintf("has format %d, and this build reads up to %d", command.Format+1, command.Format))
}

func TestRestoreStartsInSafeModeAndInTheFormatOfTheBackup(t *testing.T) {
	eachFormat(t, func(t *testing.T, format uint32) {
		founder := Founder{ID: "fresh", DataDir: t.TempDir()}
		must(t, os.Mkdir(filepath.Join(founder.DataDir, "lost+found"), 0o700))
		summary, err := Restore(fileOf(t, busyBackup(t, format)), founder, then.Add(time.Hour))
		must(t, err)
		wantBusy(t, summary, 1)
		wantFreshCluster(t, founder, format)
	})
}

func TestRefusedRestoreTouchesNothing(t *testing.T) {
	sound := busyBackup(t, command.Format)
	founder := Founder{ID: "fresh", DataDir: filepath.Join(t.TempDir(), "data")}
	_, err := Restore(fileOf(t, sound[:len(sound)-1]), founder, then)
	wantError(t, err, "incomplete")
	_, err = Restore(fileOf(t, sound), founder, then.AddDate(5000, 0, 0))
	wantError(t, err, "set the clock")
	if _, err := os.Stat(founder.DataDir); !os.IsNotExist(err) {
		t.Errorf("the folder was made: %v", err)
	}
	founder.DataDir = filepath.Dir(fileOf(t, nil))
	_, err = Restore(fileOf(t, sound), founder, then)
	wantError(t, err, "is not empty")
}

func TestRebuildKeepsWhatOnlyTheSurvivorsLogHolds(t *testing.T) {
	eachFormat(t, func(t *testing.T, format uint32) {
		survivor := Founder{ID: "n1", DataDir: t.TempDir()}
		_, err := Rebuild(survivor, then)
		wantError(t, err, "not a data folder")
		node, _ := start(t, survivor)
		index, _, err := node.Apply(t.Context(), busyEntry(t, format))
		must(t, errors.Join(err, node.RequireFormat(format)))
		_, err = Rebuild(survivor, then)
		wantError(t, err, "in use")
		must(t, node.Close())

		if end, err := survivor.LogEnd(); err != nil || end.Index < index || end.Term != node.Stats().Term {
			t.Errorf("the log ends at %+v, want entry %d of term %d: %v", end, index, node.Stats().Term, err)
		}
		summary, err := Rebuild(survivor, then.Add(time.Hour))
		must(t, err)
		wantBusy(t, summary, 1)
		wantFreshCluster(t, survivor, format)
	})
}
