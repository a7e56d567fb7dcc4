package crontab

import (
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"golang.org/x/text/encoding/unicode"

	"github.com/reprise/reprise/internal/migrate/importer"
	"github.com/reprise/reprise/workflow"
)

const sample = `# m h  dom mon dow   command
17 * * * * cd / && run-parts /etc/cron.hourly
GREETING = " hello "
MAILTO=ops@example.com
CRON_TZ=Europe/Berlin
  # Nightly backup
30 2 * * MON-FRI /usr/bin/nice /opt/backup.sh --password=hunter2
SHELL=/bin/bash
MAILTO=""
HOME=/srv
@reboot PGPASSWORD=hunter2 psql
0 0 31 2 * echo hunter2
`

func convert(t *testing.T, text string, system bool) *importer.Result {
	t.Helper()
	result, err := Import("crontab", []byte(text), system, importer.Options{Zone: time.UTC})
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func TestSettingsApplyToTheLinesAfterThem(t *testing.T) {
	result := convert(t, sample, false)
	want, err := workflow.Parse("want", []byte(`
- name: run-parts
  schedule: {cron: "17 * * * *", timezone: UTC, overlap: allow, paused: true}
  tasks: [{name: run, command: cd / && run-parts /etc/cron.hourly}]
- name: backup
  description: Nightly backup
  schedule: {cron: "30 2 * * mon-fri", timezone: Europe/Berlin, overlap: allow, paused: true}
  env: {GREETING: " hello "}
  notifications: [{on: failure, email: ops@example.com}]
  tasks: [{name: run, command: /usr/bin/nice /opt/backup.sh --password=hunter2}]
- name: psql
  schedule: {on_start: true, overlap: allow, paused: true}
  env: {GREETING: " hello ", SHELL: /bin/bash, HOME: /srv}
  tasks: [{name: run, dir: /srv, command: [/bin/bash, -c, PGPASSWORD=hunter2 psql]}]
`))
	if err != nil {
		t.Fatal(err)
	}
	for _, w := range result.Workflows {
		w.Name, w.Folder = w.Name[:len(w.Name)-len("-hash")], workflow.DefaultFolder
	}
	if diff := cmp.Diff(want.Workflows, result.Workflows, cmpopts.EquateEmpty()); diff != "" {
		t.Error(diff)
	}
	if report := result.Report.String(); !strings.Contains(report, "dropped: crontab:12") || strings.Contains(report, "hunter2") {
		t.Errorf("the report must name the job that never fires, and quote no command:\n%s", report)
	}
}

func TestAFileMeansTheSameHoweverItWasSaved(t *testing.T) {
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(sample)
	if err != nil {
		t.Fatal(err)
	}
	want := convert(t, sample, false)
	for _, saved := range []string{"\uFEFF" + sample, strings.ReplaceAll(sample, "\n", "\r\n"), strings.TrimSpace(sample), utf16} {
		if got := convert(t, saved, false); !cmp.Equal(want.Workflows, got.Workflows) || want.Report.String() != got.Report.String() {
			t.Errorf("%.20q gives another result", saved)
		}
	}
}

func TestImportedCommandsDoWhatCronDid(t *testing.T) {
	for line, want := range map[string]string{
		`@daily date -u +\%Z`:                   "UTC\n",
		`@daily cat%one%%$HOME 100\% 'END'%END`: "one\n\n$HOME 100% 'END'\nEND\n",
		`@daily echo a; cat # comment%b%`:       "a\nb\n",
		"SHELL=sh\n@daily echo 'it'; cat%x":     "it\nx\n",
	} {
		output, err := exec.Command("/bin/sh", "-c", convert(t, line, false).Workflows[0].Tasks[0].Command.Shell).CombinedOutput()
		if err != nil || string(output) != want {
			t.Errorf("%s printed %q (%v), not %q", line, output, err, want)
		}
	}
}

func TestAJobKeepsItsUser(t *testing.T) {
	jobs := convert(t, "0 1 * * * www-data php /srv/cron.php\n@daily\troot\tlogrotate x", true).Workflows
	if jobs[0].Tasks[0].User != "www-data" || jobs[0].Tasks[0].Command.Shell != "php /srv/cron.php" || jobs[1].Tasks[0].User != "root" {
		t.Errorf("got %+v and %+v", jobs[0], jobs[1])
	}
}

func TestANameDependsOnlyOnItsCommand(t *testing.T) {
	alone := convert(t, "@daily /opt/load.py b", false).Workflows[0].Name
	among := convert(t, "@daily /opt/load.py a\n@hourly /opt/load.py b\n@weekly /opt/load.py b", false).Workflows
	if !strings.HasPrefix(alone, "load-") || among[1].Name != alone || among[0].Name == alone || among[2].Name != alone+"-2" {
		t.Errorf("alone it is %s; together they are %s, %s and %s", alone, among[0].Name, among[1].Name, among[2].Name)
	}
}

func TestABadLineIsNamedAndNotQuoted(t *testing.T) {
	for line, cause := range map[string]string{
		"0 5 * * login hunter2":     "five time fields",
		"* * * * * * login hunter2": "more than five",
		"@sometimes hunter2":        "shorthand",
		"0 5 * * * %hunter2":        "no command",
		"0 5 * * * caf\xe9 hunter2": "UTF-8",
		"CRON_TZ=Mars/Olympus":      "Mars/Olympus",
	} {
		_, err := Import("crontab", []byte("\n"+line), false, importer.Options{Zone: time.UTC})
		if err == nil || !strings.HasPrefix(err.Error(), "crontab:2: ") || !strings.Contains(err.Error(), cause) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: %v", line, err)
		}
	}
}

