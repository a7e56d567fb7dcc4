package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/workflow"
)

// How much of a large run is spelt out. The table of tasks is always whole.
const (
	childrenShown  = 10
	failuresShown  = 10
	attemptsShown  = 5
	tailLinesShown = 15
)

func newStatusCommand() *cobra.Command {
	return clientCommand(&cobra.Command{
		Use:   "status RUN",
		Short: "Show a run's tasks, what went wrong and what to type next",
		Long: `Show a run's tasks, what went wrong and what to type next.

Tasks are listed by step: each comes after all that it needs, and those of one step can
run side by side. Child runs that have not succeeded are shown below their parent.`,
		Example:           "  reprise status 42\n  reprise status 42 -o json | jq -r .state",
		Args:              positional("RUN"),
		ValidArgsFunction: completeArgs(runsIn()),
	}, func(ctx context.Context, api *client.Client, out *printer, args []string) error {
		run, err := api.Run(ctx, client.RunID(args[0]))
		if err != nil {
			return err
		}
		return out.result(run, func() { printStatus(ctx, api, out, run) })
	})
}

func printStatus(ctx context.Context, api *client.Client, out *printer, run *client.Run) {
	out.table(runFields(run))
	family := []*client.Run{run}
	for i := 0; i < len(family); i++ {
		member := family[i]
		if i > 0 {
			out.heading(fmt.Sprintf("Child run %s of %s, from task %s: %s", member.ID, member.Workflow, member.ParentTask, member.State))
		}
		out.line()
		out.table(taskGraph(member.Tasks))
		printItems(out, member)
		printFailures(out, member)
		printRepairs(out, member)
		for _, task := range withListedItems(member) {
			if task.Child == "" || task.State == client.TaskSucceeded || len(family) > childrenShown {
				continue
			}
			if child, err := api.Run(ctx, task.Child); err != nil {
				out.notes.linef("Child run %s cannot be shown: %v", task.Child, err)
			} else {
				family = append(family, child)
			}
		}
	}
	steps := printChains(ctx, api, out, family)
	if steps.rows = append(steps.rows, nextSteps(family).rows...); len(steps.rows) > 0 {
		out.heading("Next")
		out.table(steps)
	}
}

func runFields(run *client.Run) *table {
	fields := newTable()
	fields.field("Run", fmt.Sprintf("%s of %s, revision %d", run.ID, run.Workflow, run.Revision))
	state := stateCell(run.State)
	if run.Recoverable {
		state.text += ", recoverable"
	}
	if run.Overrun {
		state.text += ", past its deadline"
	}
	fields.add(cell{"State", faint}, state)
	fields.field("Cause", run.Cause)
	fields.field("Trigger", origin(run))
	fields.field("File", safe(run.File))
	fields.field("Date", run.Date)
	if run.ScheduledAt.Unix() != run.StartedAt.Unix() {
		fields.field("Scheduled", localTime(run.ScheduledAt))
	}
	if !run.EndedAt.IsZero() && !run.StartedAt.IsZero() {
		fields.field("Started", localTime(run.StartedAt)+", took "+elapsed(run.StartedAt, run.EndedAt))
	} else if !run.StartedAt.IsZero() {
		fields.field("Started", localTime(run.StartedAt)+", "+fromNow(run.StartedAt))
	}
	if run.Recoveries > 0 {
		fields.field("Recoveries", fmt.Sprintf("%d automatic", run.Recoveries))
	}
	if !run.RecoverAt.IsZero() {
		fields.field("Recovers", fromNow(run.RecoverAt))
	}
	fields.field("Parameters", briefPairs(run.Params, "\n"))
	fields.field("Variables", briefPairs(run.Variables, "\n"))
	return fields
}

func briefPairs(values map[string]string, separator string) string {
	list := pairs(values)
	for i, pair := range list {
		list[i] = brief(pair)
	}
	return strings.Join(list, separator)
}

func origin(run *client.Run) string {
	words := run.Trigger
	if run.Parent != "" {
		words += fmt.Sprintf(", task %s of run %s", run.ParentTask, run.Parent)
	}
	if run.Source != "" {
		words += ", after run " + string(run.Source)
	}
	if run.By != "" {
		words += ", by " + run.By
	}
	return words
}

