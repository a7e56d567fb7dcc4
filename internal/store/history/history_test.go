package history

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/state/codec"
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/state/model"
	"github.com/reprise/reprise/internal/verify/sim"
)

const plain = `{name: w, tasks: [{name: a, command: ok}]}`

func TestTheIndexesFindWhatAScanFinds(t *testing.T) {
	t.Parallel()
	g, random := newGroup(t, "n1"), rand.New(rand.NewPCG(1, 0))
	g.Apply(`[{name: a, tags: [x, y], params: {region: eu}, tasks: [{name: a, command: "ok then fail then ok"}]},
		{name: b, folder: sales, tags: [y], schedule: {every: 5h, timezone: Asia/Tokyo}, tasks: [{name: a, command: "fail then ok"}]}]`)
	for range 60 {
		_, err := g.TryStart("a", map[string]string{"region": []string{"eu", "us"}[random.IntN(2)]})
		must(t, err)
		g.StepClock("1h")
		g.Archive()
	}
	g.Do(sim.Restart(g.Start("a"), "--cold"))
	g.Archive()
	n := g.follower("n1")
	all, _, err := n.Find(t.Context(), Filter{}, 0, 1000, Whole)
	must(t, err)
	var last model.RunID
	g.Read(func(view fsm.View) { last = view.LastRun() })
	g.Is(len(all), last.String())

	matched := 0
	for range 300 {
		var f Filter
		for range 1 + random.IntN(3) {
			r := all[random.IntN(len(all))]
			[]func(){
				func() { f.Workflow = r.Workflow },
				func() { f.States = append(f.States, r.State, model.RunAborted) },
				func() { f.Folders = append(f.Folders, strings.Split(r.Path, "/")[0]) },
				func() { f.Triggers = append(f.Triggers, r.Trigger) },
				func() { f.Tags = r.Definition().Tags },
				func() { f.Params = map[string]string{"region": r.Param("region")} },
				func() { f.Date = r.Date().String() },
				func() { f.Since = r.CreatedAt },
				func() { f.Until = r.CreatedAt },
				func() { f.NotRestarted = true },
			}[random.IntN(10)]()
		}
		var want []model.RunID
		for _, r := range all {
			if f.Matches(r) {
				want = append(want, r.ID)
			}
		}
		if got, err := n.find(f); err != nil || !slices.Equal(got, want) {
			t.Fatalf("%+v finds %v, %v; want %v", f, got, err, want)
		}
		matched += min(len(want), 1)
	}
	if matched < 150 || matched == 300 {
		t.Errorf("%d of the filters matched a run, which shows little", matched)
	}
}

func TestACrashBetweenLogAndArchiveLosesAndDoublesNothing(t *testing.T) {
	t.Parallel()
	g, dir := newGroup(t, "n1"), t.TempDir()
	g.Apply(plain)
	g.runMany("w", 20)
	n := g.start("n1", dir, 0).catchUp()
	early := n.snapshot()
	g.runMany("w", 20)
	n.catchUp().holds(40)

	// The writer is dead, so no snapshot may replace the entries that it has not written.
	n.stop()
	g.runMany("w", 20)
	if _, err := n.catchUp().Snapshot(t.Context()).WriteTo(io.Discard); err == nil {
		t.Error("a snapshot was written ahead of the archive")
	}
	n = g.start("n1", dir, 0).restore(early).catchUp()
	n.holds(60)
	g.Is(n.Status().Notice, "")
}

