package judge

import (
	"slices"
	"time"
)

// provenService is how long a cluster must have gone on taking writes for "missed" to be
// no excuse. Anything shorter could be a leader that fell before it could fire.
const provenService = 2 * time.Second

// claims is what is said of one instant.
type claims struct {
	// runs holds the ids known to the cluster or to the witness.
	runs    []string
	worked  bool
	catchUp bool
	reasons []string
}

// ledger holds claims by Unix time in nanoseconds.
type ledger map[int64]*claims

func (l ledger) at(t time.Time) *claims {
	if l[t.UnixNano()] == nil {
		l[t.UnixNano()] = &claims{}
	}
	return l[t.UnixNano()]
}

func (h *hearing) isOccurrence(t time.Time) bool {
	if h.Kind == Once {
		return t.Equal(h.First)
	}
	return !t.Before(h.First) && t.Sub(h.First)%h.Interval == 0
}

func (h *hearing) gatherClaims() ledger {
	l := ledger{}
	claim := func(run string, at time.Time) *claims {
		c := l.at(at)
		if !slices.Contains(c.runs, run) {
			c.runs = append(c.runs, run)
			if !h.isOccurrence(at) {
				h.violate(Restore, at, "run %s is for a time at which nothing was due", run)
			}
		}
		return c
	}
	for _, run := range h.Runs {
		claim(run.ID, run.ScheduledAt).catchUp = run.CatchUp
	}
	for _, e := range h.executions {
		claim(e.Run, e.ScheduledAt).worked = true
	}
	for _, skip := range h.Skips {
		switch {
		case h.Kind == Once:
			h.violate(Restore, skip.First, "a run-once workflow was recorded as %s; it must run late", skip.Reason)
		case !h.isOccurrence(skip.First) || !skip.Last.Equal(skip.First.Add(time.Duration(skip.Count-1)*h.Interval)):
			h.violate(Restore, skip.First, "a record of %d occurrences, up to %s, does not match the schedule", skip.Count, skip.Last)
		case skip.Last.After(h.history.Horizon.Add(time.Hour)):
			h.violate(Restore, skip.First, "occurrences up to %s, which has not come, were recorded as %s", skip.Last, skip.Reason)
		default:
			for at := skip.First; !at.After(skip.Last); at = at.Add(h.Interval) {
				l.at(at).reasons = append(l.at(at).reasons, skip.Reason)
			}
		}
	}
	return l
}

// lastOwed returns the last occurrence that must be accounted for.
func (h *hearing) lastOwed() time.Time {
	switch {
	case h.Kind == Once:
		return h.First
	case h.Times > 0 && len(h.Runs) >= h.Times:
		return slices.MaxFunc(h.Runs, func(a, b Run) int { return a.ScheduledAt.Compare(b.ScheduledAt) }).ScheduledAt
	}
	return h.history.Horizon
}

func (h *hearing) checkOccurrences() {
	l := h.gatherClaims()
	last := h.lastOwed()
	for at := h.First; !at.After(last); at = at.Add(max(h.Interval, 1)) {
		c := l.at(at)
		if h.Kind == Repeating && !at.After(h.Stored) && len(c.runs)+len(c.reasons) == 0 {
			continue
		}
		fate := h.fateOf(at, c)
		h.verdict.Occurrences = append(h.verdict.Occurrences, Occurrence{h.Name, at, fate})
		if fate == FateMade && h.mustBeMissed(at) {
			h.violate(Restore, at, "run %s is for an occurrence that was missed, against missed: %s", c.runs[0], h.Missed)
		}
	}
	if h.Kind == Repeating {
		for _, skip := range h.Skips {
			if !skip.Last.After(last) {
				h.checkExcuse(skip, l)
			}
		}
	}
	if h.Times > 0 {
		h.checkCount()
	}
}

func (h *hearing) fateOf(at time.Time, c *claims) Fate {
	switch {
	case len(c.runs) > 1:
		h.violate(Doubled, at, "one occurrence has runs %v", c.runs)
		return FateDoubled
	case len(c.runs)+len(c.reasons) > 1:
		h.violate(Doubled, at, "one occurrence is accounted for twice: runs %v, records %v", c.runs, c.reasons)
		return FateDoubled
	case c.worked:
		return FateMade
	case len(c.runs) == 1:
		h.await(Lost, at, "the cluster has run %s, and none of its tasks reached the witness", c.runs[0])
		return FateLost
	case len(c.reasons) == 0:
		h.await(Lost, at, "the occurrence has neither a run nor a record of why not")
		return FateLost
	case c.reasons[0] == "missed":
		return FateMissed
	}
	return FateSkipped
}

// mustBeMissed reports whether an occurrence and the next both fell inside an outage. It
// was then neither the only one due nor the latest.
func (h *hearing) mustBeMissed(at time.Time) bool {
	return h.Kind == Repeating && h.Missed != RunAll && slices.ContainsFunc(h.history.Outages, func(outage Period) bool {
		return at.After(outage.From) && at.Add(h.Interval).Before(outage.To)
	})
}

// checkExcuse keeps a cluster from passing by recording what it ought to have run.
func (h *hearing) checkExcuse(skip Skip, l ledger) {
	if skip.Reason == "overlap" && h.Exclusive {
		if !slices.ContainsFunc(h.Runs, func(r Run) bool { return r.ScheduledAt.Before(skip.First) }) {
			h.violate(Restore, skip.First, "an overlap was recorded with no earlier run")
		}
		return
	}
	following := l.at(skip.Last.Add(h.Interval))
	switch {
	case skip.Reason != "missed":
		h.violate(Restore, skip.First, "nothing in the drill explains the reason %q", skip.Reason)
	case touches(h.history.Punctual, skip.First, skip.Last):
		h.violate(Missed, skip.First, "%d occurrences were missed, and no node or link had failed", skip.Count)
	case h.Missed == RunAll:
		h.violate(Restore, skip.First, "%d occurrences were dropped, against missed: all", skip.Count)
	case h.Missed == RunLatest && !following.catchUp:
		h.await(Restore, skip.Last, "the newest missed occurrence was not run, against missed: latest")
	case h.Missed == SkipMissed && skip.Count == 1:
		h.violate(Restore, skip.First, "a lone occurrence within its grace was recorded as missed")
	case h.servedDuring(skip) >= provenService:
		h.violate(Restore, skip.First, "%d occurrences were recorded as missed while the cluster was taking writes", skip.Count)
	}
}

// servedDuring returns the longest stretch inside skip in which writes were acknowledged steadily.
func (h *hearing) servedDuring(skip Skip) (longest time.Duration) {
	var since, previous time.Time
	for _, write := range h.history.Writes {
		if write.Run == "" || write.Sent.Before(skip.First) || write.Acknowledged.After(skip.Last) {
			continue
		}
		if write.Acknowledged.Sub(previous) > provenService/4 {
			since = write.Acknowledged
		}
		previous = write.Acknowledged
		longest = max(longest, previous.Sub(since))
	}
	return longest
}

func (h *hearing) checkCount() {
	seen := len(groupBy(h.executions, func(e Execution) string { return e.Run }))
	report := h.await
	if max(seen, len(h.Runs), h.RunsMade) > h.Times {
		report = h.violate
	}
	if seen != h.Times || len(h.Runs) != h.Times || h.RunsMade != h.Times {
		report(Count, h.First, "times is %d; the witness saw %d runs, and the cluster lists %d and counts %d", h.Times, seen, len(h.Runs), h.RunsMade)
	} else if !h.Finished {
		report(Count, h.First, "all %d runs were made, and the schedule has not finished", h.Times)
	}
}
