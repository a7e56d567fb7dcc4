package paramfile

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/reprise/reprise/internal/lang/calendar"
	"github.com/reprise/reprise/internal/lang/nearest"
	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/migrate/importer"
	"github.com/reprise/reprise/workflow"
)

// Target is the run that is about to start.
type Target struct {
	Workflow *workflow.Workflow
	// Definition returns the workflow at "folder/name". It is asked only for worklets.
	Definition func(path string) (*workflow.Workflow, error)
	// Service chooses among the [Service:NAME] sections. The default is the only one named.
	Service string
	// Given holds parameters that win over the file.
	Given map[string]string
}

// Result is what a file gives to a run.
type Result struct {
	// Params includes Target.Given.
	Params map[string]string
	Report importer.Report
}

// A setting is an entry that reaches a parameter.
type setting struct {
	entry
	from *section
	// widened marks the value of a worklet or session for a parameter of the whole run.
	widened bool
}

type resolver struct {
	Target
	file   *File
	result Result
	// calls holds the workflow's worklets by task name, and tasks the names of all tasks at any depth.
	calls map[string]*workflow.Child
	tasks map[string]bool
	// inWorklets holds the parameters that stand for variables of worklets, by the lower-case name that they have there.
	inWorklets map[string][]string
	// inSessions holds the parameters of single sessions in the same way.
	inSessions map[string][]sessionParam
	worklets   map[string]*workflow.Workflow
	settings   map[string][]setting
}

// Resolve returns the parameters for a run. The narrowest heading wins. It is an error if
// two sessions or worklets ask for different values of a parameter that they share.
func (f *File) Resolve(target Target) (*Result, error) {
	target.Service = cmp.Or(target.Service, f.onlyService())
	r := &resolver{Target: target, file: f, settings: map[string][]setting{}}
	r.inSessions, r.worklets = map[string][]sessionParam{}, map[string]*workflow.Workflow{}
	r.indexWorklets()
	declared := map[string]string{}
	for name := range r.Workflow.Params {
		declared[name] = name
	}
	if err := r.indexSessions(r.Workflow, nil, declared); err != nil {
		return nil, err
	}
	if f.firstStray != 0 {
		r.notef(importer.Dropped, f.firstStray, "the values above the first heading; put them under [Global]")
	}
	sections, err := r.applicable()
	if err != nil {
		return nil, err
	}
	count := 0
	for i := range sections {
		count += len(sections[i].entries)
		if count > limits.ParamFileValues {
			return nil, fmt.Errorf("%s has more than %d values for one workflow", f.name, limits.ParamFileValues)
		}
		r.collect(&sections[i])
	}
	if len(r.settings) == 0 {
		r.result.Report.Addf(importer.ToDo, f.name, "the file sets no parameter of %s", r.Workflow.Path())
	}
	if err := r.settle(); err != nil {
		return nil, err
	}
	return &r.result, nil
}

func (r *resolver) notef(effect importer.Effect, line int, format string, args ...any) {
	r.result.Report.Addf(effect, r.file.at(line), format, args...)
}

func (r *resolver) indexWorklets() {
	r.calls, r.inWorklets = map[string]*workflow.Child{}, map[string][]string{}
	for _, task := range r.Workflow.Tasks {
		if task.Workflow == nil {
			continue
		}
		r.calls[task.Name] = task.Workflow
		for inner := range task.Workflow.Params {
			outer := importer.WorkletName(task.Name, inner)
			if _, declared := r.Workflow.Params[outer]; declared {
				parts := strings.Split(strings.ToLower(inner), "__") // worklets nest
				r.inWorklets[parts[len(parts)-1]] = append(r.inWorklets[parts[len(parts)-1]], outer)
			}
		}
	}
}

