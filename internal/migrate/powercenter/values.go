package powercenter

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/reprise/reprise/internal/migrate/importer"
	"github.com/reprise/reprise/workflow"
)

// A value is one of PowerCenter's variables or parameters. One that tasks assign is a
// variable with a parameter for its start value; any other is just a parameter.
type value struct {
	source string
	// name is what the environment calls it, and param the parameter that sets it, if any.
	name, param string
	kind        workflow.ValueType
	variable    bool
	// declared is set for a variable of this workflow or worklet. A worklet gets all
	// other values from its parent.
	declared bool
	used     bool
	// essential marks a value without which a command must not run.
	essential bool
	// forRunner marks a parameter that a mapping or its session may read.
	forRunner bool
	// standsFor is the PowerCenter name of a parameter that is one session's alone.
	standsFor string
	// code is the formula for a fact that needs neither a parameter nor a variable.
	code string
}

func (v *value) read() formula {
	switch {
	case v.code != "":
		return whole(v.kind, "%s", v.code)
	case v.variable:
		return whole(v.kind, "vars.%s", v.name)
	}
	return whole(v.kind, "params.%s", v.name)
}

type valueTable struct {
	// values is keyed by folded PowerCenter name; ordered holds the same as they were met.
	values      map[string]*value
	ordered     []*value
	valueNames  map[string]bool
	longestName int
	// initial gives the variables their start values.
	initial workflow.Assignments
}

func (u *unit) valueName(wanted string) string { return unique(wanted, u.valueNames, fold) }

func (u *unit) register(v *value) *value {
	u.values[fold(v.source)], u.ordered = v, append(u.ordered, v)
	return v
}

// written returns the type as a file gives it, where text is the default.
func written(kind workflow.ValueType) workflow.ValueType {
	if kind == asText {
		return ""
	}
	return kind
}

// helper declares a variable that PowerCenter has no need of.
func (u *unit) helper(name string, kind workflow.ValueType) *value {
	v := &value{name: u.valueName(importer.ValueName("$$" + name)), kind: kind, variable: true}
	declaration := workflow.Variable{Type: written(kind)}
	if kind == asBool {
		declaration.Default = "false"
	}
	u.out.Variables[v.name] = declaration
	return v
}

var dataTypes = map[string]workflow.ValueType{
	"integer": asInt, "bigint": asInt, "double": asFloat, "decimal": asFloat, "date/time": asTime,
}

func (u *unit) declare(readBack []string) {
	assigned := u.assignedNames()
	for _, name := range readBack {
		assigned[name] = true
	}
	for _, source := range u.source.Variables {
		if u.values[fold(source.Name)] != nil {
			u.notef(importer.Dropped, nil, "a second declaration of %s", source.Name)
			continue
		}
		v := u.register(&value{
			source: source.Name, name: u.valueName(importer.ValueName(source.Name)), kind: cmp.Or(dataTypes[fold(source.Type)], asText),
			declared: true, variable: assigned[fold(source.Name)] || source.Persistent.yes(),
		})
		u.longestName = max(u.longestName, len(source.Name))
		if "$$"+v.name != source.Name {
			u.notef(importer.Changed, nil, "%s is named %s", source.Name, v.name)
		}
		if source.Null.yes() {
			u.notef(importer.Changed, nil, "%s starts empty or at zero, since there is no NULL", source.Name)
		}
		initial, err := v.kind.Normalize(importer.Value(v.kind, source.Default, u.options.Zone))
		if err != nil {
			u.notef(importer.Dropped, nil, "the default of %s, which is not a valid %s", source.Name, v.kind)
			initial = ""
		}
		u.declareValue(v, source, initial)
	}
}

func (u *unit) declareValue(v *value, source variable, initial string) {
	param := workflow.Param{Type: written(v.kind), Default: initial, Description: source.Description}
	v.param = v.name
	if v.variable {
		v.param = u.valueName(importer.StartName(v.name))
		declaration, start := workflow.Variable{Type: param.Type}, whole(v.kind, "params.%s", v.param)
		if source.Persistent.yes() {
			u.notef(importer.ToDo, nil, "the export lacks the saved value of %s: give %s to the first run", v.source, v.param)
			declaration.Persistent, declaration.Default = true, initial
			// The parameter must be able to say that it was not given.
			param = workflow.Param{Description: "Replaces the saved value, if given."}
			given := compare(start, "!=", textOf(""))
			if v.kind == asTime {
				param.Type, given = asTime, compare(start, "!=", zero(asTime))
			}
			start = choose(given, start, v.read())
		}
		u.out.Variables[v.name] = declaration
		u.initial = append(u.initial, workflow.Assignment{Variable: v.name, Expression: start.code})
	}
	u.out.Params[v.param] = param
}

