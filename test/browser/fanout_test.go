//go:build browser

package browser

import "testing"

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
	m.press("Timeline")
	m.see("main", "On no node")
}