func (r *resolver) collect(s *section) {
	first := map[string]entry{}
	for _, e := range s.entries {
		key := strings.ToLower(e.name)
		if earlier, twice := first[key]; twice {
			if earlier.value != e.value {
				r.notef(importer.Dropped, e.line, "%.128q, which line %d has set", e.name, earlier.line)
			}
			continue
		}
		first[key] = e
		own := r.sessionParams(s.heading, e.name)
		params, widened := r.reach(s.heading, e.name)
		if s.session != "" && len(own) > 0 {
			params = nil
		}
		params = append(params, own...)
		switch {
		case len(params) > 0 && strings.ContainsFunc(e.name, unicode.IsSpace):
			r.notef(importer.Dropped, e.line, "%.128q, since spaces are part of a name; remove them", e.name)
		case len(params) > 0:
			for _, param := range params {
				r.settings[param] = append(r.settings[param], setting{e, s, widened && !slices.Contains(own, param)})
			}
		case s.workflow != "" || s.session != "": // the wider sections serve other workflows too
			hint := nearest.Hint(importer.ValueName(e.name), maps.Keys(r.Workflow.Params))
			r.notef(importer.Dropped, e.line, "%.128q, which matches no parameter of %s%s", e.name, r.Workflow.Path(), hint)
		}
	}
}

// reach returns the parameters that a name sets under a heading.
func (r *resolver) reach(h heading, name string) (params []string, widened bool) {
	name = strings.TrimSpace(name)
	if len(h.worklets) > 0 {
		if own, found := importer.FindParam(r.Workflow, name, h.worklets...); found {
			return []string{own}, false
		}
	}
	param, found := importer.FindParam(r.Workflow, name)
	// A workflow's parameter that is not passed on only shares its name with the worklet's.
	if found && (len(h.worklets) == 0 || r.call(h.worklets[0]).Params[param] == "${"+param+"}") {
		params = []string{param}
	}
	if h.workflow == "" && h.session == "" {
		inner := importer.ValueName(name)
		return slices.Concat(params, r.inWorklets[strings.ToLower(inner)], r.inWorklets[strings.ToLower(importer.StartName(inner))]), false
	}
	return params, h.session != "" || len(h.worklets) > 0
}

func (r *resolver) settle() (err error) {
	zone := time.UTC
	if r.Workflow.Schedule != nil {
		zone, err = calendar.Zone(r.Workflow.Schedule.Timezone)
		if err != nil {
			return err
		}
	}
	r.result.Params = map[string]string{}
	maps.Copy(r.result.Params, r.Given)
	for _, param := range slices.Sorted(maps.Keys(r.settings)) {
		if _, given := r.Given[param]; given {
			continue
		}
		winner, err := r.choose(param)
		if err != nil {
			return err
		}
		r.result.Params[param], err = convert(r.Workflow.Params[param].Type, winner.value, zone)
		if err != nil {
			return fmt.Errorf("%s: %.128s: %w", r.file.at(winner.line), winner.name, err)
		}
		if value := r.result.Params[param]; value != strings.TrimSpace(value) {
			r.notef(importer.ToDo, winner.line, "the spaces around the value of %.128s are kept, as in PowerCenter; remove them unless they are meant", winner.name)
		}
	}
	return nil
}

func (r *resolver) choose(param string) (setting, error) {
	settings := r.settings[param]
	slices.SortStableFunc(settings, func(a, b setting) int { return b.from.narrowness() - a.from.narrowness() })
	winner := settings[0]
	// Each session has been judged by its own narrowest section.
	judged := map[string]bool{}
	for _, other := range settings {
		session := other.from.session
		overruled := judged[session] && other.from.workflow == ""
		judged[session] = true
		switch {
		case other.value == winner.value || !winner.widened || session != "" && overruled:
		case other.widened && !encloses(other.from.heading, winner.from.heading):
			return winner, fmt.Errorf("%s: %.128s has another value on line %d, and a run has one for all its sessions and worklets; "+
				"make them agree, or give them different names", r.file.at(winner.line), winner.name, other.line)
		case session == "":
			r.notef(importer.Changed, winner.line, "%.128s holds for the whole run, in place of line %d", winner.name, other.line)
		}
	}
	return winner, nil
}

// encloses reports whether all that inner names is within outer.
func encloses(outer, inner heading) bool {
	depth := len(outer.worklets)
	return (outer.session == "" || outer.session == inner.session) &&
		depth <= len(inner.worklets) && slices.Equal(outer.worklets, inner.worklets[:depth])
}

func convert(kind workflow.ValueType, text string, zone *time.Location) (string, error) {
	if !utf8.ValidString(text) {
		return "", errEncoding
	}
	if strings.EqualFold(strings.TrimSpace(text), "<null>") {
		text = ""
	}
	return kind.Normalize(importer.Value(kind, text, zone))
}
