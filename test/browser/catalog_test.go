//go:build browser

package browser

import (
	"testing"

	"github.com/reprise/reprise/client"
)

const catalog = `
{kind: pool, name: warehouse, limit: 1, description: Connections to the warehouse}
---
{kind: calendar, name: exchange, description: Days with no trading, through: 2027-11-30, dates: [2027-01-01, 26 March 2027..29 March 2027, 2027-11-26T13:00..2027-11-26T18:00]}
---
name: ledger
variables: {watermark: {type: int, default: 7, persistent: true}}
tasks:
  - {name: post, lock: books, pool: warehouse, command: sleep 600}
  - {name: audit, lock: books, command: sleep 600}
`

func TestPoolsLocksCalendarsAndVariables(t *testing.T) {
	m := newMonitor(t, 1)
	m.apply(catalog)
	m.start("ledger")
	m.open("/cluster")
	m.press("Pools and locks")
	m.see("td", "1 of 1 Full")
	m.see("td:nth-child(2)", "#1 post")
	m.see("td:nth-child(4)", "#1 audit")
	m.press("Change limit")
	m.fill("[name=limit]", "3")
	m.apply(`{kind: pool, name: warehouse, limit: 2, description: Theirs}`)
	m.press("Set limit")
	m.see("dialog [role=alert]", "changed the limit to 2")
	m.press("Go back")
	m.see("td", "1 of 2")
	m.press("Change limit")
	m.fill("[name=limit]", "3")
	m.press("Set limit")
	m.see("tr", "1 of 3Theirs")

	m.open("/calendars?year=2026")
	m.press("2027")
	m.see("main", "5 days listed")
	m.see("td:first-child [datetime='2027-03-29']", "29 Listed") // a Monday
	m.see(".notice", "known only through 2027-11-30")

	m.open("/workflows/default/ledger")
	m.see("tr", "watermark7Its default")
	m.press("Set")
	m.fill("[name='param:watermark']", "soon")
	m.press("Set variable")
	m.see("dialog [role=alert]", "watermark")
	m.fill("[name='param:watermark']", "42")
	m.press("Set variable")
	m.see("tr", "watermark42An operator")
}

func TestTokensAndTheAuditTrail(t *testing.T) {
	m := newMonitor(t, 1)
	m.open("/tokens")
	m.see("main", "No tokens")
	m.signIn(m.token(client.Admin))
	m.press("New token")
	m.fill("[name='token:name']", "deploy")
	m.fill("[name='token:folders']", "sales, hr")
	m.fill("[name='token:expires']", "never")
	m.press("Create token")
	m.see("tr", "deployViewerhr, sales")
	holder, err := client.New(client.Config{Servers: m.URLs(), Token: evaluate[string](m, `() => document.querySelector('.secret input').value`)})
	m.must(err)
	defer holder.Close()
	if _, err := holder.Start(m.soon(), "sales/job", nil); client.StatusOf(err) != 403 {
		t.Errorf("a viewer's start: %v", err)
	}
	evaluate[bool](m, `() => !document.querySelector('tbody tr:last-child button').click()`)
	m.press("Revoke token")
	m.see("tbody tr:only-child", "a-admin")
	if _, err := holder.Me(m.soon()); client.StatusOf(err) != 401 {
		t.Errorf("a revoked token: %v", err)
	}

	m.press("Audit trail")
	m.fill("[aria-label=Who]", "deploy")
	m.see("tbody tr:only-child", "Denied")
	m.fill("[aria-label=Who]", "a-admin")
	m.fill("[aria-label^=Action]", "revoke-token")
	m.see("tbody tr:only-child", "revoke-token")
}
