package judge

import "time"

// Arrival is a file that was put, whole, into the folder that the EachFile workflow watches,
// or a webhook that was delivered to the EachDelivery workflow, once or more.
type Arrival struct {
	// Name is the file's path, or the delivery's serial.
	Name string
	At   time.Time
}

// checkArrivals requires one run for each arrival, and no other.
func (h *hearing) checkArrivals(noun string, arrivals []Arrival, madeFor func(Run) string) {
	runs := groupBy(h.Runs, madeFor)
	for _, arrival := range arrivals {
		switch made := runs[arrival.Name]; {
		case len(made) == 0:
			h.await(Lost, arrival.At, "the %s %s has no run", noun, arrival.Name)
		case len(made) > 1:
			h.violate(Doubled, arrival.At, "the %s %s has runs %s and %s", noun, arrival.Name, made[0].ID, made[1].ID)
		}
		delete(runs, arrival.Name)
	}
	for name, made := range runs {
		h.violate(Restore, made[0].ScheduledAt, "run %s is for the %s %q, which never arrived", made[0].ID, noun, name)
	}
}
