package fsm

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/reprise/reprise/internal/lang/taskkind"
	"github.com/reprise/reprise/internal/state/model"
	"github.com/reprise/reprise/workflow"
)

func needsNode(spec *workflow.Task) bool {
	if spec.Wait != nil {
		return spec.Wait.File != ""
	}
	return taskkind.Of(spec.Kind()).OnNode()
}

func onlyWaits(spec *workflow.Task) bool { return taskkind.Of(spec.Kind()).Waits }

func holdsSlot(spec *workflow.Task) bool { return !onlyWaits(spec) }

// demand is everything that decides where a task can go. Tasks wait in one queue for
// each demand, so a task that cannot be placed costs nothing and blocks no other kind.
type demand struct {
	home, pool, runner string
	// folder is empty in a format whose nodes all take the tasks of any folder.
	folder string
	labels model.Labels
	claim  model.Claim
	slot   bool
	// file keeps the task from leaving a lost home, until a node that sees its run's file adopts the run.
	file bool
}

func (s *state) demandOf(r *model.Run, i int) (d demand, runOn map[string]string) {
	spec := r.Spec(i)
	runOn, d.labels = r.Revision.RunOn(r.Origin(i))
	if s.rules().placesByFolder {
		d.folder, _ = workflow.SplitPath(r.Path)
	}
	d.slot, d.claim = holdsSlot(spec), model.ClaimOf(r.Path, spec)
	if d.slot {
		d.pool = spec.Pool
	}
	if spec.Mapping != nil {
		d.runner = spec.Mapping.Runner
	}
	if !r.Definition().Spread {
		d.home, d.file = r.Home, r.TriggerFile != ""
	}
	return d, runOn
}

// dispatch assigns what can be assigned. It ends every entry, so a result and the attempts
// that follow from it are one commit.
func (s *state) dispatch() {
	for again := !s.SafeMode; again && len(s.ready) > 0; {
		again = s.dispatchQueues()
	}
}

// cursor is how far dispatch has come in a queue. Head is the task that was next when it last looked.
type cursor struct {
	queue      *readyQueue
	from, head turn
}

func (a cursor) compare(b cursor) int { return a.head.compare(b.head) }

// dispatchQueues goes through the tasks of all queues in their order, and reports whether some have changed queues.
func (s *state) dispatchQueues() (requeued bool) {
	cursors := make([]cursor, 0, len(s.ready))
	for _, queue := range s.ready {
		head, _ := queue.heads.Min()
		cursors = append(cursors, cursor{queue, beforeAll, head})
	}
	slices.SortFunc(cursors, cursor.compare)
	merges := s.rules().ordersByArrival
	for len(cursors) > 0 && (!requeued || !merges) {
		c, rest := &cursors[0], cursors[1:]
		head, found := c.queue.heads.firstFrom(c.from)
		c.head = head
		if !found {
			cursors = rest
			continue
		}
		if merges && len(rest) > 0 && c.compare(rest[0]) > 0 {
			later := *c
			at, _ := slices.BinarySearchFunc(rest, later, cursor.compare)
			cursors[copy(cursors, rest[:at])] = later
			continue
		}
		ref := head.task.ref()
		switch node, why := s.place(c.queue.demand, c.queue.runOn, head.owner); {
		case why == noObstacle:
			// A run that has just found its home has moved its other tasks to another queue.
			requeued = s.assign(s.editRun(ref.Run), ref.Task, node) || requeued
		case why == shareTaken:
			c.from = head
			c.from.task++
		case why == noSuchPool && s.rules().guardsPools:
			s.workflowError(s.editRun(ref.Run), ref.Task, "there is no pool "+c.queue.pool)
			requeued = true // the next to wait for its lock
		default:
			cursors = rest
		}
	}
	return requeued
}

type obstacle uint8

const (
	noObstacle obstacle = iota
	noSuchPool
	poolFull
	folderFull
	homeUnreachable
	homeFull
	fileUnseen
	noFittingNode
	nodesFull
	shareTaken
)

// place picks the node for a demand: the run's home while that lives and fits, and
// otherwise the least loaded.
func (s *state) place(d demand, runOn map[string]string, owner model.WorkflowID) (*model.Node, obstacle) {
	if why := s.poolObstacle(d); why != noObstacle {
		return nil, why
	}
	hasRoom := func(node *model.Node) bool { return !d.slot || node.SlotsUsed < node.Profile.Slots }
	hasShare := func(node *model.Node) bool { return s.hasItsShare(owner, node, d.slot) }
	if home, _ := s.nodes.Get(d.home); lives(home) && fits(home, d, runOn) {
		switch {
		case !home.Reachable:
			return nil, homeUnreachable
		case !hasRoom(home):
			return nil, homeFull
		case hasShare(home):
			return nil, shareTaken
		}
		return home, noObstacle
	}
	if d.file && s.awaitsAdoption(d.home) {
		return nil, fileUnseen
	}
	var best *model.Node
	why := noFittingNode
	s.nodes.Scan(func(_ string, node *model.Node) bool {
		switch {
		case !takesNewRuns(node) || !fits(node, d, runOn):
		case !hasRoom(node):
			why = max(why, nodesFull)
		case hasShare(node):
			why = shareTaken
		case best == nil || lessLoaded(node, best):
			best = node
		}
		return true
	})
	if best == nil {
		return nil, why
	}
	return best, noObstacle
}

// poolObstacle judges a demand by its pool and by its folder's limit.
func (s *state) poolObstacle(d demand) obstacle {
	if !d.slot {
		return noObstacle
	}
	pool, used := View{s}.Pool(d.pool)
	limit, running := View{s}.Pool(workflow.FolderLimit(d.folder))
	switch {
	case pool == nil && d.pool != "":
		return noSuchPool
	case pool != nil && used >= pool.Limit:
		return poolFull
	case limit != nil && running >= limit.Limit:
		return folderFull
	}
	return noObstacle
}

