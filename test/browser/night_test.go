//go:build browser

package browser

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp/kb"
)

// tabTo presses Tab until the focus is on a control that matches the selector and whose label holds the text.
func (m *monitor) tabTo(selector, text string) {
	m.t.Helper()
	const reached = `(selector, text) => document.activeElement.matches(selector) && (document.activeElement.ariaLabel ?? document.activeElement.textContent).includes(text)`
	m.see(selector, "")
	for presses := 0; !evaluate[bool](m, reached, selector, text); presses++ {
		if presses == 300 {
			m.t.Fatalf("Tab does not reach %s %q; the page says:\n%s", selector, text, evaluate[string](m, `() => document.body.innerText`))
		}
		m.keys(kb.Tab)
	}
}

// enter goes to a link or a button with Tab, and presses Enter on it.
func (m *monitor) enter(selector, text string) {
	m.t.Helper()
	m.see(selector, text)
	m.tabTo(selector, text)
	m.keys(kb.Enter)
}

// typeInto goes to a field with Tab, and types.
func (m *monitor) typeInto(selector, text string) {
	m.t.Helper()
	m.tabTo(selector, "")
	m.keys(text)
}

// applyNight makes a report that needs four loads within three hours. Stock always fails, and the others until the file exists.
// The date began an hour ago, so that it cannot end during a test.
func (m *monitor) applyNight(mended string) {
	m.t.Helper()
	now := time.Now().UTC()
	schedule := fmt.Sprintf(`folder: night, schedule: {day_starts: %q}`, now.Add(-time.Hour).Format("15:04"))
	file := fmt.Sprintf(`{name: report, %[1]s, trigger: {all: [east, north, south, stock]}, deadline: {finish_by: %[2]q}, tasks: [{name: build, command: "true"}]}
---
{name: stock, %[1]s, tasks: [{name: fetch, command: 'echo the depot sent no file; exit 1'}, {name: load, needs: fetch, command: 'test "$fetch_rows" = 120'}]}
`, schedule, now.Add(3*time.Hour).Format("15:04"))
	for _, region := range []string{"east", "north", "south"} {
		file += fmt.Sprintf("---\n{name: %s, %s, tasks: [{name: load, command: 'test -e %s || { echo connection refused; exit 1; }'}]}\n", region, schedule, mended)
	}
	m.apply(file)
	for _, name := range []string{"stock", "east", "north", "south"} {
		m.start("night/" + name)
	}
}

func TestANightIsRepairedWithTheKeyboardAlone(t *testing.T) {
	const report = "[data-workflow='night/report']"
	m := newMonitor(t, 1)
	mended := filepath.Join(t.TempDir(), "mended")
	m.applyNight(mended)
	m.open("/")
	m.see("h1", "Overview")

	m.keys("gt")
	m.see(".notice", "5 workflows in trouble, 1 with a deadline at risk")
	m.see(report+" .deadlines [data-tone=bad]", "At risk")
	m.enter(report+" .reason a", "night/stock #1")

	m.see(".log", "the depot sent no file")
	m.enter("button", "Mark done")
	m.typeInto("[name=comment]", "fetched by hand")
	m.typeInto("[name=outputs]", "rows=120")
	m.enter("dialog button", "Mark task done")
	m.seeState("succeeded")

	m.must(os.WriteFile(mended, nil, 0o600))
	m.keys("gt")
	m.see(".notice", "4 workflows in trouble")
	m.enter(".notice a", "Failed runs of this date")
	m.see("tbody tr:nth-child(3):last-child .error-line", "connection refused")
	m.typeInto("thead .pick", " ")
	m.see(".bulk", "3 runs selected")
	m.enter("button", "Restart selected")
	m.see(".preview", "3 of 3 runs would be restarted")
	m.enter("dialog button", "Restart runs")
	m.see(".toast", "3 of 3 runs restarted")

	m.tabTo("thead .pick", "") // a checkbox takes no text, so the shortcuts work there
	m.keys("gt")
	m.see(report+" .deadlines [data-tone=good]", "Met")
	m.see(".notice", "All done")
	m.keys("go")
	m.see("main", "Nothing needs you")
}