func TestANodeThatMissedBatchesReadsFromAPeerAndCopiesThem(t *testing.T) {
	t.Parallel()
	g := newGroup(t, "n1", "n2", "n3")
	g.Apply(plain)
	g.runMany("w", 20)
	n1, behind := g.follower("n1"), g.follower("n2")
	g.Do(sim.Restart(1, ""))
	g.runMany("w", 20)
	state := n1.catchUp().snapshot()
	n1.stop()

	wiped, worker := g.start("n3", t.TempDir(), 0).restore(state), g.start("n4", t.TempDir(), 0).restore(state)
	behind.restore(state)
	g.runMany("w", 10)
	for _, n := range []*node{behind, wiped, worker} {
		if _, err := n.catchUp().Kept(t.Context(), []model.RunID{1}); !errors.Is(err, ErrUnavailable) {
			t.Errorf("with no whole archive in reach, a read gives %v", err)
		}
	}
	g.Says(wiped.Status().Notice, "being copied")

	g.start("n1", n1.config.Dir, 0).restore(state).catchUp()
	for _, n := range []*node{behind, wiped} {
		n.holds(51)
		r, err := n.Archived(t.Context(), 1)
		must(t, err)
		g.Is([]any{r.RestartedAs, n.Status().Notice}, "[21 ]")
	}
	kept, err := worker.Kept(t.Context(), []model.RunID{1, 51})
	must(t, err)
	files, _ := os.ReadDir(worker.config.Dir)
	g.Is([]any{kept, len(files)}, "[map[1:true 51:true] 0]")
}

func TestANodeMakesNoArchiveBeforeItKnowsWhetherItVotes(t *testing.T) {
	t.Parallel()
	g := newGroup(t, "n1")
	g.Apply(plain)
	g.runMany("w", 20)
	state := g.follower("n1").snapshot()

	h := New(Config{Node: "n2", Dir: t.TempDir(), Machine: fsm.New(), Peers: &group{}})
	must(t, (&node{History: h, group: g}).restore(state).Write())
	files, _ := os.ReadDir(h.config.Dir)
	g.Is(len(files), "0")
}

func TestANewVoterCountsAsACopyOnlyWhenItsArchiveIsWhole(t *testing.T) {
	t.Parallel()
	g := newGroup(t, "n1", "n2")
	g.Apply(plain)
	old := g.follower("n1")
	g.Is(old.CanSpare(t.Context(), "n1"), "true")
	g.runMany("w", 20)
	state := old.catchUp().snapshot()

	var copies atomic.Bool
	g.refuse = func(q *question) bool { return q.Step != nil && !copies.Load() }
	heir := g.start("n2", t.TempDir(), 0).restore(state)
	canSpare := func(node string) bool { return heir.CanSpare(t.Context(), node) }
	g.Is([]any{canSpare("n1"), canSpare("n2")}, "[false true]")
	copies.Store(true)
	heir.holds(20)
	g.Is(canSpare("n1"), "true")
}

func TestAWorkersArchiveIsIncompleteFromTheMomentOfItsPromotion(t *testing.T) {
	t.Parallel()
	g := newGroup(t, "n1")
	g.Apply(plain)
	g.runMany("w", 20)
	peers := &group{voters: []string{"n1"}}
	h := New(Config{Node: "n2", Dir: t.TempDir(), Machine: fsm.New(), Peers: peers})
	must(t, (&node{History: h, group: g}).catchUp().Write())
	g.Is(h.Status().Incomplete, "false")
	peers.voters = []string{"n1", "n2"}
	g.Is(h.Status().Incomplete, "true")
}

func TestACopyThatIsCutOffGoesOnWhereItWas(t *testing.T) {
	t.Parallel()
	g := newGroup(t, "n1", "n2")
	g.Apply(`{name: w, history: {runs: 2000}, tasks: [{name: a, command: ok}]}`)
	g.runMany("w", runsPerStep+1)
	var asked []model.RunID
	g.refuse = func(q *question) bool {
		if q.Step != nil {
			asked = append(asked, q.Step.After)
		}
		return q.Step != nil && len(asked) == 2
	}
	g.start("n2", t.TempDir(), 0).restore(g.follower("n1").snapshot()).holds(runsPerStep + 1)
	g.Is(asked, "[0 1000 1000]")
}

