package node

import (
	"bytes"
	"encoding/gob"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"syscall"
	"testing"
	"time"

	"github.com/reprise/reprise/internal/exec/reconciler"
	"github.com/reprise/reprise/internal/exec/runner"
	"github.com/reprise/reprise/internal/exec/secrets"
	"github.com/reprise/reprise/internal/exec/supervisor"
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/state/model"
	"github.com/reprise/reprise/workflow"
)

var writeHandover = flag.Bool("write-handover", false, "replace the stored handover of the present HandoverFormat; never that of a release")

func handoverFixture(name string) string {
	return filepath.Join("testdata", fmt.Sprint("handover-", HandoverFormat), name)
}

// storedHandover sets every field, since gob and JSON pass over one that was renamed.
func storedHandover() (Predecessor, note) {
	work := runner.Suspended{
		Token: 7, Workflow: "sales/load", RunID: "3", Task: "copy", OnIsolation: "continue", RecoverableExits: &workflow.ExitCodes{Any: true, Codes: []int{75}},
		Keep: []string{"*.csv"}, MayList: true, Checkpoint: "41", Timeout: time.Hour, TimesOutAt: 9, StoppedBy: 2,
		Secrets: map[string]string{"DB": "word"}, Mask: secrets.Withheld{Text: []byte("wo"), Hidden: []bool{true, false}, InMark: true}, Recent: []byte("rows"),
	}
	p := &work.Program
	p.Process, p.Path, p.Dir, p.Linger, p.User = 5, "/bin/sh", "/work", time.Second, &syscall.Credential{Uid: 1, Gid: 2, Groups: []uint32{3}}
	p.LoneFile, p.Folder, p.Tether, p.Checkpoints, p.Fault = "/scratch/7.out", "/scratch/7", "/scratch/7.pipe", true, "too long"
	result := command.Finish{
		Task: model.TaskRef{Run: 4, Task: 1}, Token: 8, Result: 1, ExitCode: 3, Message: "exit status 3", Tail: "no",
		Outputs: map[string]string{"rows": "5"}, Checkpoint: "42", Printed: 2, Files: []model.File{{Name: "a.csv"}},
	}
	predecessor := Predecessor{
		HandoverFormat: HandoverFormat, DataFormat: 2, ID: "n1", DataDir: "/data", TaskUser: "tasks", ScratchDir: "/scratch", Lease: 30 * time.Second,
		HTTPAddr: "127.0.0.1:7420", RaftAddr: "127.0.0.1:7421", Supervisor: &supervisor.Link{PID: 100, Requests: 5, Events: 6},
	}
	commands := []reconciler.SuspendedCommand{{Ref: model.TaskRef{Run: 3, Task: 2}, Work: work}}
	return predecessor, note{Boot: 11, Attempts: reconciler.Handover{Commands: commands, Results: []command.Finish{result}}}
}

func TestTheHandoverOfAnEarlierBuildIsRead(t *testing.T) {
	wantPredecessor, wantNote := storedHandover()
	if *writeHandover {
		var encoded bytes.Buffer
		text, err := json.Marshal(wantPredecessor)
		err = errors.Join(err, gob.NewEncoder(&encoded).Encode(wantNote), os.MkdirAll(handoverFixture(""), 0o750))
		err = errors.Join(err, os.WriteFile(handoverFixture("predecessor.json"), text, 0o600), os.WriteFile(handoverFixture("note.gob"), encoded.Bytes(), 0o600))
		if err != nil {
			t.Fatal(err)
		}
	}
	var predecessor Predecessor
	var left note
	text, noText := os.ReadFile(handoverFixture("predecessor.json"))
	encoded, noNote := os.ReadFile(handoverFixture("note.gob"))
	if err := errors.Join(noText, noNote, json.Unmarshal(text, &predecessor), gob.NewDecoder(bytes.NewReader(encoded)).Decode(&left)); err != nil {
		t.Fatal(err)
	}
	if !reflect.DeepEqual(predecessor, wantPredecessor) || !reflect.DeepEqual(left, wantNote) {
		t.Errorf("got %+v and %+v,\nwant %+v and %+v", predecessor, left, wantPredecessor, wantNote)
	}
}

func FuzzAHandoverIsFollowedOnlyUnchangedAndCanBePassedOn(f *testing.F) {
	text, noText := os.ReadFile(handoverFixture("predecessor.json"))
	encoded, noNote := os.ReadFile(handoverFixture("note.gob"))
	if err := errors.Join(noText, noNote); err != nil {
		f.Fatal(err)
	}
	f.Add(bytes.Replace(text, []byte(`"tasks"`), []byte(`""`), 1), encoded)
	c := Defaults()
	c.ID, c.DataDir, c.Isolation.ScratchDir = "n1", "/data", "/scratch"
	f.Fuzz(func(t *testing.T, text, encoded []byte) {
		var p Predecessor
		if json.Unmarshal(text, &p) == nil && c.canFollow(&p) == nil &&
			(p.HandoverFormat != HandoverFormat || p.DataFormat > command.Format || p.ID != c.ID || p.DataDir != c.DataDir || p.Lease != c.Lease) {
			t.Errorf("it would follow %+v", p)
		}
		var left, again note
		if gob.NewDecoder(bytes.NewReader(encoded)).Decode(&left) != nil {
			return
		}
		var next bytes.Buffer
		err := errors.Join(gob.NewEncoder(&next).Encode(left), gob.NewDecoder(&next).Decode(&again))
		if err != nil || again.Boot != left.Boot || len(again.Attempts.Work()) != len(left.Attempts.Commands) || len(again.Attempts.Results) != len(left.Attempts.Results) {
			t.Errorf("%+v was passed on as %+v: %v", left, again, err)
		}
	})
}
