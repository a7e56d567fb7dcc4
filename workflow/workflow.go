// Package workflow is the definition of a workflow: its types, the file that
// describes it, and the checks that a definition passes before a cluster stores it.
//
// The zero value of every field means its documented default, so a definition
// reads back as it was written. The JSON names are also the stored names.
package workflow

// DefaultFolder holds the workflows that name no folder.
const DefaultFolder = "default"

// Workflow is a graph of tasks and the rules for starting and recovering it.
type Workflow struct {
	Name        string `json:"name"`
	Folder      string `json:"folder,omitempty"`
	Description string `json:"description,omitempty"`
	// Owner says whom to ask about it.
	Owner string `json:"owner,omitempty" format:"2"`
	// Tags are names by which its runs can be found.
	Tags     []string  `json:"tags,omitempty" format:"2"`
	Schedule *Schedule `json:"schedule,omitempty"`
	// Trigger says what else starts a run. Triggers reads it in both its forms.
	Trigger *Trigger `json:"trigger,omitempty"`

	Recovery Recovery `json:"recovery,omitempty"`
	// MaxRecoveries bounds the automatic recoveries of one run. The default is 5.
	MaxRecoveries *int `json:"max_recoveries,omitempty"`
	// RecoveryDelay precedes the first automatic recovery and doubles for each
	// later one, up to five minutes. The default is 1s.
	RecoveryDelay  Duration `json:"recovery_delay,omitempty"`
	SuspendOnError bool     `json:"suspend_on_error,omitempty"`

	// Deadline is how long a run may live before it counts as overrun. An overrun
	// run is reported, not stopped.
	Deadline      Duration       `json:"deadline,omitempty"`
	Deadlines     *Deadlines     `json:"deadlines,omitempty"`
	Notifications []Notification `json:"notifications,omitempty"`
	History       *History       `json:"history,omitempty"`
	// Metrics gives it Prometheus series of its own.
	Metrics bool `json:"metrics,omitempty" format:"2"`

	Params    map[string]Param    `json:"params,omitempty"`
	Variables map[string]Variable `json:"variables,omitempty"`
	// Env is given to every task. A task's own Env wins.
	Env map[string]string `json:"env,omitempty"`
	// RunOn holds the node labels for tasks that have no RunOn of their own.
	RunOn map[string]string `json:"run_on,omitempty"`
	// Spread lets a run's tasks go to different nodes. Without it they stay on
	// one, so that they can pass files.
	Spread bool `json:"spread,omitempty"`
	// Priority orders the tasks that wait for a slot, a pool or a lock: the higher goes first.
	// A child that has none takes that of the task which called it.
	Priority int `json:"priority,omitempty" format:"2"`
	// Defaults are filled into the tasks when the workflow is applied.
	Defaults *Defaults `json:"defaults,omitempty" format:"2"`
	Tasks    []Task    `json:"tasks"`
}

// Path returns "folder/name".
func (w *Workflow) Path() string {
	if w.Folder == "" {
		return DefaultFolder + "/" + w.Name
	}
	return w.Folder + "/" + w.Name
}

// Recovery says what becomes of an interrupted run.
type Recovery string

// The recovery modes. The default is RecoveryManual.
const (
	RecoveryOff    Recovery = "off"
	RecoveryManual Recovery = "manual"
	RecoveryAuto   Recovery = "auto"
)

// History bounds the ended runs that are kept for a workflow.
type History struct {
	// Runs defaults to 1,000.
	Runs int `json:"runs,omitempty"`
	// Age defaults to 30 days.
	Age Duration `json:"age,omitempty"`
}

// ValueType is the type of a parameter, variable or input. Values travel as text;
// the type decides which texts are accepted and what an expression sees.
type ValueType string

// The value types. The default is TypeString.
const (
	TypeString ValueType = "string"
	TypeInt    ValueType = "int"
	TypeFloat  ValueType = "float"
	TypeBool   ValueType = "bool"
	TypeTime   ValueType = "time"
)

// Param is a value that is given when a run starts. A file may give a bare value,
// which is then the default and implies the type.
type Param struct {
	Type    ValueType `json:"type,omitempty"`
	Default string    `json:"default,omitempty"`
	// Required refuses a start that does not give the value.
	Required    bool     `json:"required,omitempty"`
	Choices     []string `json:"choices,omitempty"`
	Description string   `json:"description,omitempty"`
}

// Variable is a value that set tasks assign during a run. A file may give a bare
// value, which is then the default and implies the type.
type Variable struct {
	Type    ValueType `json:"type,omitempty"`
	Default string    `json:"default,omitempty"`
	// Persistent carries the value from one successful run to the next.
	Persistent  bool   `json:"persistent,omitempty"`
	Description string `json:"description,omitempty"`
}

// Notification sends a message when something happens to a workflow.
type Notification struct {
	On []Occasion `json:"on"`
	Destination
}

// Occasion is something that a Notification reports.
type Occasion string

// The occasions. A failure is any end but success, and an overlap skip is a missed run.
const (
	OccasionFailure    Occasion = "failure"
	OccasionSuspension Occasion = "suspension"
	OccasionSuccess    Occasion = "success"
	OccasionMissed     Occasion = "missed"
	OccasionDeadline   Occasion = "deadline"
	OccasionAtRisk     Occasion = "at_risk"
)

// Destination is where a message goes. Exactly one of Email, Webhook and Slack is set.
type Destination struct {
	// Email lists addresses. A file may give one as a bare string.
	Email []string `json:"email,omitempty"`
	// Webhook is a URL that receives the message as JSON.
	Webhook string `json:"webhook,omitempty"`
	// Slack is the URL of an incoming webhook in Slack's format.
	Slack string `json:"slack,omitempty"`
	// Secrets names the node's secrets that the URL uses as ${NAME}.
	Secrets []string `json:"secrets,omitempty"`
}

// Calendar is a named list of days that schedules share through Except or Workdays.
// In a file it is a document with "kind: calendar".
type Calendar struct {
	Name        string `json:"name"`
	Description string `json:"description,omitempty"`
	// Weekend counts only for Workdays. The default is Saturday and Sunday.
	Weekend Weekend `json:"weekend,omitempty" format:"2"`
	// Through is the last day for which the dates are known.
	Through Moment `json:"through,omitempty" format:"2"`
	// Dates holds days ("2027-12-25") and ranges ("2027-12-24..2027-12-31"), read in
	// the zone of the schedule that uses the calendar.
	Dates []string `json:"dates"`
}

// Pool limits how many tasks that name it execute at once in the whole cluster. In
// a file it is a document with "kind: pool". A name such as "sales/db" gives it to a folder,
// and "sales/*" limits all the tasks of one.
type Pool struct {
	Name        string `json:"name"`
	Description string `json:"description,omitempty"`
	Limit       int    `json:"limit"`
}

// Bundle is the documents of one or more files, applied together or not at all.
type Bundle struct {
	Workflows []*Workflow `json:"workflows,omitempty"`
	Calendars []*Calendar `json:"calendars,omitempty"`
	Pools     []*Pool     `json:"pools,omitempty"`
	Folders   []*Folder   `json:"folders,omitempty"`
}