// spoils holds ways to damage an archive file of 300 runs.
var spoils = map[string]func(file []byte) []byte{
	"one byte of a run": func(file []byte) []byte {
		id := []byte{0x01, 0x18, 150, 0x02, 0x01, 0x03, 0x01} // the id, workflow and revision of run 150
		return bytes.ReplaceAll(file, id, append(id[:6:6], 0x02))
	},
	"an index entry": func(file []byte) []byte {
		set := uint64(termOf(byState, model.RunSucceeded))
		return bytes.ReplaceAll(file, key(set, 2, math.MaxUint64), key(set, 2, math.MaxUint64-1))
	},
	"all but the first pages": func(file []byte) []byte {
		return append(file[:2*os.Getpagesize()], bytes.Repeat([]byte{0xa5}, len(file))...)
	},
	"the first pages": func(file []byte) []byte { return append(make([]byte, 2*os.Getpagesize()), file...) },
	"cut short":       func(file []byte) []byte { return file[:4*os.Getpagesize()] },
	"emptied":         func([]byte) []byte { return nil },
}

// spoilt restarts a node on a damaged archive.
func (n *node) spoilt(spoil func([]byte) []byte) *node {
	t, state := n.group.t, n.snapshot()
	n.stop()
	file, err := os.ReadFile(n.path())
	must(t, err)
	changed := spoil(slices.Clone(file))
	if bytes.Equal(changed, file) {
		t.Fatal("nothing was damaged")
	}
	must(t, os.WriteFile(n.path(), changed, 0o600))
	return n.group.start(n.config.Node, n.config.Dir, 0).restore(state)
}

func TestADamagedArchiveIsNoticedAndCopiedAgain(t *testing.T) {
	t.Parallel()
	for name, spoil := range spoils {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			g := newGroup(t, "n1", "n2")
			g.Apply(plain)
			g.runMany("w", 300)
			g.follower("n1").holds(300)
			n := g.follower("n2").spoilt(spoil)
			n.until(func() bool { // with no read that could find the damage
				s := n.current()
				if s == nil {
					return false
				}
				p, err := s.progress()
				return err == nil && p.Missing.After > 0 && !p.Missing.any()
			}, "the archive is not copied")
			n.holds(300)
			found, err := n.find(Filter{States: []model.RunState{model.RunSucceeded}})
			g.Is([]any{len(found), err, n.Status().Notice}, "[300 <nil> ]")
		})
	}
}

func TestALargeRunIsStoredSentAndBackedUpInParts(t *testing.T) {
	t.Parallel()
	g := newGroup(t, "n1", "n2")
	tasks := ""
	for i := range 60 {
		tasks += fmt.Sprintf("{name: t%d, wait: {event: e%d}},", i, i%20)
	}
	id := g.Run(`{name: w, history: {age: 1h}, tasks: [` + tasks + `]}`)
	for i := range 20 {
		data := map[string]string{"rows": strings.Repeat(string(rune('a'+i)), 60_000)}
		g.Do(command.Command{Raise: &command.Raise{Event: fmt.Sprint("e", i), Run: id, Data: data}})
	}
	want, err := codec.Marshal(g.Get(id))
	must(t, err)
	wantWhole := func(n *node) {
		t.Helper()
		n.holds(1)
		r, err := n.Archived(t.Context(), id)
		must(t, err)
		if got, _ := codec.Marshal(r); !bytes.Equal(got, want) {
			t.Fatalf("%s gives a run of %d bytes for one of %d", n.config.Node, len(got), len(want))
		}
	}
	parts := func(n *node) (count int) {
		must(t, n.current().view(func(t *tx) error {
			count = t.parts.Stats().KeyN
			return nil
		}))
		return count
	}
	g.Archive()
	n1 := g.follower("n1")
	wantWhole(n1)
	state := n1.snapshot()
	n2 := g.start("n2", t.TempDir(), 0).restore(state)
	wantWhole(n2)
	outline, err := g.follower("worker").Read(t.Context(), id, Outline)
	must(t, err)
	g.Is([]any{parts(n2), len(outline.Tasks), outline.Tasks[59].State, outline.Bulk() < 10_000}, "[5 60 succeeded true]")

	var backup bytes.Buffer
	dir := t.TempDir()
	must(t, n1.Capture().WriteArchive(t.Context(), &backup))
	must(t, Restore(&backup, n1.config.Machine, dir))
	n1.stop()
	n2.stop()
	n1 = g.start("n1", dir, 0).restore(state)
	wantWhole(n1)
	g.StepClock("61m")
	g.Wait("1m")
	n1.catchUp().holds(0)
	g.Is(parts(n1), "0")
}

