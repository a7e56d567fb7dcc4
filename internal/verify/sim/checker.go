package sim

import (
	"crypto/sha256"
	"math"
	"os"
	"slices"

	"github.com/reprise/reprise/catchup"
	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/exec/reconciler"
	"github.com/reprise/reprise/internal/lang/taskkind"
	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/state/model"
	"github.com/reprise/reprise/workflow"
)

// checker keeps its own books, and holds the cluster to the invariants.
type checker struct {
	fail      func(format string, args ...any)
	lastEvent uint64
	lastRun   model.RunID
	accounts  map[string]*account
	succeeded map[model.TaskRef]bool
	tokens    map[uint64]bool
	dates     dateBooks
	// restarted holds the runs that were seen to be so, and ended those that the state held after the last entry.
	restarted map[model.RunID]bool
	ended     []*model.Run

	deadlines    map[string]*deadlineBook
	lastDelivery uint64
	// lists holds the items that each for_each task was first seen with.
	lists map[model.TaskRef]string
}

// account is one schedule as the previous entry left it.
type account struct {
	runFor map[model.Time]model.RunID
	// runs counts the scheduled runs seen, and settled adds the occurrences recorded or owed.
	runs, settled int64

	rules          *workflow.Schedule
	workdays       *workflow.Calendar
	revision       uint32
	anchor, cursor model.Time
	made           int64
	remaining      int64
	active         int
	rewoundFrom    model.Time
}

func newChecker(fail func(string, ...any)) *checker {
	return &checker{
		fail: fail, accounts: map[string]*account{}, succeeded: map[model.TaskRef]bool{}, tokens: map[uint64]bool{},
		restarted: map[model.RunID]bool{}, deadlines: map[string]*deadlineBook{}, lists: map[model.TaskRef]string{}, dates: newDateBooks(),
	}
}

func (k *checker) beforeAttempt(nodes []*node, a reconciler.Assignment) {
	// A wait does no work, so an operator may end it before its node has heard of it. A further attempt at one is for checkTask to catch.
	if k.succeeded[a.Task] && !taskkind.Of(a.Attempt.Task.Kind()).Waits {
		k.fail("success rerun: task %s of run %s begins again", a.Attempt.Task.Name, a.RunID)
	}
	if k.tokens[a.Token] {
		k.fail("attempt begun twice: token %d", a.Token)
	}
	k.tokens[a.Token] = true
	for _, n := range nodes {
		for _, p := range n.running {
			// A process whose lease has just ended is killed in this same instant.
			if p.finish.Task == a.Task && n.leasedTill > n.cluster.uptime {
				k.fail("two live attempts: task %s of run %s is still running on %s", a.Attempt.Task.Name, a.RunID, n.id)
			}
			if p.lock != "" && p.lock == lockOf(a) && n.leasedTill > n.cluster.uptime {
				k.fail("two holders: task %s of run %s takes lock %s from run %s", a.Attempt.Task.Name, a.RunID, p.lock, p.finish.Task.Run)
			}
		}
	}
}

// lockOf works out an attempt's lock from what its node was given, and not from the state's own record.
func lockOf(a reconciler.Assignment) string {
	if a.Attempt.Task.Lock == "" {
		return ""
	}
	folder, _ := workflow.SplitPath(a.Workflow)
	return folder + "/" + os.Expand(a.Attempt.Task.Lock, func(name string) string {
		value, _ := a.Values.Lookup(name)
		return value
	})
}

// beforeRevoking requires that an attempt keeps its place in the state for as long as it
// runs under a lease. Only a wait may be ended from outside.
func (k *checker) beforeRevoking(n *node, gone []model.FencingToken) {
	for _, p := range n.running {
		if slices.Contains(gone, p.finish.Token) && !taskkind.Of(p.task.Kind()).Waits {
			k.fail("taken away: task %s of run %s still runs on %s, under its lease", p.task.Name, p.finish.Task.Run, n.id)
		}
	}
}

func (k *checker) afterEntry(machine *fsm.Machine, now model.Time) {
	events, _ := machine.Events(k.lastEvent, math.MaxInt)
	machine.Read(func(view fsm.View) {
		k.lastEvent = view.LastEvent()
		for _, event := range events {
			k.checkDates(view, event)
			switch r := view.Run(event.Run); {
			case event.Kind == model.ChangeWorkflow && event.State == "deleted":
				k.accountOf(event.Subject).rules = nil
			case r == nil:
			case event.Kind == model.ChangeRun:
				k.checkRun(r)
			case event.Kind == model.ChangeTask:
				k.checkTask(r, event)
			}
		}
		for w := range view.Workflows("", "") {
			k.checkSchedule(w, atWork(view, w), now)
			k.accountOf(w.Path).workdays = view.Calendar(w.Rules().Workdays)
		}
		checkCapacity(view, k.fail)
		k.checkDeadlines(view, now)
	})
}

