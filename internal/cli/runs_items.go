package cli

import (
	"context"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/internal/limits"
)

func newItemsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "items RUN TASK",
		Short: "List the items of a for_each task",
		Example: `  reprise items 42 load
  reprise items 42 load --state failed,aborted -o json | jq -r '.items[].item.value'`,
		Args:              positional("RUN", "TASK"),
		ValidArgsFunction: completeArgs(runsIn(), taskNames),
	}
	states := cmd.Flags().StringSlice("state", nil, "only items in these `states`")
	return clientCommand(cmd, func(ctx context.Context, api *client.Client, out *printer, args []string) error {
		options := &client.ItemsOptions{PageOptions: client.PageOptions{Limit: limits.PageItems}}
		for _, state := range *states {
			options.States = append(options.States, client.TaskState(state))
		}
		page := client.Page[client.Task]{Items: []client.Task{}}
		for item, err := range api.Items(ctx, client.RunID(args[0]), args[1], options) {
			if err != nil {
				return err
			}
			page.Items = append(page.Items, item)
		}
		return out.result(page, func() {
			if len(page.Items) == 0 {
				out.notes.linef("No items.")
				return
			}
			out.table(itemTable(page.Items))
		})
	})
}

func itemTable(items []client.Task) *table {
	rows := newTable("ITEM", "VALUE", "STATE", "ATTEMPTS", "NODE", "TIME", "NOTE")
	for _, item := range items {
		last, attempts := lastAttempt(item), none
		if last.Number > 0 {
			attempts = strconv.Itoa(last.Number)
		}
		rows.add(plain(item.Name), plain(itemValue(item.Item)), stateCell(item.State), plain(attempts),
			plain(orNone(last.Node)), plain(elapsed(last.StartedAt, last.EndedAt)), plain(taskNote(item)))
	}
	return rows
}

// itemValue keeps a value on one line, and quotes one that would not be seen for what it is.
func itemValue(item *client.Item) string {
	if plainWord.MatchString(item.Value) {
		return brief(item.Value)
	}
	return brief(strconv.Quote(item.Value))
}

// printItems lists, for each for_each task, the items that need a look.
func printItems(out *printer, run *client.Run) {
	for _, task := range run.Tasks {
		if task.Items == nil || len(task.Items.Listed) == 0 {
			continue
		}
		out.line()
		out.table(itemTable(task.Items.Listed))
		if len(task.Items.Listed) < task.Items.Count {
			out.linef("All %d: reprise items %s %s", task.Items.Count, run.ID, shellWord(task.Name))
		}
	}
}

// withListedItems returns a run's tasks with, in place of each that has items, those that need a look.
func withListedItems(run *client.Run) (tasks []client.Task) {
	for _, task := range run.Tasks {
		if task.Items == nil || task.Items.Counts[client.TaskPending] == task.Items.Count {
			tasks = append(tasks, task)
		} else {
			tasks = append(tasks, task.Items.Listed...)
		}
	}
	return tasks
}

// itemFollower reads the items of a run that is looked at again and again, without going through all of them each time.
type itemFollower struct {
	api *client.Client
	// from holds, by task, the first item that may still get another attempt without an operator.
	from map[string]int
}

// read returns the items of a task that may have changed since the last call. Once the run has settled, that is all.
func (f *itemFollower) read(ctx context.Context, run *client.Run, task client.Task) (items []client.Task, _ error) {
	settled := run.State.Settled()
	options := &client.ItemsOptions{PageOptions: client.PageOptions{Limit: limits.PageItems}}
	if !settled {
		options.From = f.from[task.Name]
		options.States = []client.TaskState{client.TaskRunning, client.TaskWaiting, client.TaskSucceeded, client.TaskFailed, client.TaskAborted, client.TaskUnknown, client.TaskSkipped}
	}
	for item, err := range f.api.Items(ctx, run.ID, task.Name, options) {
		if err != nil {
			return nil, err
		}
		items = append(items, item)
		over := item.State != client.TaskRunning && item.State != client.TaskWaiting && item.State != client.TaskAborted
		if over && item.Item.Number == f.from[task.Name] {
			f.from[task.Name]++
		}
	}
	return items, nil
}
