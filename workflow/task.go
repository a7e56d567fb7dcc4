package workflow

// Task is one step of a workflow. Exactly one kind, Command to Terminate, is set.
//
// Fields marked as templates may hold ${NAME}, which is replaced by the value that
// a command would find in its environment under that name.
type Task struct {
	Name        string `json:"name"`
	Description string `json:"description,omitempty"`

	Needs []string `json:"needs,omitempty"`
	Join  Join     `json:"join,omitempty"`
	// When is a condition. A failed need stops the task unless When reads that need's
	// outcome, in which case When alone judges it.
	When string `json:"when,omitempty"`

	Command   *Command    `json:"command,omitempty"`
	HTTP      *HTTP       `json:"http,omitempty"`
	Mapping   *Mapping    `json:"mapping,omitempty"`
	Set       Assignments `json:"set,omitempty"`
	Decision  *Decision   `json:"decision,omitempty"`
	Wait      *Wait       `json:"wait,omitempty"`
	Raise     *Raise      `json:"raise,omitempty"`
	Human     *Human      `json:"human,omitempty"`
	Notify    *Notify     `json:"notify,omitempty"`
	Workflow  *Child      `json:"workflow,omitempty"`
	Terminate *Terminate  `json:"terminate,omitempty"`

	AllowFailure bool     `json:"allow_failure,omitempty"`
	Disabled     bool     `json:"disabled,omitempty"`
	Cleared      KeySet   `json:"cleared,omitempty" format:"2"`
	Strategy     Strategy `json:"strategy,omitempty"`
	Idempotent   bool     `json:"idempotent,omitempty"`
	// Retries covers task errors, not a crash or a lost node.
	Retries          int        `json:"retries,omitempty"`
	RetryDelay       Duration   `json:"retry_delay,omitempty"`
	RecoverableExits *ExitCodes `json:"recoverable_exits,omitempty"`
	// Timeout bounds each attempt, or a wait. The default is none.
	Timeout Duration `json:"timeout,omitempty"`

	Env map[string]string `json:"env,omitempty"`
	// Dir is a template. It defaults to, and is relative to, the server's work folder.
	Dir     string            `json:"dir,omitempty"`
	Secrets []string          `json:"secrets,omitempty"`
	RunOn   map[string]string `json:"run_on,omitempty"`
	Pool    string            `json:"pool,omitempty"`
	// Lock is a template for a name that one attempt in the folder holds at a time.
	Lock string `json:"lock,omitempty" format:"2"`
	// Priority stands in for the workflow's.
	Priority    *int      `json:"priority,omitempty" format:"2"`
	OnIsolation Isolation `json:"on_isolation,omitempty"`
	// Keep has patterns for the files in the run's folder that later tasks need, on any node.
	Keep []string `json:"keep,omitempty" format:"2"`
	// User is one that a node allows the workflow's folder. The default is the node's choice.
	User      string     `json:"user,omitempty" format:"2"`
	Container *Container `json:"container,omitempty" format:"2"`

	ForEach *ForEach `json:"for_each,omitempty" format:"2"`
	Poll    *Poll    `json:"poll,omitempty" format:"2"`
}

// TaskKind names the key that says what a task does.
type TaskKind string

// The kinds of task.
const (
	KindCommand   TaskKind = "command"
	KindHTTP      TaskKind = "http"
	KindMapping   TaskKind = "mapping"
	KindSet       TaskKind = "set"
	KindDecision  TaskKind = "decision"
	KindWait      TaskKind = "wait"
	KindRaise     TaskKind = "raise"
	KindHuman     TaskKind = "human"
	KindNotify    TaskKind = "notify"
	KindWorkflow  TaskKind = "workflow"
	KindTerminate TaskKind = "terminate"
)

// Kind returns the kind of t, or "" if it has none.
func (t *Task) Kind() TaskKind {
	switch {
	case t.Command != nil:
		return KindCommand
	case t.HTTP != nil:
		return KindHTTP
	case t.Mapping != nil:
		return KindMapping
	case len(t.Set) > 0:
		return KindSet
	case t.Decision != nil:
		return KindDecision
	case t.Wait != nil:
		return KindWait
	case t.Raise != nil:
		return KindRaise
	case t.Human != nil:
		return KindHuman
	case t.Notify != nil:
		return KindNotify
	case t.Workflow != nil:
		return KindWorkflow
	case t.Terminate != nil:
		return KindTerminate
	}
	return ""
}

// Join says how many of its needs a task waits for.
type Join string

// The joins. The default is JoinAll.
const (
	JoinAll Join = "all"
	JoinAny Join = "any"
)

// Strategy says what a recovery does with an interrupted task.
type Strategy string

// The strategies. The default is StrategyRestart.
const (
	StrategyRestart Strategy = "restart"
	StrategySkip    Strategy = "skip"
)

// Isolation says what happens to an attempt when its node loses its lease.
type Isolation string

