package node

import (
	"context"
	"slices"
	"sync"

	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/exec/reconciler"
	"github.com/reprise/reprise/internal/lang/taskkind"
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/state/model"
)

// CrashMessage is that of an attempt whose result was lost.
const CrashMessage = "cut off by --crash"

// Crashes makes a node lose the first success of each task that has effects, as if it had
// died after the work and before the report. The zero value is ready for use.
type Crashes struct {
	mu sync.Mutex
	// lost holds the attempt whose result each task has lost. A report may be sent twice.
	lost map[model.TaskRef]model.FencingToken
}

// Count returns how many results have been lost. c may be nil.
func (c *Crashes) Count() int {
	if c == nil {
		return 0
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.lost)
}

func (c *Crashes) strikes(finish *command.Finish) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.lost == nil {
		c.lost = map[model.TaskRef]model.FencingToken{}
	}
	if _, struck := c.lost[finish.Task]; !struck {
		c.lost[finish.Task] = finish.Token
	}
	return c.lost[finish.Task] == finish.Token
}

// reportLog returns the log to which the node's tasks report.
func (n *Node) reportLog() reconciler.Log {
	if n.config.Crashes == nil {
		return n.proposer
	}
	return crashingLog{n.proposer, n.machine, n.config.Crashes}
}

type crashingLog struct {
	reconciler.Log
	machine *fsm.Machine
	crashes *Crashes
}

func (l crashingLog) Submit(ctx context.Context, commands ...command.Command) (uint64, []command.Outcome, error) {
	commands = slices.Clone(commands)
	for i, c := range commands {
		if f := c.Finish; f != nil && f.Result == command.Succeeded && l.hasEffects(f.Task) && l.crashes.strikes(f) {
			commands[i].Finish = &command.Finish{
				Task: f.Task, Token: f.Token, Result: command.Interrupted, Message: CrashMessage, Printed: f.Printed,
			}
		}
	}
	return l.Log.Submit(ctx, commands...)
}

func (l crashingLog) hasEffects(task model.TaskRef) (has bool) {
	l.machine.Read(func(view fsm.View) {
		run := view.Run(task.Run)
		has = run != nil && taskkind.Of(run.Spec(task.Task).Kind()).HasEffects
	})
	return has
}