func (u *unit) assignedNames() map[string]bool {
	assigned := map[string]bool{}
	for _, n := range u.nodes {
		var pairs valuePairs
		switch {
		case n.definition == nil:
		case n.kind == kindAssignment:
			pairs = n.pairs()
		case n.kind == kindWorklet:
			_, pairs = n.passed()
		case n.kind == kindSession:
			pairs = slices.Concat(n.component(successAssignment).assignments(), n.component(failureAssignment).assignments())
		}
		for _, pair := range pairs {
			assigned[fold(pair.Name)] = true
		}
	}
	return assigned
}

// target returns the variable that an assignment names, or nil if none is declared.
func (u *unit) target(name string, at *node) *value {
	if v := u.values[fold(name)]; v != nil && v.declared {
		return v
	}
	u.notef(importer.Dropped, at, "an assignment to %s, which is not declared", name)
	return nil
}

// serviceDirs gives the folders that a service has below its root, unless told otherwise.
var serviceDirs = map[string]string{
	"pmrootdir": "", "pmsourcefiledir": "/SrcFiles", "pmtargetfiledir": "/TgtFiles", "pmlookupfiledir": "/LkpFiles",
	"pmbadfiledir": "/BadFiles", "pmcachedir": "/Cache", "pmtempdir": "/Temp", "pmstoragedir": "/Storage",
	"pmsessionlogdir": "/SessLogs", "pmworkflowlogdir": "/WorkflowLogs", "pmextprocdir": "/ExtProc",
}

// serviceName leaves out shell variables such as $PMHOME.
var serviceName = regexp.MustCompile(`^\$(PM[A-Z][a-z]|Param|(?i:PM(Workflow|Session|Folder|Mapping|Integration|Repository|Success|Failure)))\w*$`)

func isServiceName(name string) bool {
	_, dir := serviceDirs[defaultKey(name)]
	return dir && !strings.HasPrefix(name, "$$") || serviceName.MatchString(name)
}

// value returns what a PowerCenter name stands for, and declares it if need be.
func (u *unit) value(name string, at *node) *value {
	name = cmp.Or(at.aliases[fold(name)], name)
	if own := at.ownValue(name); own != nil {
		return u.require(own, name)
	}
	v := u.values[fold(name)]
	if v == nil {
		return u.require(u.undeclared(name), name)
	}
	v.used = true
	return v
}

// require marks a value as used, and asks for one that the export does not give.
func (u *unit) require(v *value, name string) *value {
	if v.param != "" && !v.declared && u.depth == 0 && u.out.Params[v.param].Default == "" && fold(name) != "$pmworkflowruninstancename" {
		u.notef(importer.ToDo, nil, "%s has no value in the export: give the parameter %s one", name, v.param)
	}
	v.used = true
	return v
}

func isEssential(name string) bool {
	key := defaultKey(name)
	return !strings.HasPrefix(name, "$$") && (!strings.HasPrefix(key, "pm") || strings.HasSuffix(key, "dir"))
}

const (
	startTimeName = "WORKFLOWSTARTTIME"
	runIDName     = "$PMWorkflowRunId"
)

var runStart = whole(asTime, "run.started_at")

// workflowStart is the time at which the top workflow began.
func (u *unit) workflowStart() formula {
	if u.depth == 0 {
		return runStart
	}
	return u.value(startTimeName, &node{}).read()
}

func (u *unit) undeclared(name string) *value {
	key, top := defaultKey(name), u.depth == 0
	switch {
	case top && name == startTimeName:
		v := u.helper("workflow_start", asTime)
		v.source, u.initial = name, append(u.initial, workflow.Assignment{Variable: v.name, Expression: runStart.code})
		return u.register(v)
	case top && strings.EqualFold(name, runIDName):
		return u.register(&value{source: name, name: "REPRISE_RUN_ID", kind: asText, code: "run.id"})
	}
	v := u.register(&value{source: name, name: u.valueName(importer.ValueName(name)), kind: asText})
	v.param, v.essential = v.name, isEssential(name)
	initial, given := u.defaults[key]
	u.defaulted[key] = true
	below, isDir := serviceDirs[key]
	switch {
	case name == startTimeName:
		v.kind = asTime
	case !top:
		initial = ""
	case given:
	case isDir:
		initial, given = u.defaults["pmrootdir"]
		if !given {
			initial = "."
			u.result.Report.Addf(importer.ToDo, "", "$PMRootDir is taken to be the server's work folder; import with --param PMRootDir=FOLDER")
		}
		initial, u.defaulted["pmrootdir"] = initial+below, true
	case key == "pmworkflowname":
		initial = u.source.Name
	case key == "pmfoldername":
		initial = u.folder
	}
	v.essential = v.essential && !isDir
	u.out.Params[v.param] = workflow.Param{Type: written(v.kind), Default: initial}
	return v
}
