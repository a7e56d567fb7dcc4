package requests

import (
	"context"
	"hash/fnv"

	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/state/codec"
	"github.com/reprise/reprise/internal/state/command"
)

// commitApply sends a large apply in small entries, so that firings and renewals pass between
// them. Only the last takes effect, for all of them.
func (s *Service) commitApply(ctx context.Context, caller Caller, c command.Command) (command.Outcome, error) {
	// A caller that hangs up must not free the lock on definitions while its entry is in flight.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), limits.ApplyWait)
	defer cancel()
	var format uint32
	s.machine.Read(func(view fsm.View) { format = view.Format() })
	if (&command.Command{Stage: &command.Stage{}}).NewerThan(format) != "" {
		return s.Do(ctx, caller, c)
	}
	parts, hash := split(c.Apply, s.PartBytes)
	if len(parts) == 1 {
		return s.Do(ctx, caller, c)
	}

	s.staging.Lock()
	defer s.staging.Unlock()
	place := command.Place{Hash: hash}
	for ; place.Part < len(parts)-1; place.Part++ {
		outcome, err := s.Do(ctx, Caller{}, command.Command{Stage: &command.Stage{Place: place, Documents: *parts[place.Part]}})
		if err != nil {
			return outcome, err
		}
	}
	last := parts[place.Part]
	last.Place, last.Prune = &place, c.Apply.Prune
	c.Apply = last
	return s.Do(ctx, caller, c)
}

// split cuts an apply into parts of about partBytes, each with at least one document, and hashes the whole.
func split(whole *command.Apply, partBytes int) ([]*command.Apply, uint64) {
	parts, bytes, hash := []*command.Apply{{}}, 0, fnv.New64a()
	partFor := func(document any) *command.Apply {
		encoded, _ := codec.Marshal(document) // what cannot be encoded fails when it is proposed
		hash.Write(encoded)
		if bytes > 0 && bytes+len(encoded) > partBytes {
			parts, bytes = append(parts, &command.Apply{}), 0
		}
		bytes += len(encoded)
		return parts[len(parts)-1]
	}
	for _, calendar := range whole.Calendars {
		part := partFor(calendar)
		part.Calendars = append(part.Calendars, calendar)
	}
	for _, pool := range whole.Pools {
		part := partFor(pool)
		part.Pools = append(part.Pools, pool)
	}
	for _, folder := range whole.Folders {
		part := partFor(folder)
		part.Folders = append(part.Folders, folder)
	}
	for _, put := range whole.Workflows {
		part := partFor(put)
		part.Workflows = append(part.Workflows, put)
	}
	return parts, hash.Sum64()
}