func (k *checker) accountOf(path string) *account {
	if k.accounts[path] == nil {
		k.accounts[path] = &account{runFor: map[model.Time]model.RunID{}}
	}
	return k.accounts[path]
}

func (k *checker) checkRun(r *model.Run) {
	if r.ID > k.lastRun && (r.Trigger == model.TriggerSchedule || r.Trigger == model.TriggerCatchUp) {
		a := k.accountOf(r.Path)
		if earlier := a.runFor[r.ScheduledAt]; earlier != 0 {
			k.fail("doubled: runs %s and %s of %s are both for %s", earlier, r.ID, r.Path, r.ScheduledAt)
		}
		a.runFor[r.ScheduledAt] = r.ID
		a.runs++
	}
	k.lastRun = max(k.lastRun, r.ID)
	if most := r.Definition().MaxRecoveries; most != nil && r.Recoveries > *most {
		k.fail("counter: run %s recovered itself %d times", r.ID, r.Recoveries)
	}
	if !r.State.Ended() {
		return
	}
	for i := range r.Tasks {
		t, spec := &r.Tasks[i], r.Spec(i)
		excused := t.State == model.TaskFailed && (spec.AllowFailure || spec.Strategy == workflow.StrategySkip)
		unfinished := t.State != model.TaskSucceeded && t.State != model.TaskSkipped && !excused
		underWay := t.State == model.TaskRunning || t.State == model.TaskWaiting
		if t.Phase != model.PhaseIdle || underWay || r.State == model.RunSucceeded && unfinished {
			k.fail("false end: run %s is %s while task %s is %s", r.ID, r.State, spec.Name, t.State)
		}
		hasFile := slices.ContainsFunc(r.Files, func(file model.File) bool { return file.Task == r.TaskName(i) })
		ranHere := t.State == model.TaskSucceeded && t.KeptFrom == 0 && !succeededByHand(r, i) && t.Fan == nil
		if hasFile && t.State != model.TaskSucceeded || !hasFile && ranHere && len(spec.Keep) > 0 {
			k.fail("files: task %s of run %s is %s, and has a kept file: %t", spec.Name, r.ID, t.State, hasFile)
		}
	}
}

func (k *checker) checkTask(r *model.Run, event model.Change) {
	i, _ := r.Find(event.Task)
	ref := model.TaskRef{Run: r.ID, Task: i}
	if k.succeeded[ref] {
		k.fail("success rerun: task %s of run %s became %s", event.Task, r.ID, event.State)
	}
	k.succeeded[ref] = event.State == model.TaskSucceeded.String()
	k.checkFanOut(r, r.Origin(i))
	k.checkRepairs(r, i)
	if int(r.Tasks[i].Retried) > r.Spec(i).Retries {
		k.fail("counter: task %s of run %s was retried %d times", event.Task, r.ID, r.Tasks[i].Retried)
	}
}

// checkFanOut requires that a list never changes, that its limit holds, and that the flow waits for every item.
func (k *checker) checkFanOut(r *model.Run, i int) {
	t, name := &r.Tasks[i], r.TaskName(i)
	if t.Fan == nil {
		return
	}
	list, underWay := "items:", 0
	for n := range r.Items(i) {
		item := &r.Tasks[n]
		list += " " + item.Item.Value
		if item.Phase != model.PhaseIdle && item.Phase != model.PhaseOnHold {
			underWay++
		}
		if t.Flow == model.FlowPass && t.State != model.TaskSkipped && item.Flow != model.FlowPass {
			k.fail("false end: task %s of run %s lets the flow pass while %s is %s", name, r.ID, r.TaskName(n), item.State)
		}
	}
	if limit := r.Spec(i).ForEach.Limit; limit > 0 && underWay > limit {
		k.fail("counter: task %s of run %s has %d items under way, of %d", name, r.ID, underWay, limit)
	}
	ref := model.TaskRef{Run: r.ID, Task: i}
	if was, seen := k.lists[ref]; seen && was != list {
		k.fail("changed list: task %s of run %s had %s and has %s", name, r.ID, was, list)
	}
	k.lists[ref] = list
}

// atWork counts the active runs, apart from those that wait for their own workflow.
func atWork(view fsm.View, w *model.Workflow) (runs int) {
	waitsForOwn := func(t model.Task) bool { return t.Phase == model.PhaseListening && t.Subject == w.Path }
	for _, id := range w.Active {
		if !slices.ContainsFunc(view.Run(id).Tasks, waitsForOwn) {
			runs++
		}
	}
	return runs
}

