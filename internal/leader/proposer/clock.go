package proposer

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/sleep"
)

// reading is the wall clock at one instant of the monotonic clock.
type reading struct{ wall, at time.Time }

func (p *Proposer) readClock() reading { return reading{wall: p.Clock().Round(0), at: time.Now()} }

// carriedTo returns what the wall clock would show at another instant if it never stepped.
func (r reading) carriedTo(at time.Time) time.Time { return r.wall.Add(at.Sub(r.at)) }

func (r reading) agrees(other reading) bool {
	return other.wall.Sub(r.carriedTo(other.at)).Abs() <= limits.ClockSkew
}

// Now returns the time on which to plan commands. On the leader it follows a step of the clock
// only once the peers have confirmed that, so a step that is undone leaves no trace.
func (p *Proposer) Now() time.Time {
	now, verified := p.readClock(), p.verified.Load()
	if verified == nil || verified.agrees(now) {
		return now.wall
	}
	select {
	case p.stepped <- struct{}{}:
	default:
	}
	return verified.carriedTo(now.at)
}

// inDoubt reports whether the clock had stepped, at a reading, from what the peers last confirmed.
func (p *Proposer) inDoubt(r reading) bool {
	verified := p.verified.Load()
	return verified != nil && !verified.agrees(r)
}

// verifyClock returns the members' greetings once they bear out this node's clock, or
// nil when the term ends. Until then nothing is written: one entry from a clock that is a
// year ahead would record a year of occurrences as missed.
func (p *Proposer) verifyClock(ctx context.Context) []greeting {
	for warned := false; ; {
		before := p.readClock()
		if heard := p.greetMembers(ctx); heard != nil && before.agrees(p.readClock()) {
			reference := referenceClock(heard)
			if reference.ahead.Abs() <= limits.ClockSkew {
				p.verified.Store(&before)
				return heard
			}
			if !warned {
				p.Logger.Error("this node's clock is far from its peers', so it fires nothing and hands over",
					"ahead_by", (-reference.ahead).Round(time.Second), "peer", reference.node)
			}
			// A handover that succeeds ends the term, and ctx with it.
			if err := p.Raft.Handover(ctx, reference.node); err != nil && ctx.Err() == nil && !warned {
				p.Logger.Warn("handing over failed; trying on", "error", err)
			}
			warned = true
		}
		if sleep.For(ctx, retryPause) != nil {
			return nil
		}
	}
}

// referenceClock returns the voter with the median clock. Of two it takes the earlier,
// because a slow clock only makes runs late.
func referenceClock(heard []greeting) greeting {
	voters := slices.DeleteFunc(slices.Clone(heard), func(g greeting) bool { return !g.voter })
	slices.SortFunc(voters, func(a, b greeting) int { return cmp.Compare(a.ahead, b.ahead) })
	return voters[(len(voters)-1)/2]
}

func clocksAgree(heard []greeting) bool {
	return !slices.ContainsFunc(heard, func(g greeting) bool { return g.voter && g.ahead.Abs() > limits.ClockSkew })
}
