package workflow

import (
	"cmp"
	"slices"
	"time"
)

// Trigger is something other than a time that starts a workflow. A file may give a
// bare workflow, or a list of triggers.
//
// Programs compare triggers with ==, so its lists and maps stand behind pointers.
type Trigger struct {
	// Workflow is the one whose end starts a run: "folder/name", or "name" for one in the same folder.
	Workflow string `json:"workflow,omitempty"`
	On       Ending `json:"on,omitempty"`
	// All starts one run for a date, when the last of these workflows has succeeded for it.
	All *[]string `json:"all,omitempty" format:"2"`

	// File is a glob. Each version of each file that it matches starts one run.
	File string `json:"file,omitempty" format:"2"`
	// Stable is how long a file's size and time must stay the same first. The default is 2s.
	Stable Duration `json:"stable,omitempty" format:"2"`
	// Lookback is the greatest age at which a file that is already there when File is first
	// applied gets a run. The default is 1h.
	Lookback *Duration `json:"lookback,omitempty" format:"2"`

	Webhook *WebhookTrigger `json:"webhook,omitempty" format:"2"`

	// List holds triggers that each start runs. It stands alone, and has no key in a file.
	List *[]Trigger `json:",omitempty" format:"2"`
}

// StableFor returns Stable or its default.
func (t Trigger) StableFor() time.Duration { return cmp.Or(time.Duration(t.Stable), 2*time.Second) }

// LooksBack returns Lookback or its default.
func (t Trigger) LooksBack() time.Duration {
	if t.Lookback == nil {
		return time.Hour
	}
	return time.Duration(*t.Lookback)
}

// WebhookTrigger starts a run for each signed delivery to /v1/hooks/{folder}/{name}.
type WebhookTrigger struct {
	// Secret names the nodes' secret with which the sender signs.
	Secret string `json:"secret"`
	// Params gives parameters the parts of a JSON body, each named as in body.commits[0].id.
	Params map[string]string `json:"params,omitempty"`
}

// Ending selects the ends of a run that a Trigger reacts to.
type Ending string

// The endings. The default is EndingSuccess; a failure is any other end.
const (
	EndingSuccess Ending = "success"
	EndingFailure Ending = "failure"
	EndingAny     Ending = "any"
)

// Triggers returns the one trigger of w, or those of its list. The caller must not change them.
func (w *Workflow) Triggers() []Trigger {
	switch {
	case w.Trigger == nil:
		return nil
	case w.Trigger.List != nil:
		return *w.Trigger.List
	}
	return []Trigger{*w.Trigger}
}

// FileTriggers returns those of Triggers that watch files.
func (w *Workflow) FileTriggers() (files []Trigger) {
	for _, t := range w.Triggers() {
		if t.File != "" {
			files = append(files, t)
		}
	}
	return files
}

// Follows returns, each once, the paths of the workflows whose ends can start w.
func (w *Workflow) Follows() []string {
	paths := w.FollowsAll()
	for _, t := range w.Triggers() {
		if t.Workflow != "" {
			paths = append(paths, w.Resolve(t.Workflow))
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// ReactsTo reports whether such an end of the workflow at path starts w.
func (w *Workflow) ReactsTo(path string, succeeded bool) bool {
	return slices.ContainsFunc(w.Triggers(), func(t Trigger) bool {
		return t.Workflow != "" && w.Resolve(t.Workflow) == path && (t.On == EndingAny || (t.On == EndingFailure) != succeeded)
	})
}
