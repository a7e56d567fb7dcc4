package api

import (
	"cmp"
	"context"
	"iter"
	"net/http"
	"slices"
	"strings"

	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/state/model"
	"github.com/reprise/reprise/workflow"
)

var roles = []role{roleAnyone, roleMetrics, roleViewer, roleOperator, roleAdmin}

func (r role) includes(other role) bool {
	needed := slices.Index(roles, other)
	return needed >= 0 && slices.Index(roles, r) >= needed
}

// scope is the folders that a caller reaches. An empty one is the whole cluster.
type scope []string

func scopeOf(ctx context.Context) scope { return callOf(ctx).caller.reach(callOf(ctx).needs) }

// reach returns the folders in which the caller has at least the role needed.
func (c caller) reach(needed role) scope {
	for _, grant := range slices.Backward(c.grants) {
		if role(grant.Role).includes(needed) {
			return grant.Folders
		}
	}
	return c.folders
}

func (s scope) hasFolder(folder string) bool { return len(s) == 0 || slices.Contains(s, folder) }

func (s scope) hasWorkflow(path string) bool {
	folder, _ := workflow.SplitPath(path)
	return s.hasFolder(folder)
}

func (s scope) hasRun(r *model.Run) bool { return s.hasWorkflow(r.Path) }

func (s scope) denial(what string) *refusal {
	return refuse(http.StatusForbidden, "%.400s is outside this token's folders: %s", what, strings.Join(s, ", "))
}

// checkFolder passes the empty name, which stands for all that the caller reaches.
func (s scope) checkFolder(folder string) error {
	if folder != "" && !s.hasFolder(folder) {
		return s.denial("folder " + folder)
	}
	return nil
}

// checkWorkflow passes the empty name, as checkFolder does.
func (s scope) checkWorkflow(name string) error {
	if name != "" && !s.hasWorkflow(name) {
		return s.denial("workflow " + name)
	}
	return nil
}

// checkBundle keeps definitions inside the scope, with the workflows that they run or follow.
func (s scope) checkBundle(bundle *workflow.Bundle) error {
	if len(s) == 0 {
		return nil
	}
	if len(bundle.Calendars) > 0 {
		return s.denial("a calendar, which all folders share,")
	}
	for _, pool := range bundle.Pools {
		if refused := s.checkPoolChange(pool.Name); refused != nil {
			return refused
		}
	}
	for _, folder := range bundle.Folders {
		if err := cmp.Or(s.checkFolder(folder.Name), s.checkDefaults(folder.Defaults)); err != nil {
			return err
		}
	}
	for _, w := range bundle.Workflows {
		if err := s.checkDefinition(w); err != nil {
			return err
		}
	}
	return nil
}

// seesPool reports whether the caller may read a pool, and have its tasks name it.
func (s scope) seesPool(name string) bool {
	folder := workflow.PoolFolder(name)
	return folder == "" || s.hasFolder(folder)
}

// checkPoolChange leaves a folder's own pools to its admin, and the shared ones and its limit to the cluster's.
func (s scope) checkPoolChange(name string) *refusal {
	switch folder := workflow.PoolFolder(name); {
	case len(s) == 0:
	case folder == "":
		return s.denial("pool " + name + ", which all folders share, unlike one named " + s[0] + "/" + name + ",")
	case !s.hasFolder(folder):
		return s.denial("pool " + name)
	case name == workflow.FolderLimit(folder):
		return refuse(http.StatusForbidden, "%s is the limit of a folder, which only an admin of the whole cluster may change", name)
	}
	return nil
}

func (s scope) checkDefinition(w *workflow.Workflow) error {
	for _, path := range w.Awaits() {
		if !s.hasWorkflow(path) {
			return s.denial(path + ", which " + w.Path() + " waits for,")
		}
	}
	for _, path := range w.Follows() {
		if !s.hasWorkflow(path) {
			return s.denial(path + ", which triggers " + w.Path() + ",")
		}
	}
	for i := range w.Tasks {
		if pool := w.Tasks[i].Pool; !s.seesPool(pool) {
			return s.denial("pool " + pool + ", which " + w.Path() + " uses,")
		}
		if child := w.Tasks[i].Workflow; child != nil && !s.hasWorkflow(w.Resolve(child.Name)) {
			return s.denial(w.Resolve(child.Name) + ", which " + w.Path() + " runs,")
		}
	}
	return cmp.Or(s.checkWorkflow(w.Path()), s.checkDefaults(w.Defaults))
}

