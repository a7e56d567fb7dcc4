package judge

import "time"

// Arrival is a file that was put, whole, into the folder that the EachFile workflow watches.
type Arrival struct {
	Path string
	At   time.Time
}

// checkArrivals requires one run for each file, and no other.
func (h *hearing) checkArrivals() {
	runs := groupBy(h.Runs, func(r Run) string { return r.File })
	for _, arrival := range h.history.Arrivals {
		switch made := runs[arrival.Path]; {
		case len(made) == 0:
			h.await(Lost, arrival.At, "the file %s has no run", arrival.Path)
		case len(made) > 1:
			h.violate(Doubled, arrival.At, "the file %s has runs %s and %s", arrival.Path, made[0].ID, made[1].ID)
		}
		delete(runs, arrival.Path)
	}
	for path, made := range runs {
		h.violate(Restore, made[0].ScheduledAt, "run %s is for the file %q, which never arrived", made[0].ID, path)
	}
}
