package workflow

import (
	"maps"
	"reflect"
	"slices"
)

// Defaults are task keys for every task that can use them and does not give its own.
// Env is merged by name. Each field has the key and the type of a field of Task.
type Defaults struct {
	AllowFailure     bool       `json:"allow_failure,omitempty"`
	Cleared          KeySet     `json:"cleared,omitempty"`
	Strategy         Strategy   `json:"strategy,omitempty"`
	Idempotent       bool       `json:"idempotent,omitempty"`
	Retries          int        `json:"retries,omitempty"`
	RetryDelay       Duration   `json:"retry_delay,omitempty"`
	RecoverableExits *ExitCodes `json:"recoverable_exits,omitempty"`
	Timeout          Duration   `json:"timeout,omitempty"`

	Env         map[string]string `json:"env,omitempty"`
	Dir         string            `json:"dir,omitempty"`
	Secrets     []string          `json:"secrets,omitempty"`
	RunOn       map[string]string `json:"run_on,omitempty"`
	Pool        string            `json:"pool,omitempty"`
	Lock        string            `json:"lock,omitempty"`
	Priority    *int              `json:"priority,omitempty"`
	OnIsolation Isolation         `json:"on_isolation,omitempty"`
	Keep        []string          `json:"keep,omitempty"`
	User        string            `json:"user,omitempty"`
	Container   *Container        `json:"container,omitempty"`
}

// KeySet holds the keys that a file gives as zero or empty, as in "retries: 0". They take no default.
// JSON lists them under a key of their own, since encoding/json leaves a zero out.
type KeySet uint32

const clearedKey = "cleared"

// clearable lists the keys that a KeySet can hold. Their positions are stored, so a new one goes last.
var clearable = []string{"allow_failure", "idempotent", "retries", "retry_delay", "dir", "secrets", "run_on", "pool", "lock", "keep", "user"}

// With returns s and a key. A key whose zero is no value of its own is left out.
func (s KeySet) With(key string) KeySet {
	if i := slices.Index(clearable, key); i >= 0 {
		return s | 1<<i
	}
	return s
}

// Has reports whether s holds a key.
func (s KeySet) Has(key string) bool { return s != 0 && s&KeySet(0).With(key) != 0 }

func (s KeySet) keys() []string {
	return slices.DeleteFunc(slices.Clone(clearable), func(key string) bool { return !s.Has(key) })
}

// clearedIn returns the KeySet of a Task or of Defaults. For any other struct it is not valid.
func clearedIn(structure reflect.Value) reflect.Value {
	if t := structure.Type(); t != reflect.TypeFor[Task]() && t != reflect.TypeFor[Defaults]() {
		return reflect.Value{}
	}
	return structure.FieldByName("Cleared")
}

// fill gives t, which must be a copy, what it lacks and can use.
func (d *Defaults) fill(t *Task) {
	if d == nil {
		return
	}
	from, to := reflect.ValueOf(d).Elem(), reflect.ValueOf(t).Elem()
	taskFields := fieldsOf(to.Type())
	for _, f := range fieldsOf(from.Type()) {
		value := from.FieldByIndex(f.index)
		if isEmpty(value) || f.key == clearedKey || t.Cleared.Has(f.key) || !t.canUse(f.key) {
			continue
		}
		if own := to.FieldByIndex(taskFields[fieldIndex(taskFields, f.key)].index); isEmpty(own) {
			own.Set(value)
		} else if f.key == "env" {
			t.Env = mergedEnv(d.Env, t.Env)
		}
	}
	t.Cleared |= d.Cleared
}

func (t *Task) canUse(key string) bool {
	if key == "timeout" && t.Wait != nil && (t.Wait.Duration != 0 || t.Wait.Until != "") {
		return false // it could only cut the wait short
	}
	kinds, restricted := kindsByKey[key]
	return !restricted || slices.Contains(kinds, string(t.Kind()))
}

// mergedEnv changes neither map, and may return one of them.
func mergedEnv(weaker, stronger map[string]string) map[string]string {
	if len(weaker) == 0 {
		return stronger
	}
	if len(stronger) == 0 {
		return weaker
	}
	merged := maps.Clone(weaker)
	maps.Copy(merged, stronger)
	return merged
}

// checkDefaults reports a fault once, where it is written, rather than for each task. The names
// in a template are left to the check of the tasks, since each has an environment of its own.
func (r *report) checkDefaults(d *Defaults) {
	probe := Task{Command: &Command{Shell: "true"}}
	d.fill(&probe)
	v := &validator{report: *r, w: &Workflow{}, anyName: true}
	v.checkTask(placeOf("defaults"), &probe)
	*r = v.report
}
