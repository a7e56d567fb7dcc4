package model

import (
	"math/rand/v2"
	"testing"

	"github.com/reprise/reprise/internal/lang/calendar"
	"github.com/reprise/reprise/internal/limits"
)

func TestADateIsRememberedForTheFullTimeAfterItWasAdded(t *testing.T) {
	for seed := range uint64(10) {
		random, added := rand.New(rand.NewPCG(seed, 15)), map[calendar.Date]calendar.Date{}
		var set DateSet
		const first, last = calendar.Date(740_000), calendar.Date(741_500)
		for today := first; today < last; today++ {
			date := today - calendar.Date(random.IntN(3))
			if today < first+500 && random.IntN(100) == 0 {
				date -= calendar.Date(random.IntN(2_000))
			}
			if random.IntN(10) == 0 {
				set = set.Without(date)
				delete(added, date)
			} else if !set.Has(date) {
				set, added[date] = set.With(date, today), today
			}
			for date := today - 2_100; today%20 == 0 && date < today+100; date++ {
				if day, in := added[date]; set.Has(date) && !in || !set.Has(date) && in && today-day <= limits.DateMemoryDays {
					t.Fatalf("seed %d, on %s: has %s: %t; it was added on %q", seed, today, date, set.Has(date), day)
				}
			}
		}
		if len(set.Words) > 8 {
			t.Errorf("seed %d: the set has grown to %d words", seed, len(set.Words))
		}
	}
}
