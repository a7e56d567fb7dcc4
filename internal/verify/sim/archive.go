package sim

import (
	"context"
	"maps"
	"math"
	"slices"

	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/lang/calendar"
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/state/model"
)

// archive holds the runs that have left the state, and trims none.
type archive struct {
	runs map[model.RunID]*model.Run
}

func (a *archive) follow(view fsm.View) {
	_, runs := view.Batch()
	for _, r := range runs {
		a.runs[r.ID] = r
	}
}

// Archived implements requests.Archive.
func (a *archive) Archived(_ context.Context, id model.RunID) (*model.Run, error) {
	return a.runs[id], nil
}

// Occurrences implements requests.Archive.
func (a *archive) Occurrences(_ context.Context, workflow model.WorkflowID, states ...model.RunState) (times []model.Time, _ error) {
	for _, r := range a.runs {
		if r.Workflow == workflow && r.IsForOccurrence() && (len(states) == 0 || slices.Contains(states, r.State)) {
			times = append(times, r.ScheduledAt)
		}
	}
	slices.Sort(times)
	return slices.Compact(times), nil
}

// RunsFor implements requests.Archive.
func (a *archive) RunsFor(_ context.Context, workflow model.WorkflowID, date calendar.Date, visit func(*model.Run)) error {
	for _, r := range a.runs {
		if r.Workflow == workflow && r.Date() == date {
			visit(r)
		}
	}
	return nil
}

func (a *archive) newest(n int) []model.RunID {
	ids := slices.Sorted(maps.Keys(a.runs))
	return ids[max(len(ids)-n, 0):]
}

// archiveEnded proposes what a leader would once the ended runs had lingered.
func (c *cluster) archiveEnded() (proposed bool) {
	var ids []model.RunID
	c.read(func(view fsm.View) { ids = view.Archivable(math.MaxInt64) })
	if len(ids) > 0 {
		_, _ = c.send(command.Command{Archive: &command.Archive{Runs: ids}}) // what was lost is proposed again
	}
	return len(ids) > 0
}

func (s *simulation) archiveSome() {
	if s.random.IntN(3) == 0 && s.leader != nil {
		s.archiveEnded()
	}
}

// Archive moves every run that may go to the archive.
func (s *Scenario) Archive() {
	for more := true; more; {
		more = s.c.archiveEnded()
	}
}

// Overtake has do run between the planning of the next request and its commit.
func (s *Scenario) Overtake(do func()) { s.c.meanwhile = do }

// checkHistory requires that a run leaves the state only for the archive or by its workflow's
// history, and that no copy from the archive brings a restarted run back as it was before.
func (k *checker) checkHistory(view fsm.View, a *archive) {
	if view.Format() == command.FirstFormat {
		return
	}
	for _, was := range k.ended {
		w := view.WorkflowByID(was.Workflow)
		aged := was.ExpiresAt() <= model.TimeOf(view.LastEntryAt())
		outnumbered := w == nil || w.Definition().History != nil || w.EndedRuns >= w.HistoryRuns()
		if view.Run(was.ID) == nil && a.runs[was.ID] == nil && !aged && !outnumbered {
			k.fail("lost: run %s of %s is neither in the state nor in the archive", was.ID, was.Path)
		}
	}
	k.ended = k.ended[:0]
	for r := range view.Runs(0) {
		if r.State.Ended() {
			k.ended = append(k.ended, r)
		}
		if k.restarted[r.ID] && r.RestartedAs == 0 {
			k.fail("doubled: run %s has forgotten that it was restarted", r.ID)
		}
		k.restarted[r.ID] = r.RestartedAs != 0
	}
}
