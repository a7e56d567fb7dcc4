package scheduler

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/reprise/reprise/internal/state/command"
)

// patience is how long a loop may get nothing done before the node says so.
const patience = 5 * time.Second

// progress follows a loop that should come round at least every longestSleep.
type progress struct {
	mu sync.Mutex
	// at is when the loop last had nothing to do, or did it. It is zero before Run.
	at      time.Time
	refusal error
}

// propose commits commands, if there are any, and notes how that went.
func (p *progress) propose(ctx context.Context, log Log, commands []command.Command) (err error) {
	if len(commands) > 0 {
		_, err = log.Propose(ctx, commands...)
	}
	p.note(err)
	return err
}

func (p *progress) note(refusal error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.refusal = refusal
	if refusal == nil {
		p.at = time.Now()
	}
}

var errUnfinished = errors.New("its last pass is not yet in the log")

func (p *progress) check(job string) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.at.IsZero() || time.Since(p.at) < patience {
		return nil
	}
	return fmt.Errorf("the scheduler has made no progress with %s for %s: %w",
		job, time.Since(p.at).Truncate(time.Second), cmp.Or(p.refusal, errUnfinished))
}

// Stalled returns why Run has got nothing done for some seconds, or nil if it has.
func (s *Scheduler) Stalled() error {
	return cmp.Or(s.timing.check("schedules and leases"), s.stepping.check("the steps of runs"))
}

// reportStalls logs a stall when it begins, each minute while it lasts, and when it ends.
func (s *Scheduler) reportStalls(ctx context.Context) {
	ticker := time.NewTicker(time.Second)
	defer ticker.Stop()
	var reported time.Time
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		switch err := s.Stalled(); {
		case err != nil && time.Since(reported) >= time.Minute:
			s.logger.Error("the scheduler is stalled", "error", err)
			reported = time.Now()
		case err == nil && !reported.IsZero():
			s.logger.Info("the scheduler is making progress again")
			reported = time.Time{}
		}
	}
}