// lives reports whether a node can be given tasks, now or when it is next reached.
func lives(node *model.Node) bool {
	return node != nil && node.Leased && !node.Profile.Stopping && !node.Profile.LowDisk
}

func takesNewRuns(node *model.Node) bool { return lives(node) && node.Reachable && !node.Drained }

func fits(node *model.Node, d demand, runOn map[string]string) bool {
	if !node.Agent.Serves(d.folder) || node.Profile.Reserved && len(runOn) == 0 {
		return false
	}
	for name, want := range runOn {
		if have, ok := node.Profile.Labels[name]; !ok || have != want {
			return false
		}
	}
	return node.Profile.Slots > 0 && node.Profile.Grants.Allow(d.claim) && (d.runner == "" || slices.Contains(node.Profile.Runners, d.runner))
}

func lessLoaded(a, b *model.Node) bool {
	return cmp.Or(
		cmp.Compare(a.SlotsUsed*b.Profile.Slots, b.SlotsUsed*a.Profile.Slots),
		cmp.Compare(a.LastToken, b.LastToken),
	) < 0
}

// assign commits an attempt to a node, and reports whether other tasks changed queues.
func (s *state) assign(r *runRecord, i int, node *model.Node) (requeued bool) {
	s.LastToken++
	node.LastToken, node.Agent = s.LastToken, node.Agent.WithAttempt(s.LastToken)
	s.changeTask(r, i, func(t *model.Task) {
		state, keptDeadline := model.TaskRunning, t.Deadline
		if !holdsSlot(r.Spec(i)) {
			state = model.TaskWaiting
		}
		attempt := s.open(t, r.Spec(i), model.PhaseExecuting, state)
		attempt.Token, attempt.Node, attempt.Index = s.LastToken, node.ID, s.index
		t.Deadline = cmp.Or(keptDeadline, t.Deadline)
	})
	if home, _ := s.nodes.Get(r.Home); lives(home) || r.Definition().Spread {
		return false
	}
	return s.setHome(r, node.ID)
}

// homeToResume returns where the work of r goes on when it is recovered or restarted. A drain waits only
// for live runs, so an ended one leaves a drained node, for its parent's home or for whichever is free.
func (s *state) homeToResume(r *model.Run) string {
	if parent := (View{s}).Run(r.Parent); parent != nil && r.TriggerFile != "" {
		return parent.Home // which may have been adopted since
	}
	home, found := s.nodes.Get(r.Home)
	if !s.rules().leavesDrained || !r.State.Ended() || !found || !home.Drained {
		return r.Home
	}
	if parent := (View{s}).Run(r.Parent); parent != nil {
		return parent.Home
	}
	return ""
}

func (s *state) setHome(r *runRecord, home string) (requeued bool) {
	var ready []int
	for i := range r.Tasks {
		if r.Tasks[i].Phase == model.PhaseReady {
			ready = append(ready, i)
			s.listReady(r, i, false)
		}
	}
	r.Home = home
	for _, i := range ready {
		s.listReady(r, i, true)
	}
	return len(ready) > 0
}

// liveUserOfPool returns a live run with a task that may yet take a slot of the pool, or nil.
func (s *state) liveUserOfPool(pool string) *model.Run {
	for state := model.RunQueued; !state.Ended(); state++ {
		for r := range (View{s}).RunsIn(state, 0) {
			for i := range r.Tasks {
				if r.Spec(i).Pool == pool && r.Tasks[i].State != model.TaskSucceeded {
					return r
				}
			}
		}
	}
	return nil
}

// whyUnplaced says what a ready task is waiting for.
func (s *state) whyUnplaced(r *runRecord, i int) string {
	if s.SafeMode {
		return "the cluster is in safe mode"
	}
	if why := s.whyLockedOut(r, i); why != "" {
		return why
	}
	d, runOn := s.demandOf(&r.Run, i)
	_, why := s.place(d, runOn, r.level.owner)
	ahead := func() string { return s.describeAhead(r, i, s.rivals(d, why)) }
	switch why {
	case noSuchPool:
		return "there is no pool " + d.pool
	case poolFull:
		return fmt.Sprintf("pool %s is full, with %d running", d.pool, s.poolUse[d.pool]) + ahead()
	case folderFull:
		return fmt.Sprintf("folder %s is at its limit, with %d running", d.folder, s.poolUse[workflow.FolderLimit(d.folder)]) + ahead()
	case homeUnreachable:
		return "node " + d.home + ", where this run's tasks stay, cannot be reached; the task moves when that node's lease ends"
	case homeFull:
		return "node " + d.home + ", where this run's tasks stay, has no free slot" + ahead()
	case fileUnseen:
		return "no available node sees the file for which this run was made"
	case shareTaken:
		return View{s}.WorkflowByID(r.level.owner).Path + " has its whole share of each node that the task could use" + ahead()
	case noFittingNode:
		return describeMissingNode(d) + s.describeExcluded(d, runOn)
	}
	return "no node has a free slot" + ahead()
}

func describeMissingNode(d demand) string {
	switch labels := d.labels.String(); {
	case d.claim != model.Claim{}:
		flags := d.claim.String()
		if labels != "" {
			flags += " and the labels " + labels
		}
		if d.runner != "" {
			flags += " and the runner " + d.runner
		}
		return "no available node has " + flags
	case labels != "" && d.runner != "":
		return "no available node has both the labels " + labels + " and the runner " + d.runner
	case labels != "":
		return "no available node has the labels " + labels
	case d.runner != "":
		return "no available node has the runner " + d.runner + " (see --runner)"
	}
	return "no node is available to run tasks"
}
