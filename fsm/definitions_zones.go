package fsm

import (
	"bytes"
	"iter"

	"github.com/reprise/reprise/internal/lang/calendar"
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/state/model"
)

// storeZones keeps the rules of time zones, so that every leader reads a local time alike.
func (s *state) storeZones(c *command.StoreZones) command.Outcome {
	for _, zone := range c.Zones {
		if _, err := (*calendar.Zones)(nil).With(zone.Name, zone.Rules); err != nil {
			return command.Refuse(command.Invalid, "the rules of time zone %s cannot be read", zone.Name)
		}
	}
	for _, zone := range c.Zones {
		key := calendar.ZoneKey(zone.Name)
		old, known := s.zones.Get(key)
		if known && (!c.Replace || bytes.Equal(old.Rules, zone.Rules)) {
			continue
		}
		_ = s.keepZone(zone) // it was read above
		if known {
			s.planAgain(key)
		}
	}
	return done
}

func (s *state) keepZone(zone model.Zone) error {
	parsed, err := s.parsedZones.With(zone.Name, zone.Rules)
	if err == nil {
		s.parsedZones = parsed
		s.zones.Set(calendar.ZoneKey(zone.Name), zone)
	}
	return err
}

// planAgain has the planner look at a zone's schedules at once, as their next times may have moved.
func (s *state) planAgain(zone string) {
	for id := range s.zoneUsers.with(zone) {
		w := s.editWorkflow(id)
		s.replanDeadlines(w)
		if !w.Rules().Continuous {
			w.Schedule.Due = min(w.Schedule.Due, s.Now)
			w.Schedule.Epoch++
			s.relist(w)
		}
	}
}

// Zones returns the time zones whose rules the cluster stores, by name.
func (v View) Zones() []model.Zone { return v.s.zones.Values() }

// ParsedZones returns the same, ready for use. The pointer changes only when they do.
func (v View) ParsedZones() *calendar.Zones { return v.s.parsedZones }

// ZonesToStore yields the zones that a schedule names and whose rules the cluster should store, but does not yet.
func (v View) ZonesToStore() iter.Seq[string] {
	return func(yield func(string) bool) {
		for after, more := "", v.s.rules().storesZones; more; {
			more = false
			for key := range v.s.zoneUsers.from(after + "\x00") {
				_, stored := v.s.zones.Get(key)
				after, more = key, stored || yield(key)
				break
			}
		}
	}
}