func TestFindTheCauseAndRerunADate(t *testing.T) {
	m := newMonitor(t, 1)
	m.applyNight(filepath.Join(t.TempDir(), "never"))
	m.open("/tonight?view=graph")
	m.see(".notice", "5 workflows in trouble")
	m.see(".task[data-marked][data-selected]", "night/stock · in the way")
	m.typeInto(".frame", kb.ArrowRight)
	m.see(".chosen", "Its trigger waits for night/stock")
	m.press("Timeline")
	m.typeInto("[type=search]", "nort")
	m.see(".night li:only-child", "north")
	m.typeInto("[type=date]", inTwoDays())
	m.see("main", "No workflow matches")

	m.open("/workflows/night/report")
	m.see(".causes li:last-child", "Run 1 failed")
	m.press("night/stock")
	m.press("Tasks by run")
	m.see(".grid tr:has([data-tone=bad])", "fetch")
	m.press("Rerun")
	m.see(".preview", "1 run would be queued. The rerun reaches 1 workflow.")
	m.typeInto("[name=downstream]", " ")
	m.see(".preview tr", "night/report")
	m.press("Rerun date")
	m.see(".grid thead", "#5")
	m.typeInto("[type=date]", inTwoDays())
	m.see(".causes", "nobody has started it")
}

func TestTonightLeadsToSuspendedAndStoppedRuns(t *testing.T) {
	m := newMonitor(t, 1)
	m.apply(suspends + "---\n{name: ends, tasks: [{name: a, terminate: no rates}]}")
	for _, trouble := range []struct{ workflow, link string }{{"month-end", "Suspended runs"}, {"ends", "Stopped runs"}} {
		run, err := m.api.Start(m.soon(), trouble.workflow, nil)
		m.must(err)
		m.open("/tonight?date=" + run.Date)
		m.press(trouble.link)
		m.see("tbody tr:only-child", trouble.workflow)
	}
}

// inTwoDays returns the keys for that date, in a field that takes month, day and year.
func inTwoDays() string { return time.Now().UTC().AddDate(0, 0, 2).Format("01022006") }

func TestRunsAreFilteredAndCanceledTogether(t *testing.T) {
	m := newMonitor(t, 1)
	long := strings.Repeat("long-", 12) + "name"
	m.apply(`[{folder: sales, name: ` + long + `, tags: [money], schedule: {overlap: allow}, params: {region: eu}, tasks: [{name: a, human: {prompt: Go}}]},
{name: other, tasks: [{name: a, command: "true"}, {name: b, command: "true", disabled: true}]}]`)
	m.start("other")
	for range 51 {
		m.start("sales/" + long)
	}
	m.open("/runs?state=succeeded")
	m.see(".progress", "2/2")
	m.press("All")
	m.typeInto("[name=since]", "010120200100A")
	m.typeInto("[name=until]", "010129990100A")
	m.typeInto("[name=workflow]", "sales/"+long)
	m.typeInto("[name=folder]", "sales")
	m.typeInto("[name=tag]", "money")
	m.typeInto("[name=param]", "region"+kb.Enter)
	m.see("[role=alert]", "must be written as name=value")
	m.keys("=eu")
	m.typeInto("[name=trigger]", "Man")
	m.enter("button", "Filter")
	m.see("tbody tr:nth-child(50)", "#3")
	if address := evaluate[string](m, `() => location.search`); strings.Count(address, "=") != 7 {
		t.Errorf("some filter is not in %s", address)
	}
	if width := evaluate[int](m, `() => document.querySelector('td.fill').offsetWidth`); width < 250 {
		t.Errorf("the cause has %d pixels", width)
	}
	m.press("Select all that match")
	m.press("Cancel selected")
	m.press("Cancel runs")
	m.see(".toast", "51 of 51 runs canceled")
	m.typeInto("[name=date]", inTwoDays()+kb.Enter)
	m.see("main", "No run matches")
}

func TestABackfillIsPreviewedAndNotLostUnawares(t *testing.T) {
	m := newMonitor(t, 1)
	m.apply(`{name: daily, schedule: {cron: "0 9 * * *"}, tasks: [{name: a, human: {prompt: Go}}]}`)
	m.open("/workflows/default/daily")
	m.press("Backfill")
	m.typeInto("[name=from]", "01012021"+kb.Tab+"120000A")
	m.typeInto("[name=to]", "01062021"+kb.Tab+"120000A")
	m.see(".preview", "5 runs would be made")
	m.see(".preview td", "Tue 5 Jan 2021")
	m.press("Queue runs")
	m.see(".facts", "1 under way")
	m.press("Reset")
	m.see("dialog .notice", "4 runs of a backfill would be dropped")
	m.press("Go back")
	m.press("Cancel backfill")
	m.press("Drop runs")
	m.see(".toast", "4 runs dropped")
}