func TestWhatWillNotDoWhatItsAuthorMeantIsReported(t *testing.T) {
	// notesOn returns what the report says of a line that a plain job follows.
	notesOn := func(line string, system bool) (text string) {
		for _, note := range convert(t, line+"\n@daily root true", system).Report.Notes {
			if note.Where == "crontab:1" {
				text += note.Text + "\n"
			}
		}
		return text
	}
	for line, want := range map[string]string{
		"17 * * * * root cd / && run-parts /etc/cron.hourly": "--system",
		"0 0 5 * * ? load hunter2":                           "sixth time field",
		"@daily load hunter2 $(date +%F)":                    "bare %",
		"@daily echo hunter2 100%":                           "bare %",
		"@reboot nohup serve hunter2 &":                      "with &",
		"@daily curl http://localhost/?a=1&b=hunter2":        "with &",
		"@daily source ~/.profile; load hunter2":             "needs bash",
		"@daily load hunter2 &>/dev/null":                    "needs bash",
		"@daily load 'hunter2":                               "not closed",
		`@daily load hunter2 \`:                              "backslash",
		"@daily /usr/bin/flock -n /tmp/l load hunter2":       "overlap: skip",
		"* 2 * * * load":                                     "every minute",
		"*/45 * * * * load":                                  "uneven",
		"0 */5 * * * load":                                   "uneven",
		"0 9 1-7 * mon load":                                 "also on its weekdays",
		"MAILTO=root HOME=/hunter2":                          "second setting",
		`A="1" B="hunter2"`:                                  "second setting",
		"A=hunter2 # why":                                    "comment",
		"PATH=$PATH:/hunter2":                                "stays as text",
		"PATH=/bin:~/hunter2":                                "stays as text",
		`A="hunter2`:                                         "quotes",
	} {
		if got := notesOn(line, false); !strings.Contains(got, want) || strings.Contains(got, "hunter2") {
			t.Errorf("%s: want %q and no quotation in:\n%s", line, want, got)
		}
	}
	for _, line := range []string{
		`*/15 9-17 * * 1-5 php /srv/cron.php >log 2>&1`, `* * * * * date +\%F && a`, `OPTIONS="-a B=1 # c"`, `URL=http://localhost/#a`, `A=""`, "A=",
	} {
		if got := notesOn(line, false); got != "" {
			t.Errorf("%s is sound, but: %s", line, got)
		}
	}
	if got := notesOn("@daily php /srv/cron.php", true); !strings.Contains(got, "leave out --system") {
		t.Errorf("a user's crontab under --system: %s", got)
	}
	result, err := Import("/etc/cron.d/app", []byte("MAILTO=ops@example.com HOME=/\n@daily deploy load\nA=1"), false, importer.Options{Zone: time.UTC})
	if err != nil {
		t.Fatal(err)
	}
	if report := result.Report.String(); !strings.Contains(report, "with --system") || !strings.Contains(report, "app:3: the settings from here on") {
		t.Error(report)
	}
	if to := result.Workflows[0].Notifications[0].Email; len(to) != 1 {
		t.Errorf("mail goes to %v", to)
	}
}

func FuzzWhatImportsIsAcceptedByApply(f *testing.F) {
	f.Add([]byte(sample), false)
	f.Add([]byte("-1~5 * * * * root -n a%b\\%\nRANDOM_DELAY=5\n'A B'=1\n@daily www x"), true)
	f.Fuzz(func(t *testing.T, data []byte, system bool) {
		result, err := Import("crontab", data, system, importer.Options{Zone: time.UTC})
		if err != nil || len(result.Workflows) == 0 {
			return
		}
		text, err := (&workflow.Bundle{Workflows: result.Workflows}).YAML()
		if err == nil {
			_, err = workflow.Parse("imported", text)
		}
		if err != nil {
			t.Fatalf("%v\n%s", err, text)
		}
	})
}
