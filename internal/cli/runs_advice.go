package cli

import (
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/workflow"
)

// nextSteps lists the commands that move a run on. family is the run and then its children.
func nextSteps(family []*client.Run) *table {
	steps := newTable()
	run := family[0]
	for _, member := range family {
		logsOffered := false
		for _, task := range withListedItems(member) {
			switch last := lastAttempt(task); {
			case awaitsPerson(task):
				steps.suggest(approveCommand(member.ID, task), brief(task.Prompt))
				steps.suggest(fmt.Sprintf("reprise reject %s %s", member.ID, shellWord(task.Name)), "make the task fail")
			case task.Event != "" && task.Date != "" && task.State == client.TaskWaiting:
				folder, _ := workflow.SplitPath(member.Workflow)
				steps.suggest(fmt.Sprintf("reprise raise %s --date %s --folder %s", shellWord(task.Event), task.Date, shellWord(folder)), "wake "+task.Name)
			case task.Event != "" && task.State == client.TaskWaiting:
				steps.suggest(fmt.Sprintf("reprise raise %s --run %s", shellWord(task.Event), member.ID), "wake "+task.Name)
			case isHeld(task):
				steps.suggest(fmt.Sprintf("reprise task release %s %s", member.ID, shellWord(task.Name)), "let it start")
			case wentWrong(last) && !isPassed(task) && last.Node != "" && !task.AllowFailure && !logsOffered:
				logsOffered = true
				steps.suggest(fmt.Sprintf("reprise logs %s %s", member.ID, shellWord(task.Name)), "read all of its output")
				// Only a restart takes a mended definition.
				if task.State == client.TaskFailed && member.Repairable && run.Outdated == "" {
					steps.suggest(fmt.Sprintf("reprise task retry %s %s", member.ID, shellWord(task.Name)), "run it alone again; or task succeed, or task skip")
				}
			}
		}
	}
	id := string(run.ID)
	switch {
	case run.RestartedAs != "":
		steps.suggest("reprise status "+string(run.RestartedAs), "the run that restarted this one")
	case run.State == client.RunSucceeded:
	case run.Parent != "":
		steps.suggest("reprise status "+string(run.Parent), "a child is recovered and restarted through its parent")
	case run.Outdated != "" && slices.Contains(run.Actions, client.ActionRecover) && slices.Contains(run.Actions, client.ActionRestart):
		steps.suggest("reprise restart "+id, run.Outdated+": go on with it in a new run; recover would run the old one again")
	case slices.Contains(run.Actions, client.ActionRecover):
		steps.suggest("reprise recover "+id, "once the cause is fixed: go on from where it stopped")
		if slices.Contains(run.Actions, client.ActionRestart) {
			steps.suggest("reprise restart "+id, "if you changed the workflow: go on in a new run")
		}
	case slices.Contains(run.Actions, client.ActionRestart) && terminated(run):
		steps.suggest("reprise restart "+id+" --cold", "run every task again in a new run")
	case slices.Contains(run.Actions, client.ActionRestart):
		steps.suggest("reprise restart "+id, "once the cause is fixed: a new run that keeps what succeeded")
	case !run.State.Settled() && len(steps.rows) == 0:
		steps.suggest("reprise wait "+id, "follow its progress")
		steps.suggest("reprise logs "+id+" -f", "follow its output")
	}
	return steps
}

// noteSafeMode explains why what looks active will not run. A caller who may not read the
// cluster's state goes without it.
func noteSafeMode(ctx context.Context, api *client.Client, out *printer) {
	if cluster, err := api.Cluster(ctx); err == nil && cluster.SafeMode {
		out.notes.linef("The cluster is in safe mode: no schedule fires and no task starts until 'reprise cluster safe-mode off'.")
	}
}

func terminated(run *client.Run) bool {
	return slices.ContainsFunc(run.Tasks, func(task client.Task) bool {
		return task.Kind == workflow.KindTerminate && task.State != client.TaskPending && task.State != client.TaskSkipped
	})
}

// approveCommand includes the inputs that the task cannot do without.
func approveCommand(run client.RunID, task client.Task) string {
	command := fmt.Sprintf("reprise approve %s %s", run, shellWord(task.Name))
	for _, name := range slices.Sorted(maps.Keys(task.Inputs)) {
		if task.Inputs[name].Required {
			command += " --input " + shellWord(name+"=VALUE")
		}
	}
	return command
}

var plainWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

// shellWord quotes text so that a suggested command is safe to paste.
func shellWord(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

// suggest adds a command to type, with its effect as a shell comment.
func (t *table) suggest(command, effect string) {
	t.add(cell{"  " + command, bold}, cell{"# " + effect, faint})
}
