package drill

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/verify/drill/judge"
)

// hostile is a valid workflow that costs far more than it seems to. Each is sized to
// spare the machine even on a server with no defence: seconds of one processor, and 500 MiB.
type hostile struct {
	name string
	// body is the file but for its name and folder.
	body string
}

func hostileWorkflows(folder string) []hostile {
	return []hostile{
		// Two thousand million comparisons.
		{"slow-condition", tasks(1, "command: 'true', when: len(uniq(1..64000)) > 0")},
		// 64 MB of text.
		{"large-condition", tasks(1, `command: 'true', when: 'len(toJSON(reduce(1..16, [#acc, #acc], repeat("x", 1000)))) > 0'`)},
		// Each is within the limits of one expression, and all fall due together.
		{"many-conditions", tasks(100, "command: 'true', when: len(uniq(1..3000)) == 0")},
		{"many-tasks", tasks(limits.TasksPerWorkflow, "command: 'true', when: run.id == ''")},
		{"heavy-children", tasks(heavyChildren, "workflow: {name: heavy-child}") + heavyChild(folder)},
	}
}

// tasks returns a list of so many tasks with the same keys, none of which needs another.
func tasks(count int, keys string) string {
	var text strings.Builder
	text.WriteString("tasks:\n")
	for i := range count {
		fmt.Fprintf(&text, "  - {name: t%d, %s}\n", i, keys)
	}
	return text.String()
}

const heavyChildren = 256

// heavyChild returns a document whose default parameters, once for each child, are more than an entry holds.
func heavyChild(folder string) string {
	var text strings.Builder
	fmt.Fprintf(&text, "---\nname: heavy-child\nfolder: %s\nschedule: {overlap: allow}\n", folder)
	text.WriteString("variables: {done: false}\n" + tasks(1, "set: {done: 'true'}") + "params:\n")
	for i := range limits.EntryBytes/heavyChildren/limits.ValueBytes + 2 {
		fmt.Fprintf(&text, "  p%d: x%s\n", i, noise(limits.ValueBytes-100))
	}
	return text.String()
}

// runHostileWorkflows harms no node or link, so nothing excuses a missed occurrence or a lost lease.
func runHostileWorkflows(ctx context.Context, r *Rig) error {
	if err := r.beginAtWork(ctx, r.Cluster.Nodes...); err != nil {
		return err
	}
	began := time.Now()
	defer func() {
		beside := judge.Period{From: began, To: time.Now()}
		r.trial.punctual, r.trial.unbroken = append(r.trial.punctual, beside), append(r.trial.unbroken, beside)
	}()
	for _, w := range hostileWorkflows(r.trial.folder) {
		if err := r.trial.runToEnd(ctx, w); err != nil {
			return err
		}
		if _, err := r.trial.awaitFiring(ctx, time.Now()); err != nil {
			return err
		}
		if schedule, err := r.trial.api.Schedule(ctx, r.trial.path(tickName), nil); err == nil && missedSince(schedule, began) {
			break // the verdict is certain, and the next would only load the machine
		}
	}
	return nil
}

// runToEnd stores and starts a workflow, and waits until its run has ended, well or badly.
func (t *trial) runToEnd(ctx context.Context, w hostile) error {
	if err := t.store(ctx, fmt.Sprintf("name: %s\nfolder: %s\n%s", w.name, t.folder, w.body)); err != nil {
		return err
	}
	var run *client.Run
	if err := untilAnswered(ctx, w.name+" to start", func(ctx context.Context) (err error) {
		run, err = t.api.Start(ctx, t.path(w.name), nil)
		return err
	}); err != nil {
		return err
	}
	return until(ctx, "the run of "+w.name+" to end", func(ctx context.Context) bool {
		now, err := t.api.WaitRun(ctx, run.ID, nil)
		return err == nil && now.State.Ended()
	})
}

func missedSince(schedule *client.Schedule, since time.Time) bool {
	return slices.ContainsFunc(schedule.Skipped, func(skip client.Skip) bool { return skip.Last.After(since) })
}
