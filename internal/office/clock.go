package office

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/reprise/reprise/internal/limits"
)

// clockGuard notices when the wall clock has stepped since the peers last vouched for it.
type clockGuard struct {
	clock func() time.Time
	wall  time.Time
	since time.Time
}

func (g *clockGuard) reset() { g.wall, g.since = g.clock().Round(0), time.Now() }

func (g *clockGuard) stepped() bool {
	return (g.clock().Round(0).Sub(g.wall) - time.Since(g.since)).Abs() > limits.ClockSkew
}

// vouchForClock returns the members' greetings once they bear out this node's clock, or
// nil when the term ends. Until then nothing is written: one entry from a clock that is a
// year ahead would record a year of occurrences as missed.
func (o *Office) vouchForClock(ctx context.Context, guard *clockGuard) []greeting {
	for warned := false; ; {
		guard.reset()
		if heard := o.callRoll(ctx); heard != nil {
			reference := referenceClock(heard)
			if reference.ahead.Abs() <= limits.ClockSkew {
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
