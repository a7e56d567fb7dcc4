package fsm

import (
	"cmp"
	"fmt"
	"math"
	"sort"

	"github.com/reprise/reprise/internal/state/model"
	"github.com/reprise/reprise/workflow"
)

// This file orders the tasks that wait for a slot, a pool or a lock.

// turn is a ready task's place: the higher priority first, then the earlier arrival, then the older run.
type turn struct {
	priority int
	arrival  uint64
	task     taskKey
	owner    model.WorkflowID
}

var beforeAll = turn{priority: math.MaxInt}

func turnOf(r *runRecord, i int) turn {
	return turn{r.PriorityOf(i), r.Tasks[i].Arrival, keyOf(r.ID, i), r.level.owner}
}

func (a turn) compare(b turn) int {
	switch {
	case a.priority != b.priority:
		return cmp.Compare(b.priority, a.priority)
	case a.arrival != b.arrival:
		return cmp.Compare(a.arrival, b.arrival)
	}
	return cmp.Compare(a.task, b.task)
}

// noteArrival numbers a task as it becomes ready. An attempt that is withdrawn keeps its place.
func (s *state) noteArrival(t *model.Task) {
	switch {
	case t.Phase != model.PhaseReady && t.Phase != model.PhaseExecuting:
		t.Arrival = 0
	case t.Arrival == 0 && s.rules().ordersByArrival:
		s.LastArrival++
		t.Arrival = s.LastArrival
	}
}

// line is a sorted set of turns.
type line struct{ sortedItems[turn] }

func newLine() line { return line{newItems(func(a, b turn) bool { return a.compare(b) < 0 })} }

func (l line) put(t turn, present bool) {
	if present {
		l.Set(t)
	} else {
		l.Delete(t)
	}
}

func (l line) firstFrom(from turn) (first turn, found bool) {
	l.Ascend(from, func(t turn) bool {
		first, found = t, true
		return false
	})
	return first, found
}

func (l line) countBefore(t turn) int {
	return sort.Search(l.Len(), func(n int) bool {
		other, _ := l.GetAt(n)
		return other.compare(t) >= 0
	})
}

// readyQueue holds the tasks of one demand that could go if it were met.
type readyQueue struct {
	demand
	runOn map[string]string
	// byOwner is the same tasks by their owner, and heads holds the first of each, so that
	// an owner that has its share of the slots can be passed over.
	tasks, byOwner, heads line
}

func (q *readyQueue) headOf(owner model.WorkflowID) (turn, bool) {
	head, found := q.byOwner.firstFrom(turn{priority: beforeAll.priority, owner: owner})
	return head, found && head.owner == owner
}

func (q *readyQueue) add(t turn) {
	if head, found := q.headOf(t.owner); !found {
		q.heads.Set(t)
	} else if t.compare(head) < 0 {
		q.heads.Delete(head)
		q.heads.Set(t)
	}
	q.tasks.Set(t)
	q.byOwner.Set(t)
}

func (q *readyQueue) remove(t turn) {
	q.tasks.Delete(t)
	q.byOwner.Delete(t)
	if _, wasHead := q.heads.Delete(t); wasHead {
		if next, found := q.headOf(t.owner); found {
			q.heads.Set(next)
		}
	}
}

func (s *state) listReady(r *runRecord, i int, present bool) {
	s.readyTasks += sign(present)
	d, _ := s.demandOf(&r.Run, i)
	if path := lockPath(&r.Run, i); path != "" {
		s.listLockWaiter(path, d, turnOf(r, i), present)
	} else {
		s.listInQueue(d, turnOf(r, i), present)
	}
}

// relistReady moves the ready tasks to the queues that they have after a change of the rules.
func (s *state) relistReady(change func()) {
	list := func(present bool) {
		for _, r := range s.runs.Values() {
			for i := range r.Tasks {
				if r.Tasks[i].Phase == model.PhaseReady {
					s.listReady(r, i, present)
				}
			}
		}
	}
	list(false)
	change()
	list(true)
}

func (s *state) listInQueue(d demand, t turn, present bool) {
	queue := s.ready[d]
	if queue == nil {
		ref := t.task.ref()
		byOwner := newItems(func(a, b turn) bool { return a.owner < b.owner || a.owner == b.owner && a.compare(b) < 0 })
		queue = &readyQueue{demand: d, tasks: newLine(), byOwner: line{byOwner}, heads: newLine()}
		_, queue.runOn = s.demandOf(View{s}.Run(ref.Run), ref.Task)
		s.ready[d] = queue
	}
	if present {
		queue.add(t)
	} else if queue.remove(t); queue.tasks.Len() == 0 {
		delete(s.ready, d)
	}
}

// rivals returns the lines of the tasks that want what a demand lacks: its pool, a place in its folder, or else a slot.
func (s *state) rivals(d demand, why obstacle) (lines []line) {
	for other, queue := range s.ready {
		var competes bool
		switch why {
		case poolFull:
			competes = other.pool == d.pool
		case folderFull:
			competes = other.folder == d.folder && s.poolObstacle(other) == folderFull
		default:
			sameNodes := other.home == "" || d.home == "" || other.home == d.home
			competes = sameNodes && other.slot == d.slot && s.poolObstacle(other) == noObstacle
		}
		if competes {
			lines = append(lines, queue.tasks)
		}
	}
	return lines
}

// describeAhead says how many tasks in the lines go before task i, and which is the first.
func (s *state) describeAhead(r *runRecord, i int, lines []line) string {
	own := turnOf(r, i)
	first, count := own, 0
	for _, l := range lines {
		if head, _ := l.Min(); head.compare(own) < 0 {
			count += l.countBefore(own)
			if head.compare(first) < 0 {
				first = head
			}
		}
	}
	if count == 0 {
		return ""
	}
	text := fmt.Sprintf("; %d ahead, first %s", count, s.describeRival(&r.Run, first.task))
	if first.priority != own.priority {
		text += fmt.Sprintf(" with priority %d", first.priority)
	}
	return text
}

// describeRival keeps the names of another folder to itself, as the reader may have no right to them.
func (s *state) describeRival(reader *model.Run, task taskKey) string {
	ref := task.ref()
	r := View{s}.Run(ref.Run)
	if folderOf(r) != folderOf(reader) {
		return "a task of run " + r.ID.String()
	}
	return r.TaskName(ref.Task) + " of run " + r.ID.String()
}

func folderOf(r *model.Run) string {
	folder, _ := workflow.SplitPath(r.Path)
	return folder
}