func (s scope) checkDefaults(defaults *workflow.Defaults) error {
	if defaults != nil && !s.seesPool(defaults.Pool) {
		return s.denial("pool " + defaults.Pool + ", which the defaults name,")
	}
	return nil
}

// workflows narrows a walk by path, of one folder or of all, to the scope.
func (s scope) workflows(folder string, walk func(folder string) iter.Seq[*model.Workflow]) iter.Seq[*model.Workflow] {
	if len(s) == 0 || folder != "" && s.hasFolder(folder) {
		return walk(folder)
	}
	inPathOrder := slices.SortedFunc(slices.Values(s), func(a, b string) int { return strings.Compare(a+"/", b+"/") })
	return func(yield func(*model.Workflow) bool) {
		for _, own := range inPathOrder {
			if folder != "" {
				return
			}
			for w := range walk(own) {
				if !yield(w) {
					return
				}
			}
		}
	}
}

// mindsFolders lists the operations whose handlers keep to the caller's scope themselves, or
// show nothing that belongs to a folder. A token that is limited to folders is refused any
// other, unless the path names a folder or a run.
var mindsFolders = []string{
	"apply", "diff", "preview", "export", "raise-event", "watch-events", "get-overview", "get-forecast", "get-night", "get-me",
	"list-folders", "list-workflows", "list-runs", "list-notifications",
	"get-cluster", "list-calendars", "get-calendar", "list-calendar-days", "list-pools", "get-pool", "list-locks",
	"cancel-runs", "abort-runs", "recover-runs", "restart-runs", "pause-workflows", "resume-workflows",
}

// authorize decides whether the call's caller may make it.
func (s *Server) authorize(op operation, r *http.Request) *refusal {
	c := callOf(r.Context())
	who := c.caller
	c.needs, who.folders = op.role, who.reach(op.role)
	switch {
	case op.role == roleAnyone:
	case !who.role.includes(op.role):
		return refuse(http.StatusForbidden, "this needs the role %s, and %s has the role %s", op.role, who.name, who.role)
	case len(who.folders) == 0:
	case strings.Contains(op.route, "/{folder}"):
		if folder := r.PathValue("folder"); !who.folders.hasFolder(folder) {
			return who.folders.denial("folder " + folder)
		}
	case strings.Contains(op.route, " /v1/runs/{id}"):
		return s.checkRun(r.Context(), who.folders, r.PathValue("id"), false)
	case op.id == "put-pool", op.id == "delete-pool":
		return who.folders.checkPoolChange(r.PathValue("name"))
	case !slices.Contains(mindsFolders, op.id):
		return who.folders.denial("this concerns the whole cluster, which")
	}
	return nil
}

// checkRun refuses a run outside the scope; with ancestors, also one that such a run called.
// A run that does not exist is refused as well, since it could come to be before the handler looks.
func (s *Server) checkRun(ctx context.Context, folders scope, id string, ancestors bool) (refused *refusal) {
	if len(folders) == 0 {
		return nil
	}
	err := s.withRun(ctx, id, func(v fsm.View, run *model.Run) {
		for ; run != nil && refused == nil; run = v.Run(run.Parent) {
			if !folders.hasRun(run) {
				refused = folders.denial("run " + run.ID.String())
			}
			if !ancestors {
				return
			}
		}
	})
	if err != nil {
		return s.refusalFor(operation{id: "get-run"}, err)
	}
	return refused
}

// checkCopy refuses a copy that would put a reference to another's folder into the scope.
func (s *Server) checkCopy(folders scope, from, to string) (err error) {
	if err := folders.checkFolder(to); err != nil || len(folders) == 0 {
		return err
	}
	s.machine.Read(func(v fsm.View) {
		for w := range v.Workflows(from, "") {
			if err = folders.checkDefinition(w.Definition()); err != nil {
				return
			}
		}
	})
	return err
}