func TestALoneNodeKeepsWhatItCanReadOfADamagedArchive(t *testing.T) {
	t.Parallel()
	g := newGroup(t, "n1")
	g.Apply(plain)
	g.runMany("w", 300)
	n := g.follower("n1").spoilt(spoils["one byte of a run"])
	n.holds(299)
	g.Says(n.Status().Notice, "some may be lost")
	g.runMany("w", 1)
	n.catchUp().holds(300)
}

func TestAnArchiveThatCannotBeWrittenLosesNothing(t *testing.T) {
	t.Parallel()
	g, dir := newGroup(t, "n1"), filepath.Join(t.TempDir(), "later")
	g.Apply(plain)
	g.runMany("w", 20)
	n := g.start("n1", dir, 0).catchUp()
	n.until(func() bool { return strings.Contains(n.Status().Notice, "cannot be written") }, "the failure is not told")
	must(t, os.Mkdir(dir, 0o700))
	n.holds(20)
}

func TestHistoryKeepsItsCountAndAge(t *testing.T) {
	t.Parallel()
	g := newGroup(t, "n1")
	keep := func(runs int) {
		g.Apply(fmt.Sprintf(`{name: w, history: {runs: %d, age: 1h}, tasks: [{name: a, command: ok}]}`, runs))
	}
	keep(15)
	g.runMany("w", 30)
	g.Start("w") // this one is still in the state
	n := g.follower("n1")
	n.holds(14)
	keep(3)
	n.catchUp().holds(2)
	kept, err := n.Kept(t.Context(), []model.RunID{28, 29, 31, 32})
	g.Is([]any{kept, err}, "[map[28:false 29:true 31:true 32:true] <nil>]")
	g.StepClock("61m")
	g.Wait("1m")
	n.catchUp().holds(0)
	must(t, n.current().view(func(t *tx) error {
		g.Is([]int{t.revisions.Stats().KeyN, t.index.Stats().KeyN, t.expiries.Stats().KeyN, t.workflows.Stats().KeyN}, "[0 0 0 0]")
		return nil
	}))
}

func TestAChildStaysForAsLongAsARestartCouldContinueIt(t *testing.T) {
	t.Parallel()
	g := newGroup(t, "n1")
	g.Apply(`[{name: w, history: {age: 1h}, tasks: [{name: call, workflow: child}]},
		{name: child, history: {runs: 1}, tasks: [{name: a, command: "fail then ok"}]}]`)
	g.runMany("w", 1)
	for range 3 {
		g.runMany("child", 1)
	}
	n := g.follower("n1")
	n.holds(3)
	ids, _ := n.find(Filter{})
	g.Is(ids, "[5 2 1]")
	g.StepClock("61m")
	g.Wait("1m")
	n.catchUp().holds(1)
}

func TestAFullArchiveTakesFromTheLargestHistoryAndSaysSo(t *testing.T) {
	t.Parallel()
	const size = 256 << 10
	g := newGroup(t, "n1")
	g.Apply(`[{name: nightly, tasks: [{name: a, command: ok}]}, {name: w, tasks: [{name: a, command: ok}]}]`)
	g.runMany("nightly", 10)
	g.runMany("w", 900)
	n := g.start("n1", t.TempDir(), size).catchUp()
	must(t, n.await(t.Context(), n.lastBatch()))
	n.until(func() bool { return n.Status().Dropped > 0 && n.Status().Bytes <= size }, "it stays over its size")
	nightly, _ := n.find(Filter{Workflow: 1})
	busy, _ := n.find(Filter{Workflow: 2})
	g.Is([]any{len(nightly), busy[0], len(busy) > 100, len(busy) + int(n.Status().Dropped)}, "[10 910 true 900]")
	g.Says(n.Status().Notice, "raise --history-size")
}

