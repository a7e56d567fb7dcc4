package paramfile

import (
	"slices"
	"strings"

	"github.com/reprise/reprise/internal/migrate/importer"
	"github.com/reprise/reprise/workflow"
)

// applicable returns the sections that concern the workflow.
func (r *resolver) applicable() ([]section, error) {
	var sections []section
	var nearMiss int
	first := map[string]int{}
	for _, s := range r.file.sections {
		applies, err := r.applies(s)
		switch {
		case err != nil:
			return nil, err
		case !applies:
			if nearMiss == 0 && strings.EqualFold(importer.Name(s.workflow), r.Workflow.Name) && !r.namesWorkflow(s.heading) {
				nearMiss = s.line
			}
		case first[s.key()] != 0:
			r.notef(importer.Dropped, s.line, "the section, whose heading is also on line %d", first[s.key()])
		default:
			first[s.key()], sections = s.line, append(sections, s)
		}
	}
	if nearMiss != 0 && !slices.ContainsFunc(sections, func(s section) bool { return s.workflow != "" }) {
		r.notef(importer.Dropped, nearMiss, "the section, whose folder or letter case is not that of %s", r.Workflow.Path())
	}
	return sections, nil
}

func (r *resolver) inFolder(h heading) bool {
	return h.folder == "" || importer.Name(h.folder)+"/"+r.Workflow.Name == r.Workflow.Path()
}

func (r *resolver) namesWorkflow(h heading) bool {
	return r.inFolder(h) && importer.Name(h.workflow) == r.Workflow.Name
}

func (r *resolver) applies(s section) (bool, error) {
	switch {
	case s.service != "":
		return r.serviceApplies(s), nil
	case !r.inFolder(s.heading) || s.workflow != "" && !r.namesWorkflow(s.heading):
		return false, nil
	case len(s.worklets) > 0 && r.call(s.worklets[0]) == nil:
		r.notef(importer.Dropped, s.line, "the section, since %s has no worklet %.128q", r.Workflow.Path(), s.worklets[0])
		return false, nil
	case s.session == "":
		return true, nil
	}
	if err := r.gatherTasks(); err != nil {
		return false, err
	}
	// A session of a worklet may be written ST:worklet.session.
	session := s.session[strings.LastIndex(s.session, ".")+1:]
	found := r.tasks[importer.TaskName(session)]
	if !found && s.workflow != "" {
		r.notef(importer.Dropped, s.line, "the section, since %s has no session %.128q", r.Workflow.Path(), s.session)
	}
	return found, nil
}

func (r *resolver) serviceApplies(s section) bool {
	switch {
	case r.Service == "":
		r.notef(importer.Dropped, s.line, "the section, since the file has several services; choose one with pmcmd -service")
	case !strings.EqualFold(s.service, r.Service):
	case s.node != "":
		r.notef(importer.Dropped, s.line, "the section, since a run has the same values on every node")
	default:
		return true
	}
	return false
}

// onlyService returns the service that the file names, or "" if there are none or several.
func (f *File) onlyService() (service string) {
	for _, s := range f.sections {
		if service == "" {
			service = s.service
		} else if s.service != "" && !strings.EqualFold(s.service, service) {
			return ""
		}
	}
	return service
}

// call returns what the workflow's own task for a worklet starts, or nil.
func (r *resolver) call(worklet string) *workflow.Child {
	return r.calls[importer.TaskName(worklet)]
}

// gatherTasks finds the tasks of the workflow and of all its worklets, once.
func (r *resolver) gatherTasks() error {
	if r.tasks != nil {
		return nil
	}
	r.tasks = map[string]bool{}
	seen := map[string]bool{r.Workflow.Path(): true}
	for queue := []*workflow.Workflow{r.Workflow}; len(queue) > 0; queue = queue[1:] {
		for _, task := range queue[0].Tasks {
			r.tasks[task.Name] = true
			if task.Workflow == nil {
				continue
			}
			child, err := r.worklet(queue[0], task.Workflow)
			if err != nil {
				return err
			}
			if !seen[child.Path()] {
				seen[child.Path()], queue = true, append(queue, child)
			}
		}
	}
	return nil
}
