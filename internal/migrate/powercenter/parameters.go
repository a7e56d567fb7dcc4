package powercenter

import (
	"slices"
	"strings"

	"github.com/reprise/reprise/internal/migrate/importer"
	"github.com/reprise/reprise/workflow"
)

// sessionParams bounds the parameters of single sessions, and leaves room for those of the whole run.
const sessionParams = spareParams * 3 / 4

// parametersOf returns the names that a parameter file may set for a session and its mapping.
func (u *unit) parametersOf(n *node) (names []string) {
	parameters := slices.Concat(n.definition.Parameters, n.Parameters)
	if mapping, _ := u.scope.find(kindMapping, n.definition.Mapping, true); mapping != nil {
		parameters = append(parameters, mapping.Parameters...)
	}
	seen := map[string]bool{}
	for _, pair := range n.component(preAssignment).assignments() {
		seen[fold(pair.Name)] = true
	}
	for _, p := range parameters {
		if !seen[fold(p.Name)] {
			seen[fold(p.Name)], names = true, append(names, p.Name)
		}
	}
	return names
}

// separateSessions gives a session its own parameter for each name that another uses too.
// A worklet cannot tell what runs beside it, so its sessions always have their own.
func (u *unit) separateSessions() {
	sessions := slices.DeleteFunc(slices.Clone(u.nodes), func(n *node) bool { return n.kind != kindSession || n.definition == nil })
	users := map[string]int{}
	for _, n := range sessions {
		for _, name := range u.parametersOf(n) {
			users[fold(name)]++
		}
	}
	for _, n := range sessions {
		for _, name := range u.parametersOf(n) {
			if u.values[fold(name)] == nil && (users[fold(name)] > 1 || u.depth > 0) && u.hasRoomForSession() {
				n.own = append(n.own, u.sessionValue(importer.SessionName(n.taskName, importer.ValueName(name)), name))
			}
		}
	}
}

func (u *unit) hasRoomForSession() bool {
	if len(u.out.Params) >= sessionParams {
		u.notef(importer.Changed, nil, "it has too many parameters for each session to have its own; the rest have one value for the whole run")
		return false
	}
	return true
}

// sessionValue declares the parameter for one session's value of a PowerCenter name.
func (u *unit) sessionValue(wanted, source string) *value {
	name, param := u.valueName(wanted), workflow.Param{}
	if key := defaultKey(source); u.depth == 0 {
		param.Default, u.defaulted[key] = u.defaults[key], true
	}
	u.out.Params[name] = param
	return u.register(&value{source: name, name: name, param: name, kind: asText, standsFor: source, essential: isEssential(source)})
}

// sessionArgument returns the value that a worklet is given for a parameter of one of its sessions.
func (u *unit) sessionArgument(n *node, inner *value) *value {
	outer := u.values[fold(inner.standsFor)]
	switch {
	case outer != nil && outer.declared:
		outer.used = true
	case u.hasRoomForSession():
		outer = u.sessionValue(importer.WorkletName(n.taskName, inner.param), inner.standsFor)
	case outer == nil:
		outer = u.undeclared(inner.standsFor)
		outer.forRunner = true
	}
	if inner.used {
		u.require(outer, inner.standsFor)
	}
	return outer
}

// ownValue returns the session's own parameter for a PowerCenter name, or nil.
func (n *node) ownValue(name string) *value {
	if i := slices.IndexFunc(n.own, func(v *value) bool { return fold(v.standsFor) == fold(name) }); i >= 0 {
		return n.own[i]
	}
	return nil
}

// describeSession declares the parameters that the session takes from the whole run.
func (u *unit) describeSession(n *node) {
	for _, name := range u.parametersOf(n) {
		if u.values[fold(name)] == nil && n.ownValue(name) == nil && len(u.out.Params) < spareParams {
			u.undeclared(name).forRunner = true
		}
	}
}

// nameParameterFile keeps the workflow's own parameter file for the commands that start it.
func (u *unit) nameParameterFile() {
	file := strings.TrimSpace(u.source.Attributes.get(attrParameterFile))
	if file == "" {
		return
	}
	u.out.Params[u.valueName(importer.FileParam)] = workflow.Param{Default: file, Description: "Read by pmcmd and `reprise start`, on their host."}
	if folder := referenceAhead.FindString(file); isServiceName(folder) {
		u.value(folder, &node{})
	}
	if strings.Contains(file, `\`) {
		u.notef(importer.ToDo, nil, "the path of the parameter file is written for Windows")
	}
	if s := u.out.Schedule; s.Kind() != workflow.OnDemand || s.OnStart {
		u.notef(importer.ToDo, nil, "runs that the schedule starts do not read the parameter file %s; they have the defaults, which --read-param-files takes from it", file)
	}
	u.notef(importer.Changed, nil, "the parameter file %s is read by pmcmd and `reprise start`, on their host, and not for a start from the monitor or the API", file)
}
