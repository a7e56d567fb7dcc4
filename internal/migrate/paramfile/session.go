package paramfile

import (
	"slices"
	"strings"

	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/migrate/importer"
	"github.com/reprise/reprise/workflow"
)

// A sessionParam is a parameter of the run that reaches one session only.
type sessionParam struct {
	name string
	// path holds the tasks that lead to the session: its worklets, and then itself.
	path []string
}

// indexSessions finds the sessions' own parameters in a workflow or in the worklet at path.
// outermost gives the run's parameter behind each of those that w has.
func (r *resolver) indexSessions(w *workflow.Workflow, path []string, outermost map[string]string) error {
	for _, task := range w.Tasks {
		here := append(slices.Clip(path), task.Name)
		if task.Mapping != nil {
			for _, arg := range task.Mapping.Args {
				plain, value, _ := strings.Cut(arg, "=")
				if own := importer.SessionName(task.Name, plain); value == "${"+own+"}" && outermost[own] != "" {
					key := strings.ToLower(plain)
					r.inSessions[key] = append(r.inSessions[key], sessionParam{outermost[own], here})
				}
			}
		}
		if task.Workflow == nil || len(path) >= limits.ChildNesting {
			continue
		}
		passed := map[string]string{}
		for inner, value := range task.Workflow.Params {
			if outer := importer.WorkletName(task.Name, inner); value == "${"+outer+"}" && outermost[outer] != "" {
				passed[inner] = outermost[outer]
			}
		}
		if len(passed) == 0 {
			continue
		}
		child, err := r.worklet(w, task.Workflow)
		if err == nil {
			err = r.indexSessions(child, here, passed)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// sessionParams returns the sessions' own parameters that a name sets under a heading.
func (r *resolver) sessionParams(h heading, name string) []string {
	candidates := r.inSessions[strings.ToLower(importer.ValueName(strings.TrimSpace(name)))]
	worklets := taskNames(h.worklets)
	var session []string
	if h.session != "" {
		session = taskNames(strings.Split(h.session, "."))
	}
	var exact, within []string
	for _, p := range candidates {
		below := len(p.path) - len(worklets)
		if below < max(len(session), 1) || !slices.Equal(p.path[:len(worklets)], worklets) || !slices.Equal(p.path[len(p.path)-len(session):], session) {
			continue
		}
		within = append(within, p.name)
		if h.workflow != "" && below == len(session) {
			exact = append(exact, p.name)
		}
	}
	// A heading that spells out the way to one session leaves its namesakes in worklets alone.
	if len(exact) > 0 {
		return exact
	}
	return within
}

func taskNames(sources []string) (names []string) {
	for _, source := range sources {
		names = append(names, importer.TaskName(source))
	}
	return names
}

// worklet returns the workflow that a task of parent starts, and asks for each only once.
func (r *resolver) worklet(parent *workflow.Workflow, call *workflow.Child) (child *workflow.Workflow, err error) {
	path := call.Name
	if folder, _, _ := strings.Cut(parent.Path(), "/"); !strings.Contains(path, "/") {
		path = folder + "/" + path
	}
	child = r.worklets[path]
	if child == nil {
		child, err = r.Definition(path)
		r.worklets[path] = child
	}
	return child, err
}
