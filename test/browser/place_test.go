//go:build browser

package browser

import (
	"fmt"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"
)

func TestScrollAndFocusAreKept(t *testing.T) {
	m := newMonitor(t, 1)
	var definitions strings.Builder
	for i := range 90 {
		fmt.Fprintf(&definitions, "---\n{name: job-%02d, schedule: {cron: '0 0 1 1 *'}, tasks: [{name: a, command: date}]}\n", i)
	}
	m.apply(definitions.String())
	focus := func(selector string) {
		evaluate[bool](m, `(selector) => !document.querySelector(selector).focus({ preventScroll: true })`, selector)
	}
	back := func() { evaluate[bool](m, `() => !history.back()`) }
	m.open("/workflows")
	m.see("td", "job-49")
	evaluate[bool](m, `() => !scrollTo(0, 900)`)
	focus("[href$=job-20]")
	m.keys(kb.Enter)
	m.seeState("active")
	m.holds("scrollY === 0")

	// A button that changes its name keeps the focus.
	evaluate[bool](m, `() => ![...document.querySelectorAll('button')].find((b) => b.textContent === 'Pause').focus()`)
	m.keys(kb.Enter)
	m.see("button:focus", "Resume")
	m.keys(kb.Enter)
	m.see("button:focus", "Pause")

	back()
	m.holds("document.activeElement.matches('[href$=job-20]')")
	m.holds("scrollY === 900")
	m.reload()
	m.see("td", "job-49")
	m.holds("scrollY === 900")

	// When a row goes, the focus stays in its place, and not on the next row's button.
	focus("tr:has([href$=job-20]) button")
	m.must(m.api.DeleteWorkflow(m.soon(), "job-20"))
	m.holds("document.activeElement.matches('tr:has([href$=job-21])')")

	m.press("Next page")
	m.see("td", "job-89")
	m.holds("scrollY === 0")
	back()
	m.see("td", "job-00")
	m.holds("scrollY > 900")
}
