//go:build browser

package browser

import (
	"fmt"
	"testing"
)

func TestTheEditorChecksAgainstTheClusterAndUndoesNobodysChange(t *testing.T) {
	job := func(task string) string { return fmt.Sprintf("{name: job, tasks: [{name: a, %s}]}", task) }
	m := newMonitor(t, 1)
	m.apply(job("command: first"))
	m.open("/workflows/default/job/edit")
	m.see(".source", "first")
	m.apply(job("command: second"))
	m.see(".source", "second")

	m.fill("textarea", job("command: x, pool: lost"))
	m.see(".problems", "there is no pool lost")
	m.fill("textarea", job("workflow: {name: absent}"))
	m.see(".problems", "absent")
	m.fill("textarea", job("command: mine"))
	m.see(".problems", "The definition is valid")

	m.press("Review and apply")
	m.see("dialog del", "second")
	m.apply(job("command: theirs"))
	m.press("Apply")
	m.see("dialog [role=alert]", "Someone else has changed it")
	m.reload()
	m.see(".notice", "applied revision 3")
	m.see(".diff ins", "theirs")
	m.see(".source", "mine")
	m.lacks("button", "Review and apply")
	m.press("Go on with my text")
	m.press("Review and apply")
	m.see("dialog del", "theirs")
	m.press("Apply")
	m.see(".facts", "4, applied")

	m.press("Revisions")
	m.see(".diff ins", "mine")
	m.press("Revision 2")
	m.see(".diff del", "first")
	m.press("Changes since")
	m.see("h2", "From revision 2 to 4")
	m.press("Roll back to 2")
	m.see("dialog ins", "second")
	m.press("Roll back")
	m.see("tr", "Revision 5 · current")
	m.see(".diff ins", "second")
}
