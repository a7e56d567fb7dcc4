package powercenter

import (
	"cmp"
	"fmt"
	"html"
	"os"
	"os/exec"
	"strings"
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/workflow"
)

// convert also checks that apply would read the result.
func convert(t testing.TB, export string) (file, report string, err error) {
	var r Repository
	if err := r.Read(strings.NewReader(export)); err != nil {
		return "", "", err
	}
	result := r.Convert(Options{})
	text, err := (&workflow.Bundle{Workflows: result.Workflows}).YAML()
	if err == nil && len(result.Workflows) > 0 {
		_, err = workflow.Parse("imported", text)
	}
	if err != nil {
		t.Fatalf("%v\n%s", err, text)
	}
	return string(text), result.Report.String(), nil
}

func stock(t testing.TB) string {
	data, err := os.ReadFile("testdata/stock.xml")
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func inWorkflow(body string) string {
	return `<POWERMART><REPOSITORY><FOLDER NAME="f"><WORKFLOW NAME="w"><TASKINSTANCE NAME="Start" TASKTYPE="Start"/>` + body + `</WORKFLOW></FOLDER></REPOSITORY></POWERMART>`
}

func TestEncodingsGiveOneResult(t *testing.T) {
	want, report, err := convert(t, stock(t))
	if err != nil || !strings.Contains(want, "Zählt Bestände") || !strings.Contains(want, "paused: true") || strings.Contains(report, "hunter2") {
		t.Fatal(err, want, report)
	}
	for label, as := range map[string]encoding.Encoding{
		"Windows-1252": charmap.Windows1252, "ISO-8859-1": charmap.ISO8859_1, "utf-8": unicode.UTF8BOM, "latin1": unicode.UTF8BOM,
		"UTF-16": unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), "UTF-8": unicode.UTF16(unicode.BigEndian, unicode.UseBOM),
	} {
		text, err := as.NewEncoder().String(strings.NewReplacer("UTF-8", label, "\n", "\r\n").Replace(stock(t)))
		if got, _, failed := convert(t, text); got != want {
			t.Errorf("%s in %s: %v\n%s", label, as, cmp.Or(err, failed), got)
		}
	}
}

func TestBadFilesAreRefused(t *testing.T) {
	for export, want := range map[string]string{
		"":             "no POWERMART",
		"<html/>":      "begins with <html>",
		stock(t)[:900]: "malformed XML",
		`<!DOCTYPE p [<!ENTITY e SYSTEM "testdata/stock.xml">]><POWERMART A="&e;"/>`: "no entity",
		inWorkflow(strings.Repeat("<a>", limits.ExportNesting)):                      "nested",
		inWorkflow(strings.Repeat(" ", limits.ExportTagBytes+1<<16)):                 "MiB",
	} {
		if _, _, err := convert(t, export); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: %v, want %q", export, err, want)
		}
	}
}

func TestForms(t *testing.T) {
	scheduler := func(kind, options string) string {
		return fmt.Sprintf(`<SCHEDULER><SCHEDULEINFO SCHEDULETYPE=%q><STARTOPTIONS STARTDATE="2/3/2100" STARTTIME="6:00"/>%s</SCHEDULEINFO></SCHEDULER>`, kind, options)
	}
	task := func(kind, flags, body, condition string) string {
		return fmt.Sprintf(`<TASK NAME="t" TYPE=%[1]q>%[3]s</TASK><TASKINSTANCE NAME="t" TASKTYPE=%[1]q %[2]s/><WORKFLOWLINK FROMTASK="Start" TOTASK="t" CONDITION=%[4]q/>`, kind, flags, body, condition)
	}
	for body, want := range map[string]string{
		scheduler("CONTINUOUS", ""):                             "continuous: true",
		scheduler("ONSERVERINIT", ""):                           "on_start: true paused: true",
		scheduler("HOURLY", ""):                                 "dropped: f/w: the schedule's times",
		scheduler("", `<SCHEDULEOPTIONS SCHEDULETYPE="ONCE"/>`): "at: 2100-02-03 06:00",
		scheduler("", `<SCHEDULEOPTIONS SCHEDULETYPE="RECURRING"><RECURRING HOURS="1" MINUTES="30"/></SCHEDULEOPTIONS><ENDOPTIONS ENDTYPE="ENDON" ENDON="3/4/2100"/>`):                                                                                    "every: 1h30m timezone: UTC start: 2100-02-03 06:00 end: 2100-03-04",
		scheduler("", `<SCHEDULEOPTIONS SCHEDULETYPE="CUSTOM"><CUSTOM><DAILYFREQUENCY RUNONCE="NO" HOURS="4"/><REPEAT TYPE="MONTHLY" INTERVAL="3"><FILTER DAYOFMONTH="15"/><FILTER OCCURRENCE="LAST" DAY="FRIDAY"/></REPEAT></CUSTOM></SCHEDULEOPTIONS>`): "months: 3 on: [15, last friday] every: 4h",

		`<ATTRIBUTE NAME="Parameter Filename" VALUE="$PMRootDir/w.par"/>`:                    "PMParameterFile: default: $PMRootDir/w.par",
		`<ATTRIBUTE NAME="Parameter Filename" VALUE="$PMTempDir/w.par"/>`:                    "PMTempDir: ./Temp",
		scheduler("CONTINUOUS", "") + `<ATTRIBUTE NAME="Parameter Filename" VALUE="w.par"/>`: "to do: f/w: runs that the schedule starts do not read",

		task("Command", "", "", "MD5(1)"):                                                                                                "- name: t.link description: MD5(1) terminate:",
		task("Command", `FAIL_PARENT_IF_INSTANCE_DID_NOT_RUN="YES"`, "", "1 = 2"):                                                        "name: t.did_not_run needs: [t] when: !tasks.t.ran command:",
		task("Control", "", `<ATTRIBUTE NAME="Control Option" VALUE="Abort parent"/>`, ""):                                               "terminate: abort",
		task("Email", "", `<ATTRIBUTE NAME="Email User Name" VALUE="a@example.com;b@example.com"/>`, ""):                                 "email: [a@example.com, b@example.com]",
		task("Timer", "", `<TIMER TIMERTYPE="START_AT_ABSOLUTE_TIME"><STARTOPTIONS STARTDATE="2/3/2100" STARTTIME="6:00"/></TIMER>`, ""): "until: 2100-02-03T06:00:00Z",
		task("Command", "", "", "") + `<WORKFLOWLINK FROMTASK="t" TOTASK="t"/>`:                                                          "cycle through t",
		`<TASKINSTANCE NAME="s" TASKNAME="gone" TASKTYPE="Session"/>`:                                                                    "lacks the Session gone",
		`<WORKLET NAME="l"><TASKINSTANCE NAME="l" TASKTYPE="Worklet"/></WORKLET><TASKINSTANCE NAME="l" TASKTYPE="Worklet"/>`:             "l contains itself",
	} {
		file, report, err := convert(t, inWorkflow(body))
		plain := strings.NewReplacer(`"`, "", "'", "")
		if got := strings.Join(strings.Fields(file+report), " "); err != nil || !strings.Contains(plain.Replace(got), plain.Replace(want)) {
			t.Errorf("%s\n gave %s (%v)\n want %s", body, got, err, want)
		}
	}
}

