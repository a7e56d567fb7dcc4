package powercenter

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/migrate/importer"
	"github.com/reprise/reprise/workflow"
)

// spareParams bounds the parameters that exist only so that a parameter file can set them.
const spareParams = limits.ValuesPerWorkflow / 2

// A workletKey holds all that the workflow for a worklet depends on, so that instances
// which agree on it share one.
type workletKey struct {
	source   *definition
	recovery workflow.Recovery
	suspend  bool
	readBack string
}

// passed returns the assignments to a worklet's variables, and those from them afterwards.
func (n *node) passed() (in, back valuePairs) {
	for _, pair := range n.Pairs.ordered() {
		pair.Value = strings.TrimSpace(pair.Value)
		if pair.Reverse.yes() {
			back = append(back, pair)
		} else {
			in = append(in, pair)
		}
	}
	return in, back
}

func (u *unit) child(n *node, back valuePairs) (*unit, error) {
	var readBack []string
	for _, pair := range back {
		readBack = append(readBack, fold(pair.Value))
	}
	slices.Sort(readBack)
	key := workletKey{n.definition, u.out.Recovery, u.out.SuspendOnError, strings.Join(readBack, " ")}
	if child := u.worklets[key]; child != nil {
		if slices.ContainsFunc(n.definition.Variables, func(v variable) bool { return v.Persistent.yes() }) {
			child.notef(importer.Changed, nil, "its instances share its persistent variables")
		}
		return child, child.err
	}
	if u.depth >= limits.ChildNesting {
		return nil, fmt.Errorf("worklets are nested more than %d deep", limits.ChildNesting)
	}
	name := n.definition.Name
	where := u.folder + "/" + name
	if n.definedIn.outer != nil {
		name, where = u.out.Name+"."+name, u.where+"/"+name
	}
	child := u.newUnit(n.definition, n.definedIn, where, u.out.Folder, name)
	child.folder, child.depth = u.folder, u.depth+1
	child.out.Schedule = &workflow.Schedule{Overlap: workflow.OverlapAllow}
	child.out.Recovery, child.out.MaxRecoveries, child.out.SuspendOnError = u.out.Recovery, u.out.MaxRecoveries, u.out.SuspendOnError
	u.worklets[key], child.err = child, fmt.Errorf("%s contains itself", n.definition.Name) // until it is built
	child.err = child.build(readBack)
	return child, child.err
}

func (u *unit) worklet(n *node) {
	in, back := n.passed()
	call := u.work(n, "")
	child, err := u.child(n, back)
	if err != nil {
		u.refuse(n, call, "the worklet", err)
		return
	}
	u.children = append(u.children, child)
	call.Workflow = &workflow.Child{Name: child.out.Name, Params: u.arguments(n, child, in)}
	for i, pair := range back {
		if v := child.values[fold(pair.Value)]; v != nil {
			back[i].Value = v.source // outputs have the declared letter case
		}
	}
	if set := u.handedBack(n, back); len(set) > 0 {
		s := u.add(n, "assign")
		s.Set = set
		s.await(call.ended(), call)
		n.successTail, n.failureTail = s, s
	}
	for _, demand := range slices.Sorted(maps.Keys(child.demands)) {
		s := u.add(n, string(demand))
		demanded := whole("", "%s", call.output(child.demands[demand].name))
		s.await(and(call.fact("done"), compare(demanded, "==", always)), call)
		if demand != actionFail { // or the next tasks would start before the run is ended
			n.goesOn = append(n.goesOn, compare(demanded, "!=", always))
		}
		u.actOnTop(n, s, demand)
	}
}

