package workflow

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/reprise/reprise/internal/limits"
)

// Folder holds what all the workflows of a folder share. In a file it is a document with "kind: folder".
type Folder struct {
	Name        string `json:"name"`
	Description string `json:"description,omitempty"`
	// Owner is for the workflows that name none.
	Owner string `json:"owner,omitempty"`
	// Notifications are sent beside a workflow's own, on the occasions that it can have.
	Notifications []Notification `json:"notifications,omitempty"`
	// Metrics turns them on for every workflow.
	Metrics bool `json:"metrics,omitempty"`
	// Env is merged by name with a workflow's, which wins.
	Env map[string]string `json:"env,omitempty"`
	// RunOn is for the workflows that have none.
	RunOn map[string]string `json:"run_on,omitempty"`
	// Defaults yield to whatever a workflow says.
	Defaults *Defaults `json:"defaults,omitempty"`
}

// IsEmpty reports whether f has only a name. To apply such a document removes the stored one.
func (f *Folder) IsEmpty() bool {
	return len(givenKeys(f, keysOf(fieldsOf(reflect.TypeFor[Folder]())))) <= 1
}

func (f *Folder) subject() string { return fmt.Sprintf("folder %.130q", f.Name) }

func (f *Folder) faults() []fault {
	// Its keys are checked as those of a workflow that can have every occasion.
	v := &validator{w: &Workflow{Owner: f.Owner, Notifications: f.Notifications, Deadlines: &Deadlines{FinishBy: "00:00"}}}
	if !v.atMost(nil, v.checkValue(nil, reflect.ValueOf(f)), limits.FolderBytes, "bytes in the definition") {
		return v.faults
	}
	v.check(placeOf("name"), CheckName(f.Name))
	v.checkOwner()
	v.checkNotifications()
	v.checkEnv(placeOf("env"), f.Env)
	v.checkLabels(placeOf("run_on"), f.RunOn)
	v.checkDefaults(f.Defaults)
	return v.faults
}

// inherit gives w, which must be a copy, what its folder has for it.
func (w *Workflow) inherit(f *Folder) {
	w.Owner, w.Env = cmp.Or(w.Owner, f.Owner), mergedEnv(f.Env, w.Env)
	w.Metrics = w.Metrics || f.Metrics
	if len(w.RunOn) == 0 {
		w.RunOn = f.RunOn
	}
	own := w.Notifications
	for _, shared := range f.Notifications {
		shared.On = slices.DeleteFunc(slices.Clone(shared.On), func(occasion Occasion) bool {
			return !w.canHave(occasion) || slices.ContainsFunc(own, func(n Notification) bool {
				return slices.Contains(n.On, occasion) && reflect.DeepEqual(n.Destination, shared.Destination)
			})
		})
		if len(shared.On) > 0 {
			w.Notifications = append(slices.Clip(w.Notifications), shared)
		}
	}
}

// defaultsFor leaves out what w gives all its tasks, which a task's key would otherwise override.
func (f *Folder) defaultsFor(w *Workflow) *Defaults {
	if f.Defaults == nil {
		return nil
	}
	d := *f.Defaults
	d.Env = maps.Clone(d.Env)
	maps.DeleteFunc(d.Env, func(name, _ string) bool {
		_, own := w.Env[name]
		return own
	})
	if len(w.RunOn) > 0 {
		d.RunOn = nil
	}
	if w.Priority != 0 {
		d.Priority = nil
	}
	return &d
}
