package fsm

import "testing"

// SetWorkflowSteps makes small workflows meet the bound on an entry's work. The test must not be parallel.
func SetWorkflowSteps(t *testing.T, steps int) {
	newest := &rulesOfFormat[len(rulesOfFormat)-1]
	was := newest.workflowSteps
	newest.workflowSteps = steps
	t.Cleanup(func() { newest.workflowSteps = was })
}
