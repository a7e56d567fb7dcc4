package powercenter

import (
	"cmp"
	"errors"
	"fmt"
	"net/mail"
	"slices"
	"strings"

	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/migrate/importer"
	"github.com/reprise/reprise/workflow"
)

// A unit is a workflow or a worklet on its way to becoming a workflow.
type unit struct {
	*converter
	source        *definition
	scope         *scope
	where, folder string
	out           *workflow.Workflow
	// depth is 0 for a workflow, and counts the worklets around and including this one.
	depth    int
	children []*unit
	// err is why a worklet could not be built.
	err     error
	emitted bool
	// size counts the text made so far, since instances multiply what they share.
	size int

	nodes     []*node
	byName    map[string]*node
	taskNames map[string]bool

	valueTable
	// demands are what the Control tasks of a worklet ask of the top workflow.
	demands map[action]*value
}

func (c *converter) newUnit(source *definition, outer *scope, where, folder, name string) *unit {
	u := &unit{
		converter: c, source: source, where: where, scope: c.newScope(outer, &source.definitions, where),
		byName: map[string]*node{}, taskNames: map[string]bool{}, demands: map[action]*value{},
		valueTable: valueTable{values: map[string]*value{}, valueNames: map[string]bool{}},
	}
	u.out = &workflow.Workflow{
		Name:   unique(name, c.paths, func(name string) string { return folder + "/" + name }),
		Folder: folder, Description: source.Description,
		Params: map[string]workflow.Param{}, Variables: map[string]workflow.Variable{},
	}
	if u.out.Name != name {
		u.notef(importer.Changed, nil, "it is named %s", u.out.Name)
	}
	return u
}

func (u *unit) notef(effect importer.Effect, at *node, format string, args ...any) {
	where := u.where
	if at != nil {
		where += ", task " + at.Name
	}
	u.result.Report.Addf(effect, where, format, args...)
}

func (u *unit) buildWorkflow() error {
	u.setRecovery()
	u.setSchedule()
	source := u.source
	u.nameParameterFile()
	if source.Service.yes() {
		u.notef(importer.Dropped, nil, "its web service; start it through the API")
	}
	if level := source.Attributes.get(attrServiceLevel); level != "" && fold(level) != "default" {
		u.notef(importer.Dropped, nil, "the service level %s", level)
	}
	if source.Server != "" {
		u.result.Report.Addf(importer.Dropped, u.folder, "the assignment of workflows to the service %s; choose nodes with run_on", source.Server)
	}
	if source.Enabled.no() {
		u.notef(importer.Changed, nil, "it was disabled: a schedule stays paused, but it can be started by hand")
	}
	return u.build(nil)
}

func (u *unit) setRecovery() {
	settings := u.source.Attributes
	u.out.SuspendOnError = u.source.Suspend.yes()
	switch {
	case settings.yes(attrHARecovery) || settings.yes(attrAutoRecovery):
		u.out.Recovery = workflow.RecoveryAuto
		if !settings.yes(attrHARecovery) || !settings.yes(attrAutoRecovery) {
			u.notef(importer.Changed, nil, "recovery: auto covers both a lost node and a terminated task, of which only one was enabled")
		}
		if most, err := count(settings.get(attrMaxRecoveries)); err == nil && most > 0 {
			u.out.MaxRecoveries = new(min(most, limits.Recoveries))
		}
	case !u.out.SuspendOnError:
		u.out.Recovery = workflow.RecoveryOff
	}
	if u.source.SuspensionEmail == "" || !u.out.SuspendOnError {
		return
	}
	var addresses []string
	if email, _ := u.scope.find(kindEmail, u.source.SuspensionEmail, false); email != nil {
		addresses = recipients(email.Attributes)
	}
	if len(addresses) == 0 || slices.ContainsFunc(addresses, func(a string) bool { return !isAddress(a) || strings.Contains(a, "$") }) {
		u.notef(importer.Dropped, nil, "the suspension email, since the export has no fixed addresses for it; add a notification")
		return
	}
	u.notef(importer.Changed, nil, "the suspension email has Reprise's own subject and text")
	u.out.Notifications = []workflow.Notification{{On: []workflow.Occasion{workflow.OccasionSuspension}, Destination: workflow.Destination{Email: addresses}}}
}

func isAddress(text string) bool {
	_, err := mail.ParseAddress(text)
	return err == nil
}

func (u *unit) setSchedule() {
	s, settings := u.schedule(), u.source.Attributes
	if s.Kind() != workflow.OnDemand && s.At == "" {
		s.OnFailure = workflow.OnFailureHold // PowerCenter unschedules a workflow that fails
	}
	if settings.yes(attrSameRuns) || settings.yes(attrUniqueRuns) {
		if s.Continuous {
			u.notef(importer.Dropped, nil, "concurrent runs, which a continuous workflow cannot have")
		} else {
			s.Overlap = workflow.OverlapAllow
		}
		if settings.yes(attrUniqueRuns) || len(u.source.RunInstances) > 0 {
			u.notef(importer.Dropped, nil, "run instance names and their parameter files: runs overlap freely, and each start gives its own --param-file")
		}
		if most, _ := count(settings.get(attrMaxRuns)); most > 0 {
			u.notef(importer.Dropped, nil, "the limit of %d concurrent runs; a pool limits tasks", most)
		}
	}
	u.out.Schedule = &s
}

