package scheduler

import (
	"context"
	"slices"
	"time"

	"github.com/reprise/reprise/catchup"
	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/leader/forecast"
	"github.com/reprise/reprise/internal/sleep"
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/state/model"
)

const (
	deadlinesPerPass = 128
	forecastPeriod   = time.Second
	// forecastRest is how many times as long as a forecast took the leader waits before the next.
	forecastRest = 20
)

func (p *pass) checkDeadlines() {
	checked := 0
	for at, w := range p.view.DeadlinesDue() {
		if at > p.now {
			p.wakeAt(at)
			return
		}
		checked++
		if checked > deadlinesPerPass {
			return
		}
		// With a schedule that cannot be read here, the cursor stays and nothing is lost.
		from := w.Deadlines.Checked
		c := &command.CheckDeadlines{Workflow: w.ID, Epoch: w.Schedule.Epoch, From: from, Through: from, Due: p.now.Add(retryBroken)}
		if series, err := p.seriesOf(w); err == nil {
			c = catchup.CheckDeadlines(w, series, p.view.RunsOf(w, 0), p.now)
		}
		p.propose(command.Command{CheckDeadlines: c})
	}
}

// risks returns a warning for each deadline that this forecast and the one before it both expect to be missed. One
// forecast alone may have caught the state between two entries, such as a success and the run that it triggers.
func (s *Scheduler) risks(now model.Time) (commands []command.Command, err error) {
	var wanted bool
	s.machine.Read(func(view fsm.View) { wanted = view.WarnsOfRisks() && !view.SafeMode() })
	suspected := s.suspected
	s.suspected = nil
	if !wanted {
		return nil, nil
	}
	risks, err := forecast.Risks(s.machine.Freeze(), now)
	s.suspected = make(map[model.WorkflowID]model.Time, len(risks))
	for _, risk := range risks {
		s.suspected[risk.Workflow] = risk.Deadline
		if suspected[risk.Workflow] == risk.Deadline {
			commands = append(commands, command.Command{AtRisk: risk})
		}
	}
	return commands, err
}

// keepForecasting has a loop of its own, so that no forecast can delay a firing.
func (s *Scheduler) keepForecasting(ctx context.Context, log Log, clock func() time.Time) {
	var reported time.Time
	for rest := forecastPeriod; sleep.For(ctx, rest) == nil; {
		began := time.Now()
		commands, err := s.risks(model.TimeOf(clock()))
		rest = max(forecastPeriod, forecastRest*time.Since(began))
		if err != nil && time.Since(reported) >= time.Hour {
			s.logger.Error("no at_risk can be sent", "error", err)
			reported = time.Now()
		}
		for batch := range slices.Chunk(commands, deadlinesPerPass) {
			_, _ = log.Propose(ctx, batch...) // what was lost is found again
		}
	}
}
