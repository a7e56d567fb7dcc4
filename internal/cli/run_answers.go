package cli

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/spf13/pflag"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/internal/lang/expression"
	"github.com/reprise/reprise/internal/lang/nearest"
	"github.com/reprise/reprise/workflow"
)

// answers ends the waits of a local run that only its cluster or a person could end.
type answers struct {
	pass, fail []string
	yes        bool
	// values is keyed by "task.key".
	values keyValues

	api *client.Client
	// raised holds the events that the run's own tasks may raise.
	raised []string

	mu      sync.Mutex // lets one question be open at a time
	replies *bufio.Scanner
	prompts io.Writer
	// echoed says that a terminal shows each reply, and so ends the line of its prompt.
	echoed bool
}

func (a *answers) addFlags(flags *pflag.FlagSet) {
	a.values = keyValues{}
	flags.StringSliceVar(&a.pass, "pass", nil, "let this wait or human `task` succeed at once; repeatable")
	flags.StringSliceVar(&a.fail, "fail", nil, "make this wait or human `task` fail at once; repeatable")
	flags.Var(a.values, "set", "an output or input of a task that passes, as `task.key=value`; repeatable")
	flags.BoolVarP(&a.yes, "yes", "y", false, "answer yes to every question")
}

// check refuses a flag that names no task that waits.
func (a *answers) check(plan *localPlan) error {
	var waits []string
	for _, w := range plan.family {
		for _, t := range w.Tasks {
			if t.Wait != nil || t.Human != nil {
				waits = append(waits, t.Name)
			}
		}
	}
	named := slices.Concat(a.pass, a.fail)
	for key := range a.values {
		dot := strings.LastIndex(key, ".")
		if dot < 0 {
			return usagef("write --set %s as task.key=value", key)
		}
		named = append(named, key[:dot])
	}
	for _, name := range named {
		if !slices.Contains(waits, name) {
			return usagef("there is no wait or human task %q%s", name, nearest.Hint(name, slices.Values(waits)))
		}
		if slices.Contains(a.pass, name) && slices.Contains(a.fail, name) {
			return usagef("give %s to --pass or --fail, not both", name)
		}
	}
	return nil
}

func (a *answers) begin(api *client.Client, plan *localPlan, replies io.Reader, prompts io.Writer) {
	a.api, a.replies, a.prompts = api, bufio.NewScanner(replies), prompts
	if file, ok := replies.(*os.File); ok {
		a.echoed = isTerminal(file)
	}
	for _, w := range plan.family {
		for _, t := range w.Tasks {
			if t.Raise != nil && !t.Disabled {
				a.raised = append(a.raised, t.Raise.Event)
			}
		}
	}
}

// question returns what to ask about a waiting task, or "" if its wait can end by itself.
func (a *answers) question(task client.Task) string {
	mayBe := func(event string) bool { return event == task.Event || strings.Contains(event, "${") }
	switch {
	case task.Kind == workflow.KindHuman:
		return task.Prompt
	case task.Awaits != "":
		return fmt.Sprintf("Go on as if %s had succeeded for %s?", task.Awaits, task.Date)
	case task.Event != "" && !slices.ContainsFunc(a.raised, mayBe):
		return fmt.Sprintf("Go on as if the event %s had been raised?", task.Event)
	}
	return ""
}

// give answers a wait or human task that has begun. It blocks while it waits for a reply.
func (a *answers) give(ctx context.Context, run client.RunID, task client.Task) (err error) {
	values := client.Values{}
	if task.Awaits != "" {
		values["due"] = "true"
	}
	for key, value := range a.values {
		if name, found := strings.CutPrefix(key, task.Name+"."); found && !strings.Contains(name, ".") {
			values[name] = value
		}
	}
	passes := !slices.Contains(a.fail, task.Name)
	if passes && !slices.Contains(a.pass, task.Name) {
		question := a.question(task)
		if question == "" {
			return nil
		}
		if !a.yes {
			passes, err = a.ask(task, question, values)
		}
	}
	switch human := task.Kind == workflow.KindHuman; {
	case err != nil:
	case human && passes:
		_, err = a.api.Approve(ctx, run, task.Name, &client.AnswerOptions{Inputs: values})
	case human:
		_, err = a.api.Reject(ctx, run, task.Name, nil)
	case passes:
		_, err = a.api.RepairTask(ctx, run, task.Name, client.ActionSucceed, &client.RepairOptions{Outputs: values})
	default:
		_, err = a.api.RepairTask(ctx, run, task.Name, client.ActionKill, nil)
	}
	if err == nil || client.StatusOf(err) == http.StatusConflict { // the wait has ended meanwhile
		return nil
	}
	return fmt.Errorf("task %s: %w", task.Name, err)
}

// ask adds to values the inputs that they lack.
func (a *answers) ask(task client.Task, question string, values client.Values) (passes bool, err error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for understood := false; !understood; {
		reply, err := a.readReply(task, question+" [y/n]")
		if err != nil {
			return false, err
		}
		passes, understood = map[string]bool{"y": true, "n": false}[strings.ToLower(reply)]
		if !understood {
			passes, understood = expression.ParseBool(reply)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(task.Inputs)) {
		input := task.Inputs[name]
		declared := map[string]workflow.Param{name: {Type: input.Type, Default: input.Default, Required: input.Required, Choices: input.Choices}}
		for _, given := values[name]; passes && !given; {
			reply, err := a.readReply(task, fmt.Sprintf("%s [%s]:", name, input.Default))
			if err != nil {
				return false, err
			}
			typed := map[string]string{}
			if reply != "" {
				typed[name] = reply
			}
			if _, err := workflow.ResolveParams(declared, typed); err != nil {
				fmt.Fprintln(a.prompts, safe(err.Error()))
				continue
			}
			maps.Copy(values, typed)
			given = true
		}
	}
	return passes, nil
}

func (a *answers) readReply(task client.Task, prompt string) (string, error) {
	fmt.Fprintf(a.prompts, "%s: %s ", task.Name, safe(prompt))
	replied := a.replies.Scan()
	if !replied || !a.echoed {
		fmt.Fprintln(a.prompts, safe(a.replies.Text()))
	}
	if !replied {
		return "", fmt.Errorf("nobody answered; give --pass %[1]s, --fail %[1]s or --yes", shellWord(task.Name))
	}
	return strings.TrimSpace(a.replies.Text()), nil
}
