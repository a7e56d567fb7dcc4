package fsm_test

import (
	"context"
	"testing"

	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/lang/calendar"
	"github.com/reprise/reprise/internal/leader/requests"
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/state/model"
	"github.com/reprise/reprise/internal/verify/sim"
)

// berlinLike returns a command that gives Berlin another zone's rules, as a host with other zone files would.
func berlinLike(s *sim.Scenario, other string) command.Command {
	_, rules, err := calendar.HostRules(other)
	s.Must(err)
	return command.Command{StoreZones: &command.StoreZones{Zones: []model.Zone{{Name: "Europe/Berlin", Rules: rules}}}}
}

const berlinAtThree = `cron: "0 3 * * *", timezone: europe/berlin`

func TestTheFirstRulesOfAZoneHoldForEveryLeader(t *testing.T) {
	sim.Play(t, func(s *sim.Scenario) {
		s.Schedule(berlinAtThree, "ok")
		s.Read(func(view fsm.View) { s.Is(view.Zones()[0].Name, "Europe/Berlin") })
		s.Do(berlinLike(s, "Europe/London"))
		s.Wait("4h")
		s.RunsAre("w", "2h0m0s")
	})
}

func TestAnUpdateOfZoneRulesMovesSchedulesAtOnce(t *testing.T) {
	sim.Play(t, func(s *sim.Scenario) {
		s.Do(berlinLike(s, "Europe/London"))
		s.Schedule(berlinAtThree, "ok")
		s.Is(sim.Since(s.Workflow("w").Schedule.Due), "3h0m0s")
		for _, want := range []string{"[Europe/Berlin]", "[]"} {
			s.Must(s.Ask(func(ctx context.Context, service *requests.Service) error {
				updated, err := service.UpdateZones(ctx, requests.Caller{})
				s.Is(updated, want)
				return err
			}))
		}
		s.Wait("2h")
		s.BeganAre("a@2h0m0s")
	})
}

func TestZoneRulesThatCannotBeReadAreRefused(t *testing.T) {
	s := sim.New(t)
	_, err := s.Try(command.Command{StoreZones: &command.StoreZones{Zones: []model.Zone{{Name: "Europe/Berlin", Rules: []byte("TZif")}}}})
	s.Says(err, "the rules of time zone Europe/Berlin cannot be read")
}
