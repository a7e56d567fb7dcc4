//go:build drills

package test

import (
	"encoding/json"
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/examples"
	"github.com/reprise/reprise/internal/notify"
)

// nightAt returns the example with all its schedules at one time of day, and with tasks that note their date.
// Holidays make that day the fourth working day, or as near to it as the month allows.
func nightAt(t *testing.T, at time.Time, down, hook string) string {
	data, err := examples.Files.ReadFile("night.yaml")
	if err != nil {
		t.Fatal(err)
	}
	text, cron := string(data), fmt.Sprintf(`cron: "%d %d %d * * *"`, at.Second(), at.Minute(), at.Hour())
	nth, holidays := min(at.Day(), 4), ""
	if at.Day() > nth {
		holidays = at.Format("2006-01-") + "01.." + at.AddDate(0, 0, -nth).Format(time.DateOnly)
	}
	for _, change := range [][2]string{
		{`cron: "0 1 * * *"`, cron},
		{`4th workday, at: "06:00"`, fmt.Sprintf("%d workday, at: %q", nth, at.Format(time.TimeOnly))},
		{"dates: [2027-01-01, 2027-03-26, 2027-03-29, 2027-12-27, 2027-12-28]", "weekend: []\ndates: [" + holidays + "]"},
		{"workdays: bank", "workdays: bank\n  missed: all"},
		{`finish_by: "05:00"`, `finish_by: "23:59:59"`},
		{"email: ops@example.com", fmt.Sprintf("webhook: %q", hook)},
		{"/tmp/stock-is-down", down},
		{`echo "`, `note "$REPRISE_DATE" && echo "`},
	} {
		if !strings.Contains(text, change[0]) {
			t.Fatalf("the example no longer has %s", change[0])
		}
		text = strings.ReplaceAll(text, change[0], change[1])
	}
	return text
}

// ranFor returns the workflows that have done their work for a date, in that order. An attempt
// that was cut off after its work, and recovered, counts with its run.
func (c *cluster) ranFor(date string) string {
	var workflows []string
	var runs []client.RunID
	for _, n := range c.notes("") {
		if n.word == date && !slices.Contains(runs, n.run) {
			workflows, runs = append(workflows, strings.TrimPrefix(n.workflow, "night/")), append(runs, n.run)
		}
	}
	slices.Sort(workflows[:min(len(workflows), 2)]) // two loads run side by side
	return strings.Join(workflows, " ")
}

// messages returns what a webhook has accepted. A failover may repeat one, under the same id.
func (b *inbox) messages(t *testing.T, path string) (messages []notify.Message) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, body := range b.accepted[path] {
		var m notify.Message
		if err := json.Unmarshal([]byte(body), &m); err != nil {
			t.Fatal(err)
		}
		messages = append(messages, m)
	}
	return slices.CompactFunc(messages, func(a, b notify.Message) bool { return a.ID == b.ID })
}

func TestOneRerunPutsAFailedNightRight(t *testing.T) {
	t.Parallel()
	c := startCluster(t, "--lease", "3s")
	down := filepath.Join(t.TempDir(), "stock-is-down")
	c.must(os.WriteFile(down, nil, 0o600))
	box := &inbox{open: true, accepted: map[string][]string{}}
	hooks := httptest.NewServer(box)
	defer hooks.Close()
	c.until("the deadline is more than a minute away", func() bool { return time.Now().UTC().Format("15:04") != "23:59" })
	at := time.Now().UTC().Add(4 * time.Second)
	date := at.Format(time.DateOnly)
	c.apply(nightAt(t, at, down, hooks.URL+"/night"))

	c.until("the loads have begun", func() bool { return len(c.runs("night/orders")) > 0 })
	c.leader().Kill()
	c.startAll()
	for _, load := range []string{"night/orders", "night/prices"} {
		c.settles(c.runs(load)[0].ID, client.RunSucceeded)
	}
	failed := c.settles(c.runs("night/stock")[0].ID, client.RunFailed)
	closing := c.runs("night/close")[0].ID
	c.untilTask(closing, "report", client.TaskWaiting)
	c.says(0, "in night/stock, run "+string(failed.ID)+" failed", "why", "night/close")
	c.says(0, "reprise rerun night/stock --date "+date+" --downstream", "status", string(closing))
	c.says(0, date+"  failed", "dates", "night/stock")

	c.until("the warning has come", func() bool { return len(box.messages(t, "/night")) > 0 })
	c.says(0, "at risk, it is not expected without an operator", "forecast", "--date", date)

	c.must(os.Remove(down))
	c.says(0, "run "+string(closing)+" goes on", "rerun", "night/stock", "--date", date, "--downstream", "--dry-run")
	c.says(0, "night/close has succeeded for "+date, "rerun", "night/stock", "--date", date, "--downstream", "--wait")
	const once = "orders prices stock report close"
	if ran := c.ranFor(date); ran != once {
		t.Fatalf("ran %q, want %q", ran, once)
	}

	messages := box.messages(t, "/night")
	if m := messages[0]; len(messages) != 1 || m.Occasion != "at_risk" || m.Time.Format(time.DateOnly) != date || !strings.Contains(m.Text, "held up by night/stock") {
		t.Fatalf("want one warning of night/stock before the deadline, got %+v", messages)
	}

	// A day that has succeeded is done again through the loss of the leader.
	c.says(0, "Rerunning", "rerun", "night/stock", "--date", date, "--downstream")
	c.leader().Kill()
	c.startAll()
	explanation, err := c.api.WaitDate(c.ctx, "night/close", date)
	c.must(err)
	if ran, want := c.ranFor(date), once+" stock report close"; ran != want || explanation.Cause().Outcome != client.DateSucceeded {
		t.Fatalf("ran %q, want %q: %s", ran, want, explanation.Sentence)
	}
}
