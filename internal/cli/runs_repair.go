package cli

import (
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/reprise/reprise/client"
)

func newTaskCommand() *cobra.Command {
	return parentCommand(&cobra.Command{
		Use:   "task",
		Short: "Repair one task of a run: succeed, skip, retry, kill, hold or release",
		Long: `Repair one task of a run, or one item of a for_each task.

succeed, skip and retry also reopen a run that has ended without success. Each action is
shown on the task, with who did it and why.`,
		Example: "  reprise task retry 42 'load[3]' --wait\n  reprise task succeed 42 extract --set rows=120 -m \"loaded by hand\"",
	},
		taskCommand(client.ActionSucceed, "Make a task count as succeeded, so that what follows it goes on", `extract --set rows=120 -m "loaded by hand"`),
		taskCommand(client.ActionSkip, "Have a task passed like a disabled one", `mail -m "nobody needs it today"`),
		taskCommand(client.ActionRetry, "Run a failed task again now, while the rest of the run goes on", `'load[3]' --wait`),
		taskCommand(client.ActionKill, "Stop one task, which fails", `extract -m "it hangs"`),
		taskCommand(client.ActionHold, "Keep a task that has not begun from starting", `publish -m "until the totals are checked"`),
		taskCommand(client.ActionRelease, "Take back a hold, or a skip that has yet to happen", "publish"),
	)
}

var pastTense = map[client.Action]string{
	client.ActionSucceed: "Marked a task as succeeded", client.ActionSkip: "Asked to skip a task", client.ActionRetry: "Retried a task",
	client.ActionKill: "Asked to kill a task", client.ActionHold: "Held a task", client.ActionRelease: "Released a task",
}

func taskCommand(action client.Action, short, example string) *cobra.Command {
	cmd := &cobra.Command{
		Use:               string(action) + " RUN TASK",
		Short:             short,
		Example:           fmt.Sprintf("  reprise task %s 42 %s", action, example),
		Args:              positional("RUN", "TASK"),
		ValidArgsFunction: completeArgs(runsIn(), tasksWhere(func(task client.Task) bool { return task.State != client.TaskSucceeded })),
	}
	outputs := keyValues{}
	comment := cmd.Flags().StringP("comment", "m", "", "`text` that says why, which is shown on the task")
	if action == client.ActionSucceed {
		cmd.Flags().Var(outputs, "set", "an output of the task; repeat the flag for more")
	}
	addWaitFlag(cmd)
	return runCommand(cmd, pastTense[action]+" in", func(ctx context.Context, api *client.Client, args []string) (*client.Run, error) {
		run, err := api.RepairTask(ctx, client.RunID(args[0]), args[1], action, &client.RepairOptions{Comment: *comment, Outputs: client.Values(outputs)})
		out := newPrinter(cmd)
		if err != nil || out.json {
			return run, err
		}
		i := slices.IndexFunc(run.Tasks, func(task client.Task) bool { return task.Name == args[1] })
		if action == client.ActionSkip && i >= 0 && run.Tasks[i].State == client.TaskPending {
			out.notes.linef("Task %s is passed when its turn comes, so what follows it still waits for its needs.", args[1])
		}
		if action == client.ActionRetry {
			noteOutdated(out, run)
		}
		return run, nil
	})
}

// printRepairs lists what operators have done to a run's tasks, in the order of time.
func printRepairs(out *printer, run *client.Run) {
	type repairOf struct {
		client.Repair
		task string
	}
	var repairs []repairOf
	add := func(task client.Task) {
		for _, repair := range task.Repairs {
			repairs = append(repairs, repairOf{repair, task.Name})
		}
	}
	for _, task := range run.Tasks {
		if add(task); task.Items != nil {
			for _, item := range task.Items.Listed {
				add(item)
			}
		}
	}
	if len(repairs) == 0 {
		return
	}
	slices.SortStableFunc(repairs, func(a, b repairOf) int { return a.At.Compare(b.At) })
	rows := newTable("WHEN", "TASK", "ACTION", "BY", "WHY")
	for _, repair := range repairs {
		rows.addText(localTime(repair.At), repair.task, string(repair.Action), orNone(repair.By), orNone(repair.Comment))
	}
	out.heading("Repairs")
	out.table(rows)
}

// isPassed reports whether the flow has gone past a task, whatever became of its attempts.
func isPassed(task client.Task) bool {
	return task.State == client.TaskSucceeded || task.State == client.TaskSkipped
}

func isHeld(task client.Task) bool {
	return task.State == client.TaskPending && len(task.Repairs) > 0 && task.Repairs[len(task.Repairs)-1].Action == client.ActionHold
}
