//go:build browser

package browser

import (
	"fmt"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
)

func TestWriteAWorkflowAndControlItsSchedule(t *testing.T) {
	const definition = "{name: yearly, schedule: {cron: '0 9 1 1 *', timezone: Asia/Tokyo}, tasks: [{name: a, %s}]}"
	m := newMonitor(t, 1)
	m.open("/")
	m.see("main", "No workflows yet")
	m.press("New workflow")
	m.fill("textarea", fmt.Sprintf(definition, "comand: date"))
	m.see(".line[data-wrong] .problem", "comand")
	m.fill("textarea", fmt.Sprintf(definition, "command: date"))
	m.see(".problems", "The definition is valid")
	m.see("th", "Asia/Tokyo")
	m.press("Review and apply")
	m.see(".diff ins", "command: date")
	m.press("Apply")
	m.seeState("active")

	m.press("Pause")
	m.seeState("paused")
	m.press("Resume")
	m.seeState("active")
	m.press("Backfill")
	m.do(chromedp.SetValue(chromedp.CSS("[name=from]"), "2020-01-01T09:00"), chromedp.SetValue(chromedp.CSS("[name=to]"), "2021-06-01T00:00"))
	m.press("Queue runs")
	m.see(".toast", "2 occurrences")
	m.see("tr:nth-child(2):has([data-state=succeeded])", "Backfill")
	m.press("Reset")
	m.press("Reset schedule")
	m.see(".toast", "Schedule reset")

	m.press("Edit")
	m.fill("textarea", fmt.Sprintf(definition, "command: uptime"))
	m.press("Review and apply")
	m.see(".diff del", "command: date")
	m.see(".diff ins", "command: uptime")
	m.press("Apply")
	m.see(".facts", "2, applied")
}

func TestListIsPagedAndSearched(t *testing.T) {
	m := newMonitor(t, 1)
	var definitions strings.Builder
	for i := range 60 {
		fmt.Fprintf(&definitions, "---\n{folder: f%d, name: job-%02d, tasks: [{name: a, command: date}]}\n", i/30, i)
	}
	m.apply(definitions.String())
	m.open("/workflows")
	m.see("td", "job-00")
	m.lacks("td", "job-59")
	m.press("Next page")
	m.see("td", "job-59")
	m.fill("[type=search]", "job-07")
	m.see("tbody tr:only-child", "job-07")
	m.reload()
	m.see("tbody tr:only-child", "job-07")
	m.press("Paused")
	m.see("main", "No workflow matches")
	m.open("/workflows?folder=f1")
	m.see("tbody tr:first-child", "job-30")
}
