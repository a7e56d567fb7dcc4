//go:build browser

package browser

import (
	"testing"

	"github.com/chromedp/chromedp/kb"
)

func TestAFanOutShowsTheItemsThatNeedALook(t *testing.T) {
	m := newMonitor(t, 1)
	m.apply(`
name: files
tasks:
  - name: load
    for_each: {items: 'map(0..29, "<b>" + string(#))', limit: 5}
    command: 'test "$item" != "<b>7" || { echo no such customer; exit 1; }'
  - {name: report, needs: load, command: "true"}`)
	m.open(m.start("files"))
	m.seeState("failed")
	m.see("main", "30 items: 29 succeeded, 1 failed")
	m.see("td", "<b>7")
	m.press("load[7]")
	m.see(".log", "no such customer")
	m.see(".task[data-task=load]", "load ×30")
	m.typeInto(".frame", kb.Enter)
	m.see(".task[data-task='load[29]']", "")
	m.press("Failed 1")
	m.see(".panel tbody tr:only-child", "load[7]")
	m.press("load[7]")
	m.see(".panel h2", "load[7]")
	m.press("Skip")
	m.typeInto("[name=comment]", "not a customer")
	m.press("Skip task")
	m.seeState("succeeded")
	m.press("Timeline")
	m.see("main", "On no node")
}