// The choices. The default is IsolationKill.
const (
	IsolationKill     Isolation = "kill"
	IsolationContinue Isolation = "continue"
)

// ExitCodes is a list of exit codes or, written as "any", all of them.
type ExitCodes struct {
	Any   bool  `json:"any,omitempty"`
	Codes []int `json:"codes,omitempty"`
}

// Command is a program to run. In a file it is a string, for Shell, or a list, for Args.
type Command struct {
	// Shell goes to /bin/sh -c.
	Shell string `json:"shell,omitempty"`
	// Args is run directly.
	Args []string `json:"args,omitempty"`
}

// HTTP is a request. A file may give a bare URL.
type HTTP struct {
	// URL is a template; values are percent-encoded, unless one begins the URL.
	URL string `json:"url"`
	// Method defaults to GET, or to POST if there is a body.
	Method string `json:"method,omitempty"`
	// Headers holds templates.
	Headers map[string]string `json:"headers,omitempty"`
	// Body is a template; values are escaped to suit a JSON or form Content-Type.
	Body string `json:"body,omitempty"`
	// Expect lists the statuses that count as success. The default is any 2xx.
	Expect []int `json:"expect,omitempty"`
}

// Mapping is a data load handed to a runner, which is a command in a node's configuration.
type Mapping struct {
	Runner string `json:"runner"`
	// Name tells the runner which load to perform. The default is the task's name.
	Name string `json:"name,omitempty"`
	// Args holds templates, appended to the runner's command.
	Args []string `json:"args,omitempty"`
}

// Assignments is written as a mapping from variable to expression, applied in order.
type Assignments []Assignment

// Assignment gives a variable the value of an expression.
type Assignment struct {
	Variable   string `json:"variable"`
	Expression string `json:"expression"`
}

// Decision chooses among the tasks that need it.
type Decision struct {
	Mode     DecisionMode `json:"mode,omitempty"`
	Branches []Branch     `json:"branches"`
	// Default is taken when no branch is true.
	Default []string `json:"default,omitempty"`
}

// DecisionMode says how many true branches are taken.
type DecisionMode string

// The modes. The default is DecisionExclusive, the first true branch.
const (
	DecisionExclusive DecisionMode = "exclusive"
	DecisionInclusive DecisionMode = "inclusive"
)

// Branch names the tasks that follow when a condition is true.
type Branch struct {
	When string   `json:"when"`
	Then []string `json:"then"`
}

// Wait holds the flow, and no slot. Exactly one of Duration, Until, File, Event and
// Workflow is set. A file may give a bare duration.
type Wait struct {
	Duration Duration `json:"duration,omitempty"`
	// Until is a template for a moment, or for a time of day, which means its next
	// occurrence. It is read in the schedule's zone.
	Until string `json:"until,omitempty"`
	// File is a template for a path or a glob, relative to the task's Dir.
	File string `json:"file,omitempty"`
	// Stable is how long a file's size and time must stay the same before it counts.
	Stable Duration `json:"stable,omitempty" format:"2"`
	// Delete removes the files once they are seen.
	Delete bool `json:"delete,omitempty"`
	// Event is a template for the name of an event.
	Event string `json:"event,omitempty"`
	// Dated waits for the Event that is raised for a date, and passes at once if it already was.
	Dated bool `json:"dated,omitempty" format:"2"`
	// Workflow is the one that must have succeeded for a date: "folder/name", or "name" for one in the same folder.
	Workflow string `json:"workflow,omitempty" format:"2"`
	// Days is added to the run's date to give the date that is waited for.
	Days int `json:"days,omitempty" format:"2"`
}

// Raise raises an event. It wakes the tasks in the folder that wait for the event,
// and the run remembers it for waits that begin later. A file may give a bare name.
type Raise struct {
	// Event is a template.
	Event string `json:"event"`
	// Local keeps the event within this run, its parents and their children.
	Local bool `json:"local,omitempty"`
	// Dated raises the event for the run's date. The cluster remembers it for 400 days.
	Dated bool `json:"dated,omitempty" format:"2"`
}

// Human waits for a person to approve or reject. A file may give a bare prompt.
type Human struct {
	// Prompt is a template.
	Prompt string `json:"prompt"`
	// Inputs are values that the person gives; they become the task's outputs.
	Inputs map[string]Param `json:"inputs,omitempty"`
}

// Notify sends a message. Subject, Message, addresses and URLs are templates.
type Notify struct {
	Destination
	Subject string `json:"subject,omitempty"`
	Message string `json:"message,omitempty"`
}

// Child runs another workflow; its variables become the task's outputs. A file may
// give a bare name.
type Child struct {
	// Name is "folder/name", or "name" for one in the same folder.
	Name string `json:"name"`
	// Params holds templates.
	Params map[string]string `json:"params,omitempty"`
}

// Terminate aborts the run for good. A file may give a bare message, or true.
type Terminate struct {
	// Message is a template.
	Message string `json:"message,omitempty"`
}
