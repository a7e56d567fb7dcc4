package drill

import (
	"context"
	"fmt"
	"time"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/internal/verify/drill/judge"
)

// The canaries that depend on each other's dates. The drill starts all but the last, for one date after another.
const (
	waiterName   = "dated-wait"
	firstFeed    = "feed-a"
	secondFeed   = "feed-b"
	gathererName = "dated-all"

	dateInterval = 700 * time.Millisecond
	// firstYear leaves room for four hours of dates before today.
	firstYear = 1971
)

func (t *trial) datedCanaries() []canary {
	needs := []string{t.path(firstFeed), t.path(secondFeed)}
	return []canary{
		{Spec: judge.Spec{Name: firstFeed}, tasks: oneRequest},
		{Spec: judge.Spec{Name: secondFeed}, tasks: oneRequest},
		{Spec: judge.Spec{Name: waiterName, Needs: needs}, tasks: oneRequest},
		{Spec: judge.Spec{Name: gathererName, Needs: needs, Gathers: true}, tasks: oneRequest},
	}
}

// dependencies returns the keys of a canary that come before its tasks, the wait tasks, and the needs of its first task.
func (c *canary) dependencies() (trigger, waits, needs string) {
	switch {
	case len(c.Needs) == 0:
	case c.Gathers:
		trigger = fmt.Sprintf("trigger: {all: [%s, %s]}\n", c.Needs[0], c.Needs[1])
	default:
		waits = fmt.Sprintf("  - {name: a, wait: {workflow: %s}}\n  - {name: b, wait: {workflow: %s}}\n", c.Needs[0], c.Needs[1])
		needs = "    needs: [a, b]\n"
	}
	return trigger, waits, needs
}

// startDate starts the waiter first, so that it has something to wait for. A start that is lost leaves it waiting, which the judge reports.
func (t *trial) startDate(ctx context.Context, serial int) {
	date := time.Date(firstYear, time.January, serial, 0, 0, 0, 0, time.UTC).Format(time.DateOnly)
	for _, name := range []string{waiterName, firstFeed, secondFeed} {
		_ = untilAnswered(ctx, "a start", func(ctx context.Context) error {
			_, err := t.api.Start(ctx, t.path(name), &client.StartOptions{Date: date})
			return err
		})
	}
}
