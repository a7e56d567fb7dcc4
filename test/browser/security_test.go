//go:build browser

package browser

import (
	"fmt"
	"testing"

	"github.com/reprise/reprise/client"
)

func TestMarkupStaysText(t *testing.T) {
	const markup = `"><img src=x onerror=alert(1)><u>under</u>`
	m := newMonitor(t, 1)
	m.apply(fmt.Sprintf(`
name: markup
description: '%[1]s'
params: {text: {description: '%[1]s', default: plain}}
tasks:
  - {name: print, command: 'echo "$text"; echo "copy=$text" >$REPRISE_OUTPUT'}
  - {name: ask, needs: [print], human: {prompt: '%[1]s'}}
`, markup))
	seeAsText := func(selectors ...string) {
		t.Helper()
		for _, selector := range selectors {
			m.see(selector, markup)
		}
		m.lacks("img, u", "")
	}
	m.open("/workflows")
	seeAsText("td")
	m.press("default/markup")
	seeAsText(".lede")
	m.press("Start")
	seeAsText("dialog small")
	m.fill("[name='param:text']", markup)
	m.press("Start run")
	seeAsText(".notice", ".halves .values")
	m.press("print")
	seeAsText(".log", ".details .values")
	m.press("Overview")
	seeAsText(".trouble")
	m.open("/workflows/default/markup/edit")
	seeAsText(".source .line")
}

func TestSignInAndRoles(t *testing.T) {
	m := newMonitor(t, 1)
	m.apply(suspends + "schedule: {cron: '0 0 1 1 *'}\n---" + asks)
	m.token(client.Admin)
	viewer, operator := m.token(client.Viewer), m.token(client.Operator)
	suspended, asking := m.start("month-end"), m.start("prices")

	pages := []struct {
		path, loaded string
		actions      []string
	}{
		{"/", "Task convert failed", []string{"Recover"}},
		{suspended, "Task convert failed", []string{"Recover", "Restart", "Cancel", "Abort"}},
		{asking, "Publish the prices?", []string{"Approve", "Reject"}},
		{"/workflows", "month-end", []string{"Start"}},
		{"/workflows/default/month-end", "Next times", []string{"Start", "Pause", "Reset", "Backfill"}},
		{"/workflows/default/month-end/edit", "Only an admin can change it", nil},
	}
	m.open(suspended)
	m.signIn("rpt_wrong")
	m.see("[role=alert]", "token")
	m.signIn(viewer)
	m.seeState("suspended")
	if stored := evaluate[string](m, `() => document.cookie + Object.values({ ...localStorage, ...sessionStorage }).join('')`); stored != "" {
		t.Errorf("a script can read %q", stored)
	}
	for _, page := range pages {
		m.open(page.path)
		m.see("main", page.loaded)
		m.lacks(".button", page.actions...)
	}

	m.press("Sign out")
	m.see("h1", "Sign in")
	m.open("/")
	m.signIn(operator)
	m.see(".who", "operator")
	for _, page := range pages {
		m.open(page.path)
		m.see("main", page.loaded)
		for _, action := range page.actions {
			m.see(".button", action)
		}
		m.lacks(".button", "New workflow", "Review and apply")
	}

	m.must(m.api.RevokeToken(m.soon(), "a-operator"))
	m.see("h1", "Sign in")
}
