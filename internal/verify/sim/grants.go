package sim

import (
	"github.com/reprise/reprise/internal/exec/reconciler"
	"github.com/reprise/reprise/internal/state/model"
	"github.com/reprise/reprise/workflow"
)

// grants is what each node allows. What n1 allows is for a folder that no generated workflow is in.
var grants = map[string]model.Grants{
	"n1": {"hr": {Users: []string{"etl"}, Containers: true, Mounts: []string{"/in"}}},
	"n2": {workflow.DefaultFolder: {Users: []string{"etl"}, Containers: true, Mounts: []string{"/in:ro", "/out"}}},
	"n3": {workflow.DefaultFolder: {Users: []string{"etl", "web"}, Containers: true}},
}

// claimKeys can all be met by n2, which run_on may name.
func (s *simulation) claimKeys() string {
	return s.inFormat2(s.sometimes(6, ", user: etl") + s.sometimes(8, ", container: "+pick(s, "etl", `{image: etl, mounts: "/in:/in:ro"}`)))
}

// checkGrant knows by heart where the default folder's tasks may go, and does not ask the state's own rule.
func (n *node) checkGrant(a reconciler.Assignment) {
	task := a.Attempt.Task
	if folder, _ := workflow.SplitPath(a.Workflow); folder != workflow.DefaultFolder {
		return
	}
	mounts := task.Container != nil && len(task.Container.Mounts) > 0
	if n.id != "n2" && (mounts || n.id != "n3" && (task.User != "" || task.Container != nil)) {
		n.cluster.fail("not allowed: task %s of run %s begins on %s", task.Name, a.RunID, n.id)
	}
}
