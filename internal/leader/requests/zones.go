package requests

import (
	"bytes"
	"context"

	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/lang/calendar"
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/state/model"
)

// UpdateZones replaces the cluster's zone rules by this host's, and returns the zones in which they differed.
func (s *Service) UpdateZones(ctx context.Context, caller Caller) (updated []string, err error) {
	updated = []string{}
	_, err = s.planned(ctx, caller, func(model.Time) (*command.Command, error) {
		store := &command.StoreZones{Replace: true}
		for _, zone := range read(s.stored, fsm.View.Zones) {
			_, rules, err := calendar.HostRules(zone.Name)
			if err != nil {
				return nil, refuse(command.Conflict, "the leader cannot read time zone %s: %v", zone.Name, err)
			}
			if !bytes.Equal(rules, zone.Rules) {
				store.Zones, updated = append(store.Zones, model.Zone{Name: zone.Name, Rules: rules}), append(updated, zone.Name)
			}
		}
		return &command.Command{StoreZones: store}, nil
	})
	return updated, err
}