func TestSessionsShareAParameterPastTheLimit(t *testing.T) {
	var body strings.Builder
	body.WriteString(`<SESSION NAME="s"><ATTRIBUTE NAME="Source filename" VALUE="$InputFile"/></SESSION>`)
	for i := range sessionParams + 1 {
		fmt.Fprintf(&body, `<TASKINSTANCE NAME="s%d" TASKNAME="s" TASKTYPE="Session"/><WORKFLOWLINK FROMTASK="Start" TOTASK="s%[1]d"/>`, i)
	}
	file, report, err := convert(t, inWorkflow(body.String()))
	if err != nil || strings.Count(file, "InputFile=${") != sessionParams || !strings.Contains(file, " InputFile:") || !strings.Contains(report, "one value for the whole run") {
		t.Errorf("%v\n%s\n%.500s", err, report, file)
	}
}

func importCommand(t *testing.T, command string) (script, report string) {
	t.Helper()
	file, report, err := convert(t, inWorkflow(`<WORKFLOWVARIABLE NAME="$$Mode" USERDEFINED="YES"/><TASK NAME="t" TYPE="Command"><VALUEPAIR NAME="c" VALUE="`+
		html.EscapeString(command)+`"/></TASK><TASKINSTANCE NAME="t" TASKTYPE="Command"/><WORKFLOWLINK FROMTASK="Start" TOTASK="t"/>`))
	if err != nil {
		t.Fatal(err)
	}
	bundle, err := workflow.Parse("imported", []byte(file))
	if err != nil {
		t.Fatal(err)
	}
	return bundle.Workflows[0].Tasks[0].Command.Shell, report
}

func TestACommandGetsAShellThatTakesIt(t *testing.T) {
	for _, command := range []string{`if [ "$$Mode" == cold ]; then echo 'yes'; fi`, `[[ '$$Mode' = c* ]] && echo yes`, `x=yesno; echo ${x:0:3}`} {
		script, report := importCommand(t, command)
		run := exec.Command("/bin/sh", "-c", script)
		run.Env = append(os.Environ(), "Mode=cold")
		if output, err := run.CombinedOutput(); string(output) != "yes\n" || !strings.Contains(report, "needs bash") {
			t.Errorf("%s printed %q (%v), with the report:\n%s", script, output, err, report)
		}
	}
}

func TestACommandThatWillNotWorkAsItDidIsReported(t *testing.T) {
	for command, want := range map[string]string{
		"nohup load hunter2 &": "with &", "load 'hunter2": "not closed", "print hunter2": "ksh",
		"$INFA_HOME/server/bin/pmcmd startworkflow -p hunter2 w": "calls pmcmd", "pmrep connect -x hunter2": "does not replace",
	} {
		if _, report := importCommand(t, command); !strings.Contains(report, want) || strings.Contains(report, "hunter2") {
			t.Errorf("%s: want %q and no quotation in:\n%s", command, want, report)
		}
	}
}

func FuzzExport(f *testing.F) {
	f.Add(stock(f))
	f.Add(inWorkflow(""))
	f.Fuzz(func(t *testing.T, export string) {
		first, report, err := convert(t, export)
		if again, reportAgain, _ := convert(t, export); err == nil && (again != first || reportAgain != report) {
			t.Error("two imports of one export differ")
		}
	})
}
