//go:build browser

package browser

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

const (
	suspends = `
name: month-end
suspend_on_error: true
tasks:
  - {name: close, command: "true"}
  - {name: convert, needs: [close], command: 'if [ $REPRISE_ATTEMPT = 1 ]; then echo no rate for CHF; exit 1; fi'}
  - {name: report, needs: [convert], command: "true"}
`
	asks = `
name: prices
tasks:
  - name: review
    human: {prompt: "Publish the prices?", inputs: {discount: {type: int, default: 0}}}
  - {name: publish, needs: [review], command: 'echo "$review_discount% off"'}
`
)

func TestRecoverASuspendedRun(t *testing.T) {
	m := newMonitor(t, 1)
	m.apply(suspends)
	m.open("/")
	m.see("main", "Nothing needs you")
	run := m.start("month-end")
	m.see(".trouble", "Task convert failed")

	m.open(run)
	m.seeState("suspended")
	m.see(".cause", "Task convert failed")
	m.see(".log", "no rate for CHF")
	m.press("Recover")
	m.seeState("succeeded")
	m.see(".task[data-task=convert][data-state=mended]", "Failed, then succeeded")
	m.lacks("button", "Recover", "Cancel", "Abort")
	m.press("Timeline")
	m.see(".timeline h3", "Node n14 attempts")

	m.open(run + "?task=report")
	m.press("Restart from here")
	m.press("Restart run")
	m.see(".facts", "Restart of")
	m.seeState("succeeded")
}

func TestRestartIsAdvisedOnceTheWorkflowIsMended(t *testing.T) {
	m := newMonitor(t, 1)
	m.apply(suspends)
	run := m.start("month-end")
	m.open(run)
	m.seeState("suspended")
	m.see("button[data-kind=primary]", "Recover")

	m.apply(strings.Replace(suspends, "exit 1", "true", 1))
	m.open("/")
	m.see(".trouble button", "Restart")
	m.open(run)
	m.see(".notice", "default/month-end has changed to revision 2")
	m.see("button[data-kind=primary]", "Restart")
}

func TestApproveAndReject(t *testing.T) {
	m := newMonitor(t, 1)
	m.apply(asks)
	run := m.start("prices")
	m.open("/")
	m.see(".trouble", "Publish the prices?")
	m.press("Review")
	m.press("Approve")
	m.fill("[name='param:discount']", "ten")
	m.press("Approve task")
	m.see("dialog [role=alert]", "discount")
	m.fill("[name='param:discount']", "10")
	m.press("Approve task")
	m.seeState("succeeded")
	m.open(run + "?task=publish")
	m.see(".log", "10% off")

	m.open(m.start("prices"))
	m.press("Reject")
	m.fill("[name=comment]", "too dear")
	m.press("Reject task")
	m.seeState("failed")
	m.see(".panel", "too dear")
}

func TestOutputIsLiveAndAbortAsksFirst(t *testing.T) {
	m := newMonitor(t, 1)
	gate := filepath.Join(t.TempDir(), "gate")
	m.apply(fmt.Sprintf(`{name: slow, tasks: [{name: a, command: 'echo first; until [ -e %s ]; do sleep 0.1; done; echo second; sleep 600'}]}`, gate))
	m.open(m.start("slow"))
	m.see(".log", "first")
	m.press("Abort")
	m.press("Go back")
	m.must(os.WriteFile(gate, nil, 0o600))
	m.see(".log", "first\nsecond")
	m.seeState("running")
	m.press("Abort")
	m.press("Abort run")
	m.seeState("aborted")
}

func TestLargeGraphByKeyboard(t *testing.T) {
	m := newMonitor(t, 1)
	var tasks strings.Builder
	for i := range 999 {
		fmt.Fprintf(&tasks, "  - {name: part-%d, needs: [gate], command: 'true'}\n", i)
	}
	m.apply("name: large\ntasks:\n  - {name: gate, human: {prompt: Go}}\n" + tasks.String())
	m.open(m.start("large"))
	m.see(".legend", "999 pending")
	m.see(".frame:not([data-far]) .task[data-selected]", "gate")
	m.do(chromedp.KeyEvent("/"))
	m.fill("[type=search]:focus", "part-742")
	m.see(".panel h2", "part-742")
	m.do(chromedp.Focus(chromedp.CSS(".frame")), chromedp.KeyEvent(kb.ArrowLeft))
	m.until("another task is selected", func() bool { return !m.shows(".panel h2", "part-742") })
	m.do(chromedp.KeyEvent("gc"))
	m.see("h1", "Cluster")
}