// arguments gives a worklet its parameters: what the instance assigns, what it takes from
// its parent by name, and what a parameter file may set under the worklet's heading.
func (u *unit) arguments(n *node, child *unit, in valuePairs) map[string]string {
	params := map[string]string{}
	for _, pair := range in {
		v := child.values[fold(pair.Name)]
		switch {
		case v == nil || v.param == "":
			u.notef(importer.Dropped, n, "an assignment to %s, which the worklet does not declare", pair.Name)
		case referenceAhead.FindString(pair.Value) == pair.Value:
			params[v.param] = "${" + u.value(pair.Value, n).name + "}"
		default:
			u.notef(importer.Dropped, n, "the assignment to %s, whose value is not a variable", pair.Name)
		}
	}
	for _, v := range child.ordered {
		switch {
		case v.param == "" || params[v.param] != "" || v.declared && !v.used:
		case v.standsFor != "":
			params[v.param] = "${" + u.sessionArgument(n, v).name + "}"
		case (v.declared || v.forRunner && !v.used) && len(u.out.Params) >= spareParams:
			u.notef(importer.Changed, nil, "it has too many parameters for a parameter file to reach all those of its worklets")
		case v.declared:
			name := u.valueName(importer.WorkletName(n.Name, v.param))
			u.register(&value{source: name, name: name, param: name, declared: true, used: true})
			u.out.Params[name], params[v.param] = child.out.Params[v.param], "${"+name+"}"
		case v.forRunner && !v.used:
			outer := u.values[fold(v.source)]
			if outer == nil {
				outer = u.undeclared(v.source)
				outer.forRunner = true
			}
			outer.used = outer.used || outer.declared
			params[v.param] = "${" + outer.name + "}"
		default:
			params[v.param] = "${" + u.value(v.source, n).name + "}"
		}
	}
	return params
}

// An action is what a Control task does to a workflow.
type action string

const (
	actionFail  action = "fail"
	actionStop  action = "stop"
	actionAbort action = "abort"
)

func (u *unit) control(n *node) {
	option := cmp.Or(fold(n.settings.get(attrControl)), "fail me")
	verb, object, _ := strings.Cut(option, " ")
	what := action(verb)
	switch {
	case option == "fail me":
		u.work(n, "").Command = failure("failed by a Control task")
	case what != actionFail && what != actionStop && what != actionAbort:
	case strings.HasPrefix(object, "parent"):
		u.act(n, u.then(n, ""), what)
	case strings.HasPrefix(object, "top"):
		u.actOnTop(n, u.then(n, ""), what)
		if u.depth > 0 && what != actionFail && !n.Enabled.no() {
			n.goesOn = append(n.goesOn, never)
		}
	}
	switch {
	case n.main == nil:
		u.refuse(n, u.then(n, ""), "the task", fmt.Errorf("the option %.40q is not known", option))
	case option != "fail me": // it has done its work, though its step failed
		n.succeeded, n.ran = n.main.ended(), n.main.ended()
		if n.Enabled.no() {
			n.succeeded = never
		}
	}
}

// act has a step fail, stop or abort this unit. A failure lets the other tasks finish.
func (u *unit) act(n *node, s *step, what action) {
	if what == actionFail {
		s.Command, s.mayFail = failure("failed by a Control task"), true
		if u.out.SuspendOnError {
			u.notef(importer.Changed, n, "it suspends the run, as every failure does here")
		}
		return
	}
	s.Terminate = &workflow.Terminate{Message: string(what) + " by a Control task"}
	if what == actionStop {
		u.notef(importer.Changed, n, "the run ends as aborted, not stopped, and its tasks are not left to finish")
	}
	if u.depth > 0 {
		u.notef(importer.Changed, n, "the parent sees this worklet as FAILED")
	}
}

// actOnTop acts on the top workflow. A worklet leaves word in a variable, which reaches
// its parent as an output.
func (u *unit) actOnTop(n *node, s *step, what action) {
	if u.depth == 0 {
		u.act(n, s, what)
		return
	}
	if u.demands[what] == nil {
		u.demands[what] = u.helper(string(what)+"_top", asBool)
	}
	s.Set = workflow.Assignments{{Variable: u.demands[what].name, Expression: always.code}}
	if what != actionFail {
		end := u.add(n, "end")
		end.await(always, s)
		u.act(n, end, what)
	}
}
