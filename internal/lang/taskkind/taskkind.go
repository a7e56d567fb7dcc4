// Package taskkind describes each kind of task once, for the code that treats several
// kinds alike. Code that is about one kind switches on workflow.TaskKind instead, and the
// linter sees to it that such a switch names every kind.
package taskkind

import "slices"

// Kind is one row of the table. The state machine reads it, so the row of a kind that
// has been released may gain keys but must not change otherwise.
type Kind struct {
	// Name is the kind's key in a task, and its workflow.TaskKind.
	Name string
	// Keys are those of a task's other keys that are not for every kind. A kind that lists "retries" may retry.
	Keys []string
	// Templates are the keys under Name whose text, or whose items or values, may hold ${NAME}.
	Templates []string
	Performer Performer
	// Waits says that an attempt does no work. It takes no slot, moves to another node
	// without counting as interrupted, and is stopped by a cancel.
	Waits bool
	// HasEffects says that a second attempt may do harm, unless the task is declared idempotent.
	HasEffects bool
}

// Performer is what carries out a task.
type Performer uint8

// The performers.
const (
	// StateMachine needs no node: the leader evaluates the task, and every replica acts on the result.
	StateMachine Performer = iota + 1
	// Server is the server of the node that the attempt is assigned to. A reload interrupts it.
	Server
	// Process is a child of that node's supervisor. It has an exit code, and outlasts a reload.
	Process
)

var (
	workKeys    = []string{"retries", "retry_delay", "secrets", "pool", "lock", "priority", "on_isolation", "run_on", "timeout", "env", "for_each"}
	processKeys = slices.Concat(workKeys, []string{"recoverable_exits", "keep", "dir", "user"})
)

// All is the table, in the order in which a message lists the kinds that have a key.
var All = []Kind{
	{Name: "command", Performer: Process, HasEffects: true, Keys: append(slices.Clip(processKeys), "poll", "container")},
	{Name: "http", Performer: Server, HasEffects: true, Keys: append(slices.Clip(workKeys), "poll"), Templates: []string{"url", "headers", "body"}},
	{Name: "mapping", Performer: Process, HasEffects: true, Keys: processKeys, Templates: []string{"args"}},
	{Name: "notify", Performer: Server, Keys: workKeys, Templates: []string{"email", "webhook", "slack", "subject", "message"}},
	{Name: "set", Performer: StateMachine},
	{Name: "decision", Performer: StateMachine},
	// Only a wait for a file needs a node. The state machine performs the other waits.
	{Name: "wait", Performer: Server, Waits: true, Keys: []string{"dir", "user", "run_on", "timeout", "env"}, Templates: []string{"until", "file", "event"}},
	{Name: "raise", Performer: StateMachine, Keys: []string{"env"}, Templates: []string{"event"}},
	{Name: "human", Performer: StateMachine, Keys: []string{"timeout", "env"}, Templates: []string{"prompt"}},
	{Name: "workflow", Performer: StateMachine, Keys: []string{"timeout", "env", "priority", "for_each"}, Templates: []string{"params"}},
	{Name: "terminate", Performer: StateMachine, Keys: []string{"env"}, Templates: []string{"message"}},
}

var unknown Kind

// Of returns the row of a workflow.TaskKind, or an empty one.
func Of[Name ~string](name Name) *Kind {
	for i := range All {
		if All[i].Name == string(name) {
			return &All[i]
		}
	}
	return &unknown
}

// OnNode reports whether attempts are assigned to a node.
func (k *Kind) OnNode() bool { return k.Performer == Server || k.Performer == Process }

// ByKey returns, for each key that is not for every kind, the names of the kinds that have it.
func ByKey() map[string][]string {
	kinds := map[string][]string{}
	for _, kind := range All {
		for _, key := range kind.Keys {
			kinds[key] = append(kinds[key], kind.Name)
		}
	}
	return kinds
}
