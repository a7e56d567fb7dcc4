package scheduler

import (
	"github.com/reprise/reprise/internal/lang/calendar"
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/state/model"
)

// zonesPerPass keeps a file that names every zone from delaying a firing.
const zonesPerPass = 8

// keepZones makes this pass plan by the cluster's zone rules, and gives the cluster this host's for a new zone.
func (p *pass) keepZones() {
	zones := p.view.ParsedZones()
	calendar.UseZones(zones)
	if zones != p.zones {
		p.zones = zones
		clear(p.series)
	}
	store := &command.StoreZones{}
	for key := range p.view.ZonesToStore() {
		if name, rules, err := calendar.HostRules(key); err == nil { // plan reports a zone that this host lacks
			store.Zones = append(store.Zones, model.Zone{Name: name, Rules: rules})
		}
		if len(store.Zones) == zonesPerPass {
			break
		}
	}
	if len(store.Zones) > 0 {
		p.propose(command.Command{StoreZones: store})
	}
}