func TestABackupHoldsTheArchiveAsItWasAtTheCapture(t *testing.T) {
	t.Parallel()
	g := newGroup(t, "n1")
	g.Apply(plain)
	g.runMany("w", 20)
	n, worker := g.follower("n1"), g.follower("n4")
	capture, state := worker.Capture(), n.snapshot()
	g.Do(sim.Restart(1, ""))
	g.runMany("w", 5)
	n.catchUp().holds(26)
	var archive bytes.Buffer
	must(t, capture.WriteArchive(t.Context(), &archive))
	n.stop()

	machine, dir := fsm.New(), t.TempDir()
	must(t, machine.Restore(bytes.NewReader(state.state)))
	runs, err := Check(bytes.NewReader(archive.Bytes()), machine)
	g.Is([]any{runs, err}, "[20 <nil>]")
	must(t, Restore(&archive, machine, dir))
	restored := g.start("n1", dir, 0).restore(state)
	restored.holds(20)
	g.Is(restored.Status().Notice, "")
}

func TestTheCheckOfABackupRefusesARunThatHasNotEnded(t *testing.T) {
	t.Parallel()
	g := newGroup(t, "n1")
	run := *g.Get(g.Run(plain))
	for _, c := range []struct {
		ofRun, ofSummary model.RunState
		sound            bool
	}{
		{model.RunSucceeded, model.RunSucceeded, true},
		{model.RunSucceeded, model.RunFailed, false},
		{model.RunQueued, model.RunQueued, false},
		{model.RunStates, model.RunStates, false},
	} {
		run.State = c.ofRun
		stored, err := recordOf(&run, 1)
		must(t, err)
		stored.Summary.State = c.ofSummary
		stored.Revision, err = pack(run.Revision)
		var archive bytes.Buffer
		encoder := codec.NewEncoder(&archive)
		must(t, errors.Join(err, encoder.Encode([]record{*stored}), encoder.Encode([]record{})))
		if _, err := Check(&archive, fsm.New()); (err == nil) != c.sound {
			t.Errorf("%+v gives %v", c, err)
		}
	}
}

func TestTimesAreReadAsPeopleTypeThem(t *testing.T) {
	now := time.Date(2027, 3, 10, 12, 0, 0, 0, time.FixedZone("", 3600))
	for _, c := range [][4]string{
		{"2h", "", "", "2027-03-10T09:00:00Z 1970-01-01T00:00:00Z "},
		{"2027-03-01", "2027-03-01", " 2027-03-01 ", "2027-02-28T23:00:00Z 2027-03-01T22:59:59.999Z 2027-03-01"},
		{"1d", "2d", "", "is before since"},
		{"03/04/2027", "", "", "since: "},
		{"", "", "2027-03-01 10:00", "has a time of day"},
	} {
		var f Filter
		err := f.SetTimes(c[0], c[1], c[2], now)
		if got := fmt.Sprintf("%s %s %s %v", f.Since, f.Until, f.Date, err); !strings.Contains(got, c[3]) {
			t.Errorf("%q gives %s", c, got)
		}
	}
}

func TestALargeRunIsUnpackedOnceUntilItChanges(t *testing.T) {
	t.Parallel()
	g := newGroup(t, "n1")
	id := g.Run(fmt.Sprintf(`{name: w, tasks: [{name: a, for_each: {items: 1..%d}, command: ok}]}`, worthRemembering))
	g.Archive()
	n := g.follower("n1")
	read := func() *model.Run {
		r, err := n.catchUp().Archived(t.Context(), id)
		must(t, err)
		return r
	}
	first := read()
	g.Is(read() == first, "true")
	g.Do(sim.Restart(id, "--cold"))
	g.Archive()
	g.Is([]any{read().RestartedAs, first.RestartedAs}, "[2 0]")
}
