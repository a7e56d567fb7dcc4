package fsm

import (
	"slices"

	"github.com/reprise/reprise/internal/state/command"
)

// stage keeps one part of a large apply. There is one such apply at a time, so a first part
// replaces whatever an earlier request left.
func (s *state) stage(c *command.Stage) command.Outcome {
	switch {
	case c.Place.Part == 0:
		s.staged = []*command.Stage{c}
	case s.stagedUpTo(c.Place):
		s.staged = append(s.staged, c)
	default:
		return stale
	}
	return done
}

// stagedUpTo reports whether exactly the parts before place are staged.
func (s *state) stagedUpTo(place command.Place) bool {
	return len(s.staged) > 0 && len(s.staged) == place.Part && s.staged[0].Place.Hash == place.Hash
}

// withStaged returns the whole of an apply and drops its staged parts, or returns nil if one is missing.
func (s *state) withStaged(last *command.Apply) *command.Apply {
	if last.Place == nil {
		return last
	}
	if !s.stagedUpTo(*last.Place) {
		return nil
	}
	whole := &command.Apply{Prune: last.Prune}
	for _, part := range append(slices.Clip(s.staged), &command.Stage{Documents: *last}) {
		whole.Workflows = append(whole.Workflows, part.Documents.Workflows...)
		whole.Calendars = append(whole.Calendars, part.Documents.Calendars...)
		whole.Pools = append(whole.Pools, part.Documents.Pools...)
		whole.Folders = append(whole.Folders, part.Documents.Folders...)
	}
	s.staged = nil
	return whole
}
