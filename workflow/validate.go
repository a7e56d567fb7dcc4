package workflow

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/reprise/reprise/internal/lang/expression"
	"github.com/reprise/reprise/internal/limits"
)

// Validate checks all that can be checked without other workflows or a folder. The error is of
// type Problems. The answer depends on neither the clock nor the order of maps.
func (w *Workflow) Validate() error {
	if faults := w.faults(); len(faults) > 0 {
		return problemsOf(w.subject(), faults)
	}
	return nil
}

type validator struct {
	report
	w        *Workflow
	declared expression.Declared
	// prefixes maps the start of each task's environment names to the task.
	prefixes map[string]string
	// anyName lets a template use names that are not defined.
	anyName bool
}

func (w *Workflow) faults() []fault { return NewExpander(noFolder).faults(w) }

func (w *Workflow) expandedFaults() []fault {
	v := &validator{report: report{tasks: w.Tasks}, w: w}
	if !v.checkSize() || !v.checkValues(w) {
		return v.faults
	}
	v.check(placeOf("name"), CheckName(w.Name))
	if w.Folder != "" {
		v.check(placeOf("folder"), CheckName(w.Folder))
	}
	v.checkOwner()
	v.checkTags()
	v.checkSchedule()
	v.checkTriggers()
	v.checkRecovery()
	v.checkDeadlines()
	v.checkNotifications()
	if w.History != nil {
		v.between(placeOf("history", "runs"), w.History.Runs, 0, limits.HistoryRuns)
	}
	v.checkDeclarations()
	v.checkOverlapKey()
	v.checkPriority(placeOf("priority"), w.Priority)
	v.checkEnv(placeOf("env"), w.Env)
	v.checkLabels(placeOf("run_on"), w.RunOn)
	v.checkGraph()
	for i := 0; i < len(w.Tasks) && !v.full(); i++ {
		v.checkTask(taskPlace(i), &w.Tasks[i])
	}
	return v.faults
}

func (v *validator) checkOwner() {
	if utf8.RuneCountInString(v.w.Owner) > limits.OwnerLetters || strings.ContainsFunc(v.w.Owner, unicode.IsControl) {
		v.check(placeOf("owner"), fmt.Errorf("it must be one line of at most %d characters", limits.OwnerLetters))
	}
}

func (v *validator) checkTags() {
	if len(v.w.Tags) > limits.Tags {
		v.check(placeOf("tags"), fmt.Errorf("there are %d tags; the limit is %d", len(v.w.Tags), limits.Tags))
		return
	}
	for i, tag := range v.w.Tags {
		v.check(placeOf("tags").item(i), CheckName(tag))
	}
}

func taskPlace(index int) place { return place{{key: "tasks"}, {index: index}} }

// checkSize reports whether the workflow is small enough to be checked further.
func (v *validator) checkSize() bool {
	links := 0
	for i := range v.w.Tasks {
		links += len(v.w.Tasks[i].Needs)
	}
	if len(v.w.Tasks) == 0 {
		v.failf(placeOf("tasks"), "a workflow needs at least one task")
	}
	return v.atMost(placeOf("tasks"), len(v.w.Tasks), limits.TasksPerWorkflow, "tasks") &&
		v.atMost(placeOf("tasks"), links, limits.LinksPerWorkflow, "needs") &&
		v.atMost(nil, len(v.w.Params)+len(v.w.Variables), limits.ValuesPerWorkflow, "parameters and variables")
}

// checkValues checks every text, word and duration in a document, and reports whether
// the document is within its size.
func (r *report) checkValues(doc document) bool {
	size := r.checkValue(make(place, 0, 16), reflect.ValueOf(doc))
	return r.atMost(nil, size, limits.WorkflowBytes, "bytes in the definition")
}

// checkValue returns about how many bytes the value takes to store. It appends to at
// in place, which is safe as failf copies it.
func (r *report) checkValue(at place, value reflect.Value) (size int) {
	switch value.Kind() {
	case reflect.Pointer:
		size = r.checkValue(at, value.Elem())
	case reflect.Struct:
		if value.Type() == reflect.TypeFor[Trigger]() {
			size = r.checkValue(at, value.FieldByName("List")) // it has no key
		}
		for _, f := range fieldsOf(value.Type()) {
			if item := value.FieldByIndex(f.index); !item.IsZero() {
				size += len(f.key) + r.checkValue(append(at, step{key: f.key}), item)
			}
		}
	case reflect.Slice:
		for i := range value.Len() {
			size += r.checkValue(append(at, step{index: i}), value.Index(i))
		}
	case reflect.Map:
		for _, key := range sortedMapKeys(value) {
			size += key.Len() + r.checkValue(append(at, step{key: key.String()}), value.MapIndex(key))
		}
	case reflect.String:
		size = value.Len()
		r.check(at, checkText(value.String()))
		if allowed := words[value.Type()]; allowed != nil {
			r.check(at, checkWord(value.String(), allowed))
		}
	case reflect.Int64:
		r.check(at, Duration(value.Int()).check())
	}
	return size + 1
}

func sortedMapKeys(table reflect.Value) []reflect.Value {
	keys := table.MapKeys()
	slices.SortFunc(keys, func(a, b reflect.Value) int { return strings.Compare(a.String(), b.String()) })
	return keys
}

// givenKeys lists the keys of a struct that are set, out of those asked for.
func givenKeys[T any](value *T, among []string) []string {
	var given []string
	structure := reflect.ValueOf(value).Elem()
	for _, f := range fieldsOf(structure.Type()) {
		if !isEmpty(structure.FieldByIndex(f.index)) && slices.Contains(among, f.key) {
			given = append(given, f.key)
		}
	}
	return given
}

// exactlyOne reports whether just one of the keys is set.
func exactlyOne[T any](r *report, at place, value *T, keys ...string) bool {
	given := givenKeys(value, keys)
	if len(given) == 0 {
		r.failf(at, "give one of %s", strings.Join(keys, ", "))
	} else if len(given) > 1 {
		r.failf(at, "give only one of %s", strings.Join(given, " and "))
	}
	return len(given) == 1
}

func (v *validator) checkOtherWorkflow(at place, name, verb string) {
	path := v.w.Resolve(name)
	folder, name := SplitPath(path)
	if v.check(at, CheckName(folder)) && v.check(at, CheckName(name)) && path == v.w.Path() {
		v.failf(at, "recursion: a workflow cannot %s itself", verb)
	}
}

func (v *validator) checkRecovery() {
	if v.w.MaxRecoveries != nil {
		v.between(placeOf("max_recoveries"), *v.w.MaxRecoveries, 0, limits.Recoveries)
	}
}

func (v *validator) checkNotifications() {
	if !v.atMost(placeOf("notifications"), len(v.w.Notifications), limits.Notifications, "notifications") {
		return
	}
	for i, notification := range v.w.Notifications {
		at := placeOf("notifications").item(i)
		if len(notification.On) == 0 || slices.Contains(notification.On, "") {
			v.failf(at.key("on"), "give one or more of %s", strings.Join(words[reflect.TypeFor[Occasion]()], ", "))
		}
		v.checkDeadlineOccasions(at.key("on"), notification.On)
		v.checkDestination(at, &notification.Destination, nil)
	}
}

func (v *validator) checkLabels(at place, labels map[string]string) {
	for _, label := range sortedKeys(labels) {
		if label == "" || checkText(label) != nil || len(label)+len(labels[label]) > 2*limits.NameBytes {
			v.failf(at, "%.40q is not a label: it must be text, of at most %d bytes with its value", label, 2*limits.NameBytes)
		}
	}
}