func (k *checker) checkSchedule(w *model.Workflow, active int, now model.Time) {
	a, rules, schedule := k.accountOf(w.Path), w.Rules(), &w.Schedule
	if rules.Times > 0 && schedule.Made > max(a.made, int64(rules.Times)) && a.revision == w.Revision.Number {
		k.fail("counter: %s made %d runs of %d", w.Path, schedule.Made, rules.Times)
	}
	most := 1
	if rules.OverlapKey != "" {
		most = 2 // the values of k
	}
	if rules.Overlap != workflow.OverlapAllow && active > max(a.active, 1)+most-1 && a.revision == w.Revision.Number {
		k.fail("overlap: runs %v of %s are alive at once", w.Active, w.Path)
	}
	settled := a.runs
	for _, skip := range schedule.Skipped {
		settled += skip.Count
	}
	for _, span := range schedule.Owed {
		if !span.Backfill {
			settled += span.Count
		}
	}
	if len(schedule.Skipped) < limits.SkipRecords && w.Definition().Trigger == nil && w.Definition().History == nil {
		k.checkBalance(w, a, settled-a.settled, now)
	}
	if schedule.Cursor < a.cursor && a.cursor > now.Add(2*limits.ClockSkew) {
		clear(a.runFor) // an operator has repaired the work of a wrong clock
	}
	a.rules, a.revision, a.anchor, a.cursor = rules, w.Revision.Number, schedule.Anchor, schedule.Cursor
	a.rewoundFrom = schedule.RewoundFrom
	a.settled, a.made, a.active, a.remaining = settled, schedule.Made, active, math.MaxInt64
	if remaining, limited := w.Remaining(); limited {
		a.remaining = remaining
	}
}

// checkBalance requires an entry to run, record or owe exactly the occurrences that it moved the cursor over.
func (k *checker) checkBalance(w *model.Workflow, a *account, settled int64, now model.Time) {
	mayRewind := a.revision != w.Revision.Number && w.Rules().At != ""
	if a.rules.Kind() == workflow.OnDemand || a.rules.Continuous || mayRewind {
		return
	}
	var passed, owed int64
	if w.Schedule.Cursor > a.cursor {
		table, err := catchup.TimetableOf(model.Span{Timing: a.rules, Anchor: a.anchor, Workdays: a.workdays})
		if err != nil {
			k.fail("%s: %v", w.Path, err)
		}
		passed, _ = table.Count(a.cursor.Std(), w.Schedule.Cursor.Std())
		owed = passed
		if w.Schedule.Cursor == a.rewoundFrom && now < a.rewoundFrom { // an at that is replaced before its time needs no record
			owed, _ = table.Count(a.cursor.Std(), max(a.cursor, now).Std())
		}
	}
	// Once the count is used up, later times are no occurrences.
	if settled > passed || settled < min(owed, a.remaining) {
		k.fail("silence: %s went from %s to %s, over %d occurrences, and accounted for %d", w.Path, a.cursor, w.Schedule.Cursor, passed, settled)
	}
}

func checkCapacity(view fsm.View, fail func(string, ...any)) {
	inPool := map[string]int{}
	for _, node := range view.Nodes() {
		slots := 0
		for _, ref := range node.Attempts {
			if spec := view.Run(ref.Run).Spec(ref.Task); !taskkind.Of(spec.Kind()).Waits {
				slots++
				folder, _ := workflow.SplitPath(view.Run(ref.Run).Path)
				inPool[spec.Pool]++
				inPool[workflow.FolderLimit(folder)]++
			}
		}
		if slots > node.Profile.Slots || !node.Leased && len(node.Attempts) > 0 {
			fail("counter: node %s (leased: %t) runs %d tasks in %d slots", node.ID, node.Leased, slots, node.Profile.Slots)
		}
	}
	for _, pool := range view.Pools() {
		if inPool[pool.Name] > pool.Limit {
			fail("counter: pool %s runs %d tasks of %d", pool.Name, inPool[pool.Name], pool.Limit)
		}
	}
}

// fingerprint is a replica's state hash, and the figures that come from its derived indexes.
type fingerprint struct {
	hash      [sha256.Size]byte
	counts    model.Counts
	nextTimer model.Time
	freeSlots int
}

func (n *node) fingerprint() fingerprint {
	f := fingerprint{hash: sha256.Sum256(n.snapshot())}
	n.machine.Read(func(view fsm.View) {
		f.counts, f.nextTimer, f.freeSlots = view.Counts(), view.NextTimer(), view.FreeSlots()
	})
	return f
}

// compareReplicas brings the given nodes to the end of the log, where they must be alike.
func (c *cluster) compareReplicas(nodes []*node) {
	var first fingerprint
	for i, n := range nodes {
		n.applyThrough(len(c.log))
		if f := n.fingerprint(); i == 0 {
			first = f
		} else if f != first {
			c.fail("diverged: at index %d, %s has %+v and %s has %+v", len(c.log), nodes[0].id, first, n.id, f)
		}
	}
}
