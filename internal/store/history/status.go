package history

import (
	"fmt"
	"slices"
	"time"

	"github.com/reprise/reprise/internal/state/model"
)

// noticeAge is how long a notice outlasts its cause.
const noticeAge = 24 * time.Hour

// Status is how one node's archive stands.
type Status struct {
	// Bytes is what the archive uses, and Size what it may.
	Bytes, Size int64
	// Dropped counts the runs that went before their time, to keep to Size.
	Dropped uint64
	// Incomplete says that it lacks runs, which it has yet to write or copy, or has lately given up.
	Incomplete bool
	// Notice says in words what an operator should know, if anything.
	Notice string
}

// Status describes this node's archive.
func (h *History) Status() Status {
	status := Status{Size: h.size()}
	var p progress
	_ = h.try(func(s *store) (err error) { // damage shows below
		status.Bytes = s.used()
		p, err = s.progress()
		return err
	})
	h.mu.Lock()
	failure, damage, passedOver := h.failure, h.damage, h.store == nil && h.settled > 0
	h.mu.Unlock()
	lately := func(t model.Time) bool { return t != 0 && time.Since(t.Std()) < noticeAge }
	status.Dropped, status.Incomplete = p.Dropped, true
	switch {
	case failure != nil:
		status.Notice = failure.Error()
	case damage != nil || p.Missing.any() || passedOver && slices.Contains(h.voters(), h.config.Node):
		status.Notice = "its archive of runs is not whole, and is being copied from the other voters"
	case lately(p.LostAt):
		status.Notice = "no voter had the whole archive of runs, so some may be lost from the history"
	case lately(p.DroppedAt):
		status.Incomplete = false
		status.Notice = fmt.Sprintf("%d runs have left its history early, to keep it within %d MiB; raise --history-size", p.Dropped, status.Size>>20)
	default:
		status.Incomplete = false
	}
	return status
}

// Notice returns that of a node's Status. Only the leader knows those of the others.
func (h *History) Notice(node string) string {
	if node == h.config.Node {
		return h.Status().Notice
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.notices[node]
}
