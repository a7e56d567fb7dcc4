package workflow

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/reprise/reprise/internal/lang/nearest"
	"github.com/reprise/reprise/internal/limits"
)

// triggerPlace is where the trigger with that position in Triggers was written.
func (w *Workflow) triggerPlace(index int) place {
	if w.Trigger.List == nil {
		return placeOf("trigger")
	}
	return placeOf("trigger").item(index)
}

func (v *validator) checkTriggers() {
	at, triggers := placeOf("trigger"), v.w.Triggers()
	switch whole := v.w.Trigger; {
	case whole == nil || !v.atMost(at, len(triggers), limits.Triggers, "triggers"):
		return
	case len(triggers) == 0:
		v.failf(at, "the list is empty; give a trigger, or leave the key out")
	case whole.List != nil && *whole != Trigger{List: whole.List}:
		v.failf(at, "give either one trigger or a list")
	}
	for i := range triggers {
		v.checkTrigger(v.w.triggerPlace(i), &triggers[i])
	}
}

func (v *validator) checkTrigger(at place, t *Trigger) {
	if t.List != nil {
		v.failf(at, "a list of triggers cannot hold a list")
		return
	}
	if t.All != nil {
		v.checkAll(at, t)
		return
	}
	if !exactlyOne(&v.report, at, t, "workflow", "file", "webhook") {
		return
	}
	if t.On != "" && t.Workflow == "" {
		v.failf(at.key("on"), "there is no `workflow` whose end this could choose")
	}
	if given := givenKeys(t, []string{"stable", "lookback"}); len(given) > 0 && t.File == "" {
		v.failf(at.key(given[0]), "there is no `file` that this could be for")
	}
	switch {
	case t.File != "":
		v.checkFileTrigger(at.key("file"), t.File)
	case t.Webhook != nil:
		v.checkWebhookTrigger(at.key("webhook"), t.Webhook)
	default:
		v.checkOtherWorkflow(at.key("workflow"), t.Workflow, "trigger")
	}
}

func (v *validator) checkFileTrigger(at place, glob string) {
	switch _, malformed := path.Match(glob, ""); {
	case !v.atMost(at, len(glob), limits.GlobBytes, "bytes"):
	case strings.TrimSpace(glob) == "" || strings.HasSuffix(glob, "/"):
		v.failf(at, "name files, as in /srv/in/*.csv")
	case strings.Contains(glob, "${") || strings.HasPrefix(glob, "$") || strings.HasPrefix(glob, "~/"):
		v.failf(at, "nothing is filled in here, as there is no run yet; write the whole path, with * for what varies")
	case strings.Contains(glob, "**"):
		v.failf(at, "** does not search the folders below; write one */ for each level")
	case braceList.MatchString(glob):
		v.failf(at, "braces are not expanded; give a list of triggers")
	case malformed != nil:
		v.failf(at, "%.130q is no valid pattern; write \\[ for a plain [", glob)
	}
}

var (
	braceList = regexp.MustCompile(`\{.*,.*\}`)
	bodyPath  = regexp.MustCompile(`^body(\.[\w-]+|\[\d{1,9}\])*$`)
)

func (v *validator) checkWebhookTrigger(at place, hook *WebhookTrigger) {
	if hook.Secret == "" {
		v.failf(at.key("secret"), "name the secret with which the sender signs")
	} else {
		v.checkIdentifier(at.key("secret"), hook.Secret)
	}
	for _, name := range sortedKeys(hook.Params) {
		switch _, declared := v.w.Params[name]; {
		case v.full():
		case !declared:
			v.failf(at.key("params").key(name), "%.130q is not declared in `params`%s", name, nearest.Hint(name, maps.Keys(v.w.Params)))
		case !bodyPath.MatchString(hook.Params[name]):
			v.failf(at.key("params").key(name), "%.40q is no part of the body; write it like body.ref or body.commits[0].id", hook.Params[name])
		default:
			v.atMost(at.key("params").key(name), strings.Count(hook.Params[name], ".")+strings.Count(hook.Params[name], "["), limits.DocumentNesting, "steps")
		}
	}
}

// triggersGive reports whether each trigger gives the parameter a value.
func (w *Workflow) triggersGive(param string) bool {
	return !slices.ContainsFunc(w.Triggers(), func(t Trigger) bool { return t.Webhook == nil || t.Webhook.Params[param] == "" })
}

// checkFollowed checks that the workflows which trigger the root exist, and lead to no cycle.
func (f *family) checkFollowed() {
	for _, path := range f.root.Follows() {
		at := f.root.triggerPlace(0)
		if i := slices.IndexFunc(f.root.Triggers(), func(t Trigger) bool { return f.root.Resolve(t.Workflow) == path }); i >= 0 {
			at = f.root.triggerPlace(i).key("workflow")
		}
		if f.lookup(path) == nil {
			f.failf(at, "%q does not exist; apply it first, or with this one", path)
		} else if _, ok := f.chainAbove(at, []string{f.root.Path()}, path); !ok {
			return
		}
	}
}

// chainAbove returns the number of triggers in the longest chain that ends in the workflow at
// path, which those of the given chain follow. It visits each workflow once, unless it finds a fault.
func (f *family) chainAbove(at place, chain []string, path string) (length int, ok bool) {
	if slices.Contains(chain, path) {
		f.failf(at, "the triggers form a cycle: %s", describeChain(append(chain, path), " follows "))
		return 0, false
	}
	length, known := f.chains[path]
	if !f.atMost(at, min(len(chain)+length, limits.TriggerChain+1), limits.TriggerChain, "or more triggers in a chain") {
		return 0, false
	}
	w := f.lookup(path)
	if known || w == nil {
		return length, true
	}
	for _, followed := range w.Follows() {
		above, ok := f.chainAbove(at, append(chain, path), followed)
		if !ok {
			return 0, false
		}
		length = max(length, above+1)
	}
	f.chains[path] = length
	return length, true
}
