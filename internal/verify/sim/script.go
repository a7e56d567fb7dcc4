package sim

import (
	"slices"
	"strings"
	"time"

	"github.com/reprise/reprise/internal/exec/reconciler"
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/state/model"
	"github.com/reprise/reprise/internal/store/output"
	"github.com/reprise/reprise/workflow"
)

// Began is an attempt that a node started.
type Began struct {
	reconciler.Assignment
	Node string
	// At is the wall clock, counted from Epoch.
	At time.Duration
}

// process is an attempt that is running, and the result that it will have.
type process struct {
	task   *workflow.Task
	lock   string
	endsAt time.Duration
	finish command.Finish
}

// scriptOf returns what stands in for a task's work: its command, its mapping's args or
// the file that it waits for.
//
// A script is one act for each attempt, joined by " then "; the last repeats. Its words are
//
//	ok, fail, flake, bad   success, another error, a recoverable error, a workflow error
//	5s                     how long it takes
//	rows=10                an output
//	@100                   a checkpoint, saved at once
//	$item                  the words of the item
//
// Each entry of the task's keep is one file.
func scriptOf(task *workflow.Task) string {
	switch {
	case task.Command != nil:
		return task.Command.Shell
	case task.Mapping != nil:
		return strings.Join(task.Mapping.Args, " ")
	case task.Wait != nil:
		return task.Wait.File
	}
	return "ok"
}

var scriptedResults = map[string]command.Result{
	"ok": command.Succeeded, "fail": command.OtherError, "flake": command.RecoverableError, "bad": command.WorkflowError,
}

func (n *node) begin(a reconciler.Assignment) {
	c, spec := n.cluster, a.Attempt.Task
	if c.checker != nil {
		c.checker.beforeAttempt(slices.Concat(c.nodes, c.agents, c.replaced), a)
		n.checkPlace(a)
		n.checkSight(a)
		n.checkGrant(a)
		c.began = append(c.began, Began{a, n.id, c.wall.Sub(Epoch)})
	}
	script := strings.ReplaceAll(scriptOf(spec), "$item", spec.Env["item"])
	acts, key := strings.Split(script, " then "), a.Workflow+"/"+spec.Name
	act := acts[min(c.turns[key], len(acts)-1)]
	c.turns[key]++

	finish := command.Finish{Task: a.Task, Token: model.FencingToken(a.Token), Outputs: map[string]string{}}
	for number, name := range spec.Keep {
		blob := output.KeptFile{Run: uint64(a.Task.Run), Token: a.Token, Number: number}
		finish.Files = append(finish.Files, model.File{Name: name, Task: spec.Name, Blob: blob.Name()})
	}
	var takes time.Duration
	for word := range strings.FieldsSeq(act) {
		if result, found := scriptedResults[word]; found {
			finish.Result, finish.Message = result, word
		} else if name, value, found := strings.Cut(word, "="); found {
			finish.Outputs[name] = value
		} else if checkpoint, found := strings.CutPrefix(word, "@"); found {
			save := &command.Save{Task: a.Task, Token: finish.Token, Replaces: a.Checkpoint, Checkpoint: checkpoint}
			n.reports = append(n.reports, command.Command{Save: save})
		} else if d, err := time.ParseDuration(word); err == nil {
			takes = d
		} else {
			c.fail("task %s: %q is no word of a script", key, word)
		}
	}
	if a.Timeout > 0 && a.Timeout < takes {
		takes, finish.Result, finish.Message = a.Timeout, command.RecoverableError, "timed out"
	}
	n.running = append(n.running, &process{task: spec, lock: lockOf(a), endsAt: c.uptime + takes, finish: finish})
}