func taskGraph(tasks []client.Task) *table {
	steps := taskSteps(tasks)
	ordered := slices.Clone(tasks)
	slices.SortStableFunc(ordered, func(a, b client.Task) int { return cmp.Compare(steps[a.Name], steps[b.Name]) })
	rows := newTable("STEP", "TASK", "STATE", "ATTEMPTS", "NODE", "TIME", "NEEDS", "NOTE")
	for _, task := range ordered {
		last := lastAttempt(task)
		attempts := none
		if last.Number > 0 {
			attempts = strconv.Itoa(last.Number)
		}
		rows.add(cell{strconv.Itoa(steps[task.Name]), faint}, plain(task.Name), stateCell(task.State), plain(attempts),
			plain(orNone(last.Node)), plain(elapsed(last.StartedAt, last.EndedAt)), cell{someOf(task.Needs), faint}, plain(taskNote(task)))
	}
	return rows
}

// taskSteps numbers each task by the longest chain of needs that ends in it.
func taskSteps(tasks []client.Task) map[string]int {
	needs := make(map[string][]string, len(tasks))
	for _, task := range tasks {
		needs[task.Name] = task.Needs
	}
	steps := make(map[string]int, len(tasks))
	var stepOf func(name string) int
	stepOf = func(name string) int {
		if steps[name] == 0 {
			steps[name] = 1
			for _, need := range needs[name] {
				steps[name] = max(steps[name], stepOf(need)+1)
			}
		}
		return steps[name]
	}
	for _, task := range tasks {
		stepOf(task.Name)
	}
	return steps
}

// lastAttempt returns the zero attempt for a task that has had none.
func lastAttempt(task client.Task) client.Attempt {
	if len(task.Attempts) == 0 {
		return client.Attempt{}
	}
	return task.Attempts[len(task.Attempts)-1]
}

// taskNote says in a line why a task waits, how it ended, or what it produced.
func taskNote(task client.Task) string {
	var parts []string
	add := func(text string) {
		text = brief(text)
		if text != "" && !slices.Contains(parts, text) {
			parts = append(parts, text)
		}
	}
	if task.Items != nil { // its reason sums them up
		return task.Reason
	}
	add(lastAttempt(task).Message)
	if awaitsPerson(task) {
		add("asks: " + task.Prompt)
	} else {
		add(task.Reason)
	}
	if task.State == client.TaskFailed && task.AllowFailure {
		add("allowed to fail")
	}
	if task.Child != "" && !strings.Contains(strings.Join(parts, ""), "run "+string(task.Child)) {
		add("child run " + string(task.Child))
	}
	if task.Kind != workflow.KindHuman { // its message already tells the decision
		add(briefPairs(task.Outputs, " "))
	}
	return strings.Join(parts, "; ")
}

func wentWrong(attempt client.Attempt) bool {
	return attempt.State == client.TaskFailed || attempt.State == client.TaskAborted || attempt.State == client.TaskUnknown
}

// printFailures lists the attempts that went wrong, and the end of the output of those
// that no later attempt made good.
func printFailures(out *printer, run *client.Run) {
	var standing, mended []client.Task
	for _, task := range withListedItems(run) {
		if wentWrong(lastAttempt(task)) && !isPassed(task) {
			standing = append(standing, task)
		} else if slices.ContainsFunc(task.Attempts, wentWrong) {
			mended = append(mended, task)
		}
	}
	troubled := slices.Concat(standing, mended)
	for _, task := range troubled[:min(len(troubled), failuresShown)] {
		if task.Item != nil {
			out.heading("Task " + task.Name + ", for " + itemValue(task.Item))
		} else {
			out.heading("Task " + task.Name)
		}
		attempts := newTable()
		for _, a := range task.Attempts[max(0, len(task.Attempts)-attemptsShown):] {
			attempts.add(plain(fmt.Sprintf("  attempt %d", a.Number)), stateCell(a.State), plain(orNone(a.Node)),
				plain(elapsed(a.StartedAt, a.EndedAt)), plain(strings.Join(splitLines(a.Message), " ")))
		}
		out.table(attempts)
		if last := lastAttempt(task); wentWrong(last) && !isPassed(task) && last.Tail != "" {
			lines := splitLines(withoutColours(last.Tail))
			for _, line := range lines[max(0, len(lines)-tailLinesShown):] {
				out.line(cell{"  | ", faint}, plain(line))
			}
		}
	}
	if more := len(troubled) - failuresShown; more > 0 {
		out.line()
		out.linef("And %s with failed attempts; -o json has them all.", counted(more, "more task"))
	}
}
