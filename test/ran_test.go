package test

import (
	"testing"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/internal/verify/localcluster"
)

func TestRanAndTheVariablesOfAFailedChild(t *testing.T) {
	t.Parallel()
	c := newCluster(t, localcluster.Config{Nodes: 1})
	c.startAll()
	c.apply(`
- name: child
  variables: {reached: false}
  tasks:
    - {name: mark, set: {reached: "true"}}
    - {name: fail, needs: mark, command: exit 1}
- name: parent
  tasks:
    - {name: call, workflow: child}
    - {name: passed, disabled: true, wait: 1h}
    - {name: blocked, needs: call, disabled: true, wait: 1h}
    - name: judge
      needs: [call, passed, blocked]
      when: tasks.call.ran && tasks.passed.ran && !tasks.blocked.ran && tasks.call.outputs.reached
      wait: 1ms
`)
	id := c.start("parent")
	c.settles(id, client.RunFailed)
	if state := c.task(id, "judge").State; state != client.TaskSucceeded {
		t.Errorf("judge is %s, want it to have run", state)
	}
}