var errTooLarge = fmt.Errorf("it makes more than %d tasks or %d MiB", limits.TasksPerWorkflow, limits.WorkflowBytes>>20)

// build makes the tasks. The variables in readBack are those that a parent reads afterwards.
func (u *unit) build(readBack []string) error {
	if len(u.source.Instances) > limits.TasksPerWorkflow || len(u.source.Links) > limits.LinksPerWorkflow || len(u.source.Variables) > limits.ValuesPerWorkflow {
		return fmt.Errorf("it has more than %d tasks, %d links or %d variables", limits.TasksPerWorkflow, limits.LinksPerWorkflow, limits.ValuesPerWorkflow)
	}
	// Until its folder is done, only what a parent reads of the unit is worth its memory.
	defer func() { u.nodes, u.byName, u.taskNames, u.valueNames, u.scope = nil, nil, nil, nil, nil }()
	if u.source.Valid.no() {
		u.notef(importer.ToDo, nil, "PowerCenter marks it as invalid")
	}
	for _, extension := range u.source.Extensions {
		u.notef(importer.Dropped, nil, "the metadata extension %s", extension.Name)
	}
	if err := u.readGraph(); err != nil {
		return err
	}
	u.declare(readBack)
	u.separateSessions()
	steps := 0
	for _, n := range u.nodes {
		u.layOut(n)
		steps += len(n.steps)
		if steps > limits.TasksPerWorkflow || u.size > limits.WorkflowBytes {
			return errTooLarge
		}
	}
	for _, n := range u.nodes {
		for _, fill := range n.fills {
			fill()
		}
		u.readLinks(n)
		if u.size > limits.WorkflowBytes {
			return errTooLarge
		}
	}
	u.assemble()
	return u.validate()
}

func (u *unit) assemble() {
	begin, steps := u.beginning(), 1
	for _, n := range u.nodes {
		steps += len(n.steps)
	}
	u.out.Tasks = make([]workflow.Task, 0, steps)
	if begin != nil {
		u.out.Tasks = append(u.out.Tasks, *begin.Task)
	}
	for _, n := range u.nodes {
		if n.kind == kindStart {
			continue
		}
		u.join(n, begin)
		for _, s := range n.steps {
			s.maySkip = s.When != "" || slices.ContainsFunc(s.needs, func(need *step) bool { return need.maySkip })
			for _, need := range s.needs {
				s.Needs = append(s.Needs, need.Name)
			}
			u.out.Tasks = append(u.out.Tasks, *s.Task)
		}
	}
	// A parameter file's dates are read in the schedule's zone.
	for _, param := range u.out.Params {
		if param.Type == asTime && u.depth == 0 {
			u.out.Schedule.Timezone = u.options.Zone.String()
		}
	}
	if s := u.out.Schedule; s.Kind() == workflow.OnDemand && !s.OnStart && s.Overlap == "" && s.Timezone == "" {
		u.out.Schedule = nil
	}
}

func (u *unit) validate() error {
	err := u.out.Validate()
	if err == nil {
		err = u.out.CheckAmong(func(path string) *workflow.Workflow { return u.built[path] })
	}
	if problems, ok := errors.AsType[workflow.Problems](err); ok {
		return errors.New(problems[0].String())
	}
	u.built[u.out.Path()] = u.out
	return err
}

// readGraph makes the nodes, each after those that link to it.
func (u *unit) readGraph() error {
	var all []*node
	for _, source := range u.source.Instances {
		n := &node{instance: source, kind: objectKind(keyword(source.Type)), aliases: map[string]string{}}
		if u.byName[fold(n.Name)] != nil {
			return fmt.Errorf("two tasks are named %s", n.Name)
		}
		n.definition, n.definedIn = u.scope.find(n.kind, cmp.Or(n.Task, n.Name), n.Reusable.yes())
		if n.definition != nil {
			n.settings = slices.Concat(n.definition.Attributes, n.Attributes)
		}
		n.taskName = u.taskName(n.Name)
		if n.taskName != n.Name {
			u.notef(importer.Changed, n, "it is named %s", n.taskName)
		}
		u.byName[fold(n.Name)], all = n, append(all, n)
	}
	for _, l := range u.source.Links {
		from, to := u.byName[fold(l.From)], u.byName[fold(l.To)]
		if from == nil || to == nil || to.kind == kindStart {
			return fmt.Errorf("the link from %s to %s has no task at one end, or leads to the start", l.From, l.To)
		}
		to.inputs = append(to.inputs, input{from: from, text: l.Condition})
	}
	entered, placed := map[*node]bool{}, map[*node]bool{}
	var place func(n *node) error
	place = func(n *node) error {
		if placed[n] {
			return nil
		}
		if entered[n] {
			return fmt.Errorf("its links form a cycle through %s", n.Name)
		}
		entered[n] = true
		for _, in := range n.inputs {
			if err := place(in.from); err != nil {
				return err
			}
		}
		placed[n], u.nodes = true, append(u.nodes, n)
		return nil
	}
	for _, n := range all {
		if err := place(n); err != nil {
			return err
		}
	}
	return nil
}

var toUnderscores = strings.NewReplacer("-", "_", ".", "_")

// taskName returns a free name, judged by the prefix that the task's outputs would have.
func (u *unit) taskName(wanted string) string {
	return unique(importer.TaskName(wanted), u.taskNames, toUnderscores.Replace)
}
