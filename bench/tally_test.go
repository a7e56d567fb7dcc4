package main

import (
	"testing"
	"time"
)

func TestARateHoldsOnlyIfEveryStartArrivesOnceAndInTime(t *testing.T) {
	from := time.Unix(1000, 0)
	start := func(job int, second, lateMs int64) arrival {
		scheduled := from.UnixMicro() + second*1e6
		return arrival{job: job, scheduled: scheduled, at: scheduled + lateMs*1000}
	}
	three := []arrival{start(0, 0, 5), start(1, 0, 5), start(0, 1, 5)}
	for name, c := range map[string]struct {
		rest []arrival
		want bool
	}{
		"complete":          {[]arrival{start(1, 1, 5)}, true},
		"one lost":          {nil, false},
		"outside the range": {[]arrival{start(1, 2, 5)}, false},
		"one doubled":       {[]arrival{start(1, 1, 5), start(1, 1, 6)}, false},
		"too late":          {[]arrival{start(1, 1, 1200)}, false},
	} {
		got := tallyOf(append(c.rest, three...), 2, from, from.Add(2*time.Second))
		if got.sustained(reprise) != c.want {
			t.Errorf("%s: sustained is %t for %s", name, !c.want, got)
		}
	}
}

func TestASilenceThatNeverEndsIsAGap(t *testing.T) {
	from := time.Unix(1000, 0)
	arrivals := []arrival{{at: from.UnixMicro() + 100_000}}
	if got := longestGap(arrivals, from, from.Add(time.Second)); got != 900*time.Millisecond {
		t.Errorf("the longest gap is %s", got)
	}
}
