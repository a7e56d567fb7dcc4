package fsm

import (
	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/state/model"
)

// changeRing holds the newest changes. It is not part of a snapshot; only the numbering
// is, which is what lets a watcher resume on another node.
type changeRing struct {
	changes []model.Change
	// base is the number of the last change before the ring began.
	base uint64
}

func (s *state) emit(change model.Change) {
	s.LastChange++
	change.Seq, change.Time = s.LastChange, s.Now
	if len(s.recent.changes) < limits.RecentChanges {
		s.recent.changes = append(s.recent.changes, change)
	} else {
		*s.recent.at(change.Seq) = change
	}
}

func (ring *changeRing) at(seq uint64) *model.Change {
	return &ring.changes[(seq-ring.base-1)%limits.RecentChanges]
}

func (s *state) emitRun(r *runRecord) {
	s.emit(model.Change{Kind: model.ChangeRun, Subject: r.Path, Run: r.ID, State: r.State.String()})
}

func (s *state) emitTask(r *runRecord, i int) {
	s.emit(model.Change{Kind: model.ChangeTask, Subject: r.Path, Run: r.ID, Task: r.TaskName(i), State: r.Tasks[i].State.String()})
}

func (s *state) emitNode(node *model.Node, what string) {
	s.emit(model.Change{Kind: model.ChangeNode, Subject: node.ID, State: what})
}

func (s *state) changesAfter(after uint64, limit int) (changes []model.Change, complete bool) {
	if after >= s.LastChange {
		return nil, true
	}
	oldest := s.LastChange - uint64(len(s.recent.changes)) + 1
	for seq := max(after+1, oldest); seq <= s.LastChange && len(changes) < limit; seq++ {
		changes = append(changes, *s.recent.at(seq))
	}
	return changes, after+1 >= oldest
}
