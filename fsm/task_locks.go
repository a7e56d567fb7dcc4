package fsm

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/reprise/reprise/internal/state/model"
	"github.com/reprise/reprise/workflow"
)

// lock is a pool of one that exists only while a task holds it or waits for it. Like a pool's
// place it is held by an executing attempt, so whatever ends the attempt frees it.
//
// There may be a lock for each of 10,000 items, and dispatch looks at every queue. So a lock is no
// part of a demand: its waiters stand here, and while it is free the first of each demand is in that queue.
type lock struct {
	holder  taskKey
	waiters map[demand]line
}

// computesLock reports whether the leader must fill in the name of a task's lock.
func computesLock(spec *workflow.Task) bool { return strings.Contains(spec.Lock, "${") }

// lockPath returns the folder and name of the lock of a ready or executing task, or "".
func lockPath(r *model.Run, i int) string {
	if name := cmp.Or(r.Tasks[i].Lock, r.Spec(i).Lock); name != "" {
		return folderOf(r) + "/" + name
	}
	return ""
}

func (s *state) changeLock(path string, change func(*lock)) {
	l, found := s.locks.Get(path)
	if !found {
		l = &lock{waiters: map[demand]line{}}
		s.locks.Set(path, l)
	}
	s.offerLock(l, false)
	change(l)
	s.offerLock(l, true)
	if l.holder == 0 && len(l.waiters) == 0 {
		s.locks.Delete(path)
	}
}

func (s *state) offerLock(l *lock, present bool) {
	if l.holder != 0 {
		return
	}
	for d, waiters := range l.waiters {
		first, _ := waiters.Min()
		s.listInQueue(d, first, present)
	}
}

func (s *state) listLockWaiter(path string, d demand, t turn, present bool) {
	s.changeLock(path, func(l *lock) {
		if _, found := l.waiters[d]; !found {
			l.waiters[d] = newLine()
		}
		l.waiters[d].put(t, present)
		if l.waiters[d].Len() == 0 {
			delete(l.waiters, d)
		}
	})
}

func (s *state) listLockHolder(r *runRecord, i int, present bool) {
	path := lockPath(&r.Run, i)
	if path == "" {
		return
	}
	s.changeLock(path, func(l *lock) {
		l.holder = 0
		if present {
			l.holder = keyOf(r.ID, i)
		}
	})
}

// whyLockedOut returns "" unless another task holds the lock of ready task i.
func (s *state) whyLockedOut(r *runRecord, i int) string {
	path := lockPath(&r.Run, i)
	l, found := s.locks.Get(path)
	if !found || l.holder == 0 {
		return ""
	}
	_, name := workflow.SplitPath(path)
	return "lock " + name + " is held by " + s.describeRival(&r.Run, l.holder) + s.describeAhead(r, i, slices.Collect(maps.Values(l.waiters)))
}

// LocksAfter yields in order the folder and name of each lock that is held or waited for.
func (v View) LocksAfter(after string) iter.Seq[string] {
	return func(yield func(string) bool) {
		v.s.locks.Ascend(after, func(path string, _ *lock) bool { return path == after || yield(path) })
	}
}

// Lock returns how a lock stands, with at most shown of its waiters.
func (v View) Lock(path string, shown int) (state model.Lock) {
	l, found := v.s.locks.Get(path)
	if !found {
		return state
	}
	var first []turn
	for _, waiters := range l.waiters {
		state.Waiting += waiters.Len()
		for n := range min(shown, waiters.Len()) {
			t, _ := waiters.GetAt(n)
			first = append(first, t)
		}
	}
	slices.SortFunc(first, turn.compare)
	for _, t := range first[:min(shown, len(first))] {
		state.Waiters = append(state.Waiters, t.task.ref())
	}
	state.Holder = l.holder.ref()
	return state
}
