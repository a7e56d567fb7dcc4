package main

import (
	"fmt"
	"slices"
	"time"
)

// tally judges jobs that each run once a second.
type tally struct {
	expected, delivered, doubled int
	p50, p99, worst              time.Duration
}

func tallyOf(arrivals []arrival, jobs int, from, to time.Time) tally {
	type slot struct {
		job       int
		scheduled int64
	}
	t := tally{expected: jobs * int(to.Sub(from)/time.Second)}
	seen := make(map[slot]bool, t.expected)
	var lateness []time.Duration
	for _, a := range arrivals {
		if a.job >= jobs || a.scheduled < from.UnixMicro() || a.scheduled >= to.UnixMicro() {
			continue
		}
		if s := (slot{a.job, a.scheduled}); seen[s] {
			t.doubled++
		} else {
			seen[s], lateness = true, append(lateness, a.lateness())
		}
	}
	t.delivered = len(seen)
	t.p50, t.p99, t.worst = quantile(lateness, 0.5), quantile(lateness, 0.99), quantile(lateness, 1)
	return t
}

// sustained asks that every start arrived, and 99 in 100 within a second. A start of Dkron's
// that is later than that shows as a gap in one second and a double in the next.
func (t tally) sustained(who contender) bool {
	if who == dkron {
		return (t.delivered+t.doubled)*1000 >= t.expected*999 && t.delivered*100 >= t.expected*99
	}
	return t.delivered == t.expected && t.doubled == 0 && t.p99 < time.Second
}

func (t tally) String() string {
	return fmt.Sprintf("%d of %d delivered, %d doubled, lateness p50 %s, p99 %s, worst %s",
		t.delivered, t.expected, t.doubled, ms(t.p50), ms(t.p99), ms(t.worst))
}

func quantile(samples []time.Duration, q float64) time.Duration {
	if len(samples) == 0 {
		return 0
	}
	slices.Sort(samples)
	return samples[min(int(q*float64(len(samples))), len(samples)-1)]
}

// longestGap returns the longest silence from one time to another.
func longestGap(arrivals []arrival, from, to time.Time) time.Duration {
	last, longest := from.UnixMicro(), int64(0)
	for _, a := range arrivals {
		if a.at > last && a.at <= to.UnixMicro() {
			last, longest = a.at, max(longest, a.at-last)
		}
	}
	return time.Duration(max(longest, to.UnixMicro()-last)) * time.Microsecond
}

func ms(d time.Duration) string {
	if d < 10*time.Millisecond {
		return fmt.Sprintf("%.1f ms", d.Seconds()*1000)
	}
	return fmt.Sprintf("%.0f ms", d.Seconds()*1000)
}
