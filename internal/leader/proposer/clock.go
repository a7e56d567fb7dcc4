package proposer

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/reprise/reprise/internal/limits"
)

// reading is the wall clock at one instant of the monotonic clock.
type reading struct{ wall, at time.Time }

func (o *Office) readClock() reading { return reading{wall: o.Clock().Round(0), at: time.Now()} }

// carriedTo returns what the wall clock would show at another instant if it never stepped.
func (r reading) carriedTo(at time.Time) time.Time { return r.wall.Add(at.Sub(r.at)) }

func (r reading) agrees(other reading) bool {
	return other.wall.Sub(r.carriedTo(other.at)).Abs() <= limits.ClockSkew
}

// Now returns the time on which to plan commands. In office it follows a step of the clock
// only once the peers have vouched for that, so a step that is undone leaves no trace.
func (o *Office) Now() time.Time {
	now, vouched := o.readClock(), o.vouched.Load()
	if vouched == nil || vouched.agrees(now) {
		return now.wall
	}
	select {
	case o.stepped <- struct{}{}:
	default:
	}
	return vouched.carriedTo(now.at)
}

// inDoubt reports whether the clock had stepped, at a reading, from what the peers last vouched for.
func (o *Office) inDoubt(r reading) bool {
	vouched := o.vouched.Load()
	return vouched != nil && !vouched.agrees(r)
}

// vouchForClock returns the members' greetings once they bear out this node's clock, or
// nil when the term ends. Until then nothing is written: one entry from a clock that is a
// year ahead would record a year of occurrences as missed.
func (o *Office) vouchForClock(ctx context.Context) []greeting {
	for warned := false; ; {
		before := o.readClock()
		if heard := o.callRoll(ctx); heard != nil && before.agrees(o.readClock()) {
			reference := referenceClock(heard)
			if reference.ahead.Abs() <= limits.ClockSkew {
				o.vouched.Store(&before)
				return heard
			}
			if !warned {
				o.Logger.Error("this node's clock is far from its peers', so it fires nothing and hands over",
					"ahead_by", (-reference.ahead).Round(time.Second), "peer", reference.node)
			}
			if err := o.Raft.Handover(ctx, reference.node); err != nil && !warned {
				o.Logger.Warn("handing over failed; trying on", "error", err)
			}
			warned = true
		}
		if !pause(ctx, retryPause) {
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
