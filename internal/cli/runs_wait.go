package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/reprise/reprise/client"
)

func newWaitCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "wait RUN",
		Short: "Show a run's progress until it ends or is suspended",
		Long: `Show a run's progress until it ends or is suspended, and exit with 1 unless it succeeded.

The wait lasts through a change of leader, and through two minutes with no cluster.`,
		Example:           "  reprise wait 42\n  reprise wait 42 --timeout 10m && ./publish.sh",
		Args:              positional("RUN"),
		ValidArgsFunction: completeArgs(runsIn(liveStates...)),
	}
	timeout := cmd.Flags().Duration("timeout", 0, "give up after this long; the run goes on")
	return clientCommand(cmd, func(ctx context.Context, api *client.Client, out *printer, args []string) error {
		if *timeout < 0 {
			return usagef("--timeout cannot be negative")
		}
		if *timeout > 0 {
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeoutCause(ctx, *timeout, fmt.Errorf("run %s has not ended after %s", args[0], *timeout))
			defer cancel()
		}
		return waitForRun(ctx, api, out, client.RunID(args[0]))
	})
}

// waitForRun shows progress on standard error and the settled run on standard output.
func waitForRun(ctx context.Context, api *client.Client, out *printer, id client.RunID) error {
	var options client.WaitOptions
	if !out.json {
		options.Progress = (&progress{out: out.notes, shown: map[string]taskMark{}}).show
	}
	run, err := api.WaitRun(ctx, id, &options)
	switch {
	case err != nil && ctx.Err() != nil:
		out.notes.linef("The run goes on. Wait again with: reprise wait %s", id)
		if errors.Is(ctx.Err(), context.DeadlineExceeded) {
			return context.Cause(ctx)
		}
		return ctx.Err()
	case err != nil:
		return fmt.Errorf("waiting for run %s: %w", id, err)
	}
	err = out.result(run, func() {
		if run.State == client.RunSucceeded {
			out.line(plain("Run "+string(run.ID)+" "), stateCell(run.State), plain(" in "+elapsed(run.StartedAt, run.EndedAt)+". Its output: reprise logs "+string(run.ID)))
			return
		}
		out.notes.line()
		printStatus(ctx, api, out, run)
	})
	if err == nil && run.State != client.RunSucceeded {
		return exitWith(exitFailure)
	}
	return err
}

// progress prints a line for each change that it sees, so that it suits a log file too.
type progress struct {
	out   *printer
	state client.RunState
	shown map[string]taskMark
}

// taskMark is what must change for a task to get a new line.
type taskMark struct {
	state    client.TaskState
	attempts int
	reason   string
	// twentieths is how far the items of a for_each task have got. Their counts change too often for a line each.
	twentieths int
}

func markOf(task client.Task) taskMark {
	mark := taskMark{state: task.State, attempts: len(task.Attempts), reason: task.Reason}
	if last := lastAttempt(task); last.Polls > 0 && last.EndedAt.IsZero() { // a line for each try would bury the rest
		mark.state, mark.reason = client.TaskWaiting, ""
	}
	if items := task.Items; items != nil {
		left := items.Counts[client.TaskPending] + items.Counts[client.TaskRunning] + items.Counts[client.TaskWaiting]
		mark.reason, mark.twentieths = "", 20*left/max(items.Count, 1)
	}
	return mark
}

func (p *progress) show(run *client.Run) {
	width := 0
	var changed []client.Task
	troubled := slices.DeleteFunc(withListedItems(run), func(task client.Task) bool { return task.Item == nil || !wentWrong(lastAttempt(task)) })
	for _, task := range slices.Concat(run.Tasks, troubled) {
		width = max(width, len(task.Name))
		mark := markOf(task)
		if task.State != client.TaskPending && p.shown[task.Name] != mark {
			changed = append(changed, task)
		}
		p.shown[task.Name] = mark
	}
	now := time.Now()
	slices.SortStableFunc(changed, func(a, b client.Task) int { return changedAt(a, now).Compare(changedAt(b, now)) })
	for _, task := range changed {
		p.out.line(clockCell(changedAt(task, now)), paddedState(task.State), plain(fmt.Sprintf("%-*s  %s", width, task.Name, progressNote(task))))
		if awaitsPerson(task) {
			p.out.linef("%10s%s", "", approveCommand(run.ID, task))
		}
	}
	if run.State != p.state && run.State != client.RunRunning && !run.State.Settled() {
		p.out.line(clockCell(now), paddedState(run.State), plain("the run  "+brief(run.Cause)))
	}
	p.state = run.State
}

// changedAt is when a task came into its state, or now if it keeps no such time.
func changedAt(task client.Task, now time.Time) time.Time {
	last := lastAttempt(task)
	switch {
	case !last.EndedAt.IsZero():
		return last.EndedAt
	case !last.StartedAt.IsZero() && task.Items == nil && last.Polls == 0:
		return last.StartedAt
	}
	return now
}

func progressNote(task client.Task) string {
	var parts []string
	if task.Item != nil {
		parts = append(parts, itemValue(task.Item))
	}
	last := lastAttempt(task)
	if !last.EndedAt.IsZero() && task.State == last.State {
		parts = append(parts, elapsed(last.StartedAt, last.EndedAt))
	}
	if task.State == client.TaskRunning && last.Node != "" {
		parts = append(parts, "on "+last.Node)
	}
	if last.Number > 1 {
		parts = append(parts, fmt.Sprintf("attempt %d", last.Number))
	}
	if note := taskNote(task); note != "" {
		parts = append(parts, note)
	}
	return strings.Join(parts, ", ")
}

func clockCell(t time.Time) cell { return cell{t.Local().Format(time.TimeOnly) + "  ", faint} }

func paddedState[State ~string](state State) cell {
	c := stateCell(state)
	c.text = fmt.Sprintf("%-10s  ", c.text)
	return c
}
