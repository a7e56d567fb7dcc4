package fsm_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/verify/sim"
	"github.com/reprise/reprise/workflow"
)

const oneWork = "tasks: [{name: t, command: ok}]"

func TestAFoldersChangeReachesLaterRunsAndNotEarlierOnes(t *testing.T) {
	s := sim.New(t)
	s.Apply("[{kind: folder, name: default, env: {STAGE: one}}, {name: w, schedule: {overlap: allow}, tasks: [{name: a, command: 9s ok}]}]")
	live, aborted := s.Start("w"), s.Start("w")
	s.Do(sim.Abort(aborted))
	s.Wait("1s")
	report := s.Apply("{kind: folder, name: default, env: {STAGE: two}, defaults: {retries: 2}}")
	s.Is(report.Changes, "[{folder default updated 0} {workflow default/w updated 2}]")
	later := s.Start("w")
	s.Is([]any{s.Get(live).Definition().Env, s.Get(live).Spec(0).Retries}, "[map[STAGE:one] 0]")
	s.Is([]any{s.Get(later).Definition().Env, s.Get(later).Spec(0).Retries}, "[map[STAGE:two] 2]")
	s.Do(sim.Recover(aborted))

	s.Is(len(s.Apply("{kind: folder, name: default, description: x, env: {STAGE: two}, defaults: {retries: 2}}").Changes), "1")
	s.Apply("{kind: folder, name: default}")
	s.Is(s.Workflow("w").Definition().Env, "map[]")
	s.Read(func(v fsm.View) { s.Is(len(v.FolderDocuments()), "0") })
}

func TestNoWorkflowIsLeftWithAnotherVersionOfItsFolder(t *testing.T) {
	folder := &workflow.Folder{Name: "default", Owner: "new"}
	putFolder := func(replaces uint64, unaffected map[string]uint32) *command.Apply {
		return &command.Apply{Folders: []command.PutFolder{{Definition: folder, Replaces: replaces, Unaffected: unaffected}}}
	}
	for name, c := range map[string]struct {
		apply *command.Apply
		want  command.Code
	}{
		"a workflow made with no folder": {unchecked(t, "{name: b, "+oneWork+"}", 0), command.Stale},
		"a workflow left out":            {putFolder(1, nil), command.Stale},
		"a workflow edited meanwhile":    {putFolder(1, map[string]uint32{"default/a": 2}), command.Stale},
		"a folder edited meanwhile":      {putFolder(0, map[string]uint32{"default/a": 1}), command.Stale},
		"all as planned":                 {putFolder(1, map[string]uint32{"default/a": 1}), command.OK},
	} {
		s := sim.New(t)
		s.Apply("[{kind: folder, name: default, owner: old}, {name: a, " + oneWork + "}]")
		if outcome, _ := s.Try(command.Command{Apply: c.apply}); outcome.Code != c.want {
			t.Errorf("%s: outcome %+v, want %d", name, outcome, c.want)
		}
	}
}

func TestTheStateKeepsAPruneInsideItsFolder(t *testing.T) {
	for _, c := range []struct {
		folder, paths, file string
		want                command.Code
	}{
		{"f", "f/b f/c", "", command.OK},
		{"f", "f/b", "{folder: f, name: c, " + oneWork + "}", command.OK},
		{"f", "f/c f2/a", "", command.Invalid},
		{"", "f/c", "", command.Invalid},
		{"f", "f/a f/b f/c", "", command.Invalid},
		{"f", "f/c", "{folder: f, name: c, " + oneWork + "}", command.Invalid},
		{"f", "f/b", "", command.Conflict},
		{"f", "f/c", "{folder: f, name: a, trigger: c, " + oneWork + "}", command.Stale},
		{"f", "f/gone", "", command.Stale},
	} {
		s := sim.New(t)
		s.Apply(fmt.Sprintf(`[{folder: f, name: a, %s}, {folder: f, name: b, %[1]s}, {folder: f, name: c, trigger: b, %[1]s}, {folder: f2, name: a, %[1]s}]`, oneWork))
		apply := &command.Apply{}
		if c.file != "" {
			apply = unchecked(t, c.file, 1)
		}
		apply.Prune = &command.Prune{Folder: c.folder, Paths: strings.Fields(c.paths)}
		outcome, _ := s.Try(command.Command{Apply: apply})
		left := 4
		if c.want == command.OK {
			left -= len(apply.Prune.Paths)
		}
		s.Read(func(v fsm.View) {
			if outcome.Code != c.want || v.Counts().Workflows != left {
				t.Errorf("%+v: outcome %+v, and %d workflows are left", c, outcome, v.Counts().Workflows)
			}
		})
	}
}

func TestEarlierRevisionsAreBoundedBySizeAndSurviveASnapshot(t *testing.T) {
	const size = 3 << 20
	m, large := fsm.New(), strings.Repeat("x", size)
	edit := func(name string, times uint32) {
		for replaces := range times {
			apply := unchecked(t, "{name: "+name+", "+oneWork+"}", replaces)
			apply.Workflows[0].Definition.Description = large
			must(t, applyAs(t, m, command.Format, command.Command{Apply: apply, By: "someone"}).Err())
		}
	}
	kept := func(name string) (n int) {
		m.Read(func(v fsm.View) { n = len(v.PastRevisions(v.Workflow("default/" + name))) })
		return n
	}
	const forOne, forAll = limits.WorkflowRevisionBytes / size, limits.RevisionBytes / size
	edit("a", forOne+2)
	must(t, m.Restore(bytes.NewReader(snapshotOf(t, m))))
	if kept("a") != forOne {
		t.Errorf("one workflow keeps %d", kept("a"))
	}
	for _, name := range []string{"b", "c", "d", "e"} {
		edit(name, forOne+1)
	}
	if kept("a") != forAll-4*forOne || kept("e") != forOne {
		t.Errorf("the oldest workflow keeps %d, and the newest %d", kept("a"), kept("e"))
	}
	must(t, applyAs(t, m, command.Format, command.Command{Delete: &command.Delete{Workflow: "default/e"}}).Err())
	edit("f", forOne+1)
	if kept("a") == 0 {
		t.Error("the revisions of a workflow that is gone still take room")
	}
}
