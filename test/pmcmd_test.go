package test

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/internal/verify/localcluster"
)

const pmcmdWorkflows = `
name: wf_Load
folder: Sales_Mart
params: {Region: none, Batch_start: 0}
tasks:
  - {name: s_load, command: 'note "$Region-$Batch_start"; test "$Region" != bad'}
  - {name: wl_More, needs: [s_load], workflow: {name: wl_More}}
---
name: wl_More
folder: Sales_Mart
tasks:
  - {name: s_inner, command: 'echo TgtSuccessRows=12 >> "$REPRISE_OUTPUT"'}
  - {name: s_off, command: note, disabled: true}
---
name: wf_Slow
folder: Sales_Mart
params: {PMWorkflowRunInstanceName: ""}
schedule: {every: 24h, paused: true, overlap: allow}
tasks:
  - {name: first, command: hold slow}
  - {name: second, needs: [first], command: note}
`

// linked prepares a command for the binary under the name pmcmd.
func (c *cluster) linked(line string) (*exec.Cmd, *bytes.Buffer) {
	c.t.Helper()
	link := filepath.Join(c.folder, "pmcmd")
	if err := os.Symlink(binary, link); !os.IsExist(err) {
		c.must(err)
	}
	cmd, printed := c.command(strings.Fields(line)...)
	for i, arg := range cmd.Args {
		cmd.Args[i] = strings.ReplaceAll(arg, "+", " ")
	}
	cmd.Path, cmd.Args[0], cmd.Dir = link, link, c.folder
	cmd.Env = append(cmd.Env, "EMPTY=", "PMRootDir="+c.folder)
	return cmd, printed
}

// pmcmd runs a line, in which + is a space within a word, and checks its exit code and output.
func (c *cluster) pmcmd(line string, code int, texts ...string) {
	c.t.Helper()
	cmd, printed := c.linked(line)
	if err := cmd.Run(); cmd.ProcessState == nil {
		c.t.Fatal(err)
	}
	if got := cmd.ProcessState.ExitCode(); got != code {
		c.t.Fatalf("pmcmd %s: exit %d, want %d:\n%s", line, got, code, printed)
	}
	for _, text := range texts {
		if !strings.Contains(printed.String(), text) {
			c.t.Errorf("pmcmd %s did not print %q:\n%s", line, text, printed)
		}
	}
}

func TestPmcmd(t *testing.T) {
	t.Parallel()
	c := startCluster(t)
	c.apply(pmcmdWorkflows)
	for name, text := range map[string]string{
		"good.par":   "\uFEFF[Global]\r\n$$Region=all\r\n$$BATCH=7\r\n[Sales Mart.WF:wf_Load]\r\n$$Region=us\r\n$$Typo=1\r\n",
		"bad.par":    "[Sales Mart.WF:wf_Load.ST:s_load]\n$$Region=bad\n",
		"broken.par": "[Global]\n$$Batch=many\n",
	} {
		c.must(os.WriteFile(filepath.Join(c.folder, name), []byte(text), 0o600))
	}
	const in = " -sv IS -d Dom -u etl -p anything -f Sales+Mart "

	c.pmcmd("PingService -sv IS -d Dom", 0, "Integration Service is alive")
	c.pmcmd("getworkflowdetails"+in+"wf_Load", 0, "Workflow run status: [Unscheduled]")
	c.pmcmd("StartWorkflow"+in+"-paramfile $PMRootDir/good.par -wait wf_Load", 0, "completed successfully", `"$$Typo"`, "Completed at ")
	c.pmcmd("getworkflowdetails WF_LOAD", 0, "\nWorkflow run status: [Succeeded]\n", "Folder: [Sales_Mart]", "Workflow: [wf_Load] version [1]",
		"Start time: [", "End time: [", "Workflow run error code: [0]", "Workflow run type: [User request]", "as user: [etl]")
	c.pmcmd("gettaskdetails"+in+"-w wf_Load wl_More.s_inner", 0, "Task run status: [Succeeded]", "Target success rows: [12]")
	c.pmcmd("gettaskdetails"+in+"-w wf_Load wl_More.s_off", 0, "Task run status: [Disabled]")
	c.pmcmd("gettaskdetails"+in+"-w wf_Load s_none", 2)
	c.pmcmd("startworkflow"+in+"-lpf bad.par -wait wf_Load", 3, "[Failed]")
	c.pmcmd("waitworkflow"+in+"wf_Load", 3)
	c.pmcmd("gettaskdetails"+in+"-w wf_Load s_load", 0, "Task run status: [Failed]", "error code: [1]")
	c.pmcmd("recoverworkflow"+in+"wf_Load", 12)
	if printed, code := c.reprise("start", "Sales_Mart/wf_Load", "--param-file", filepath.Join(c.folder, "good.par"), "-p", "Region=eu", "--wait"); code != 0 {
		t.Errorf("start --param-file: exit %d:\n%s", code, printed)
	}
	c.wantStory("Sales_Mart/wf_Load", "s_load:us-7 s_load:bad-0 s_load:eu-7")

	c.pmcmd("scheduleworkflow"+in+"wf_Load", 3, "on demand")
	c.pmcmd("scheduleworkflow"+in+"wf_Slow", 0)
	c.pmcmd("getservicedetails -scheduled", 0, "Workflow: [wf_Slow]", "scheduled workflows: [1]")
	c.pmcmd("unscheduleworkflow"+in+"wf_Slow", 0)
	c.pmcmd("getservicedetails -all", 0, "scheduled workflows: [0]", "active workflows: [0]")

	c.pmcmd("stopworkflow"+in+"wf_Slow", 6, "not running")
	c.pmcmd("startworkflow"+in+"-rin east wf_Slow", 0)
	c.pmcmd("startworkflow"+in+"-rin west -nowait wf_Slow", 0)
	c.untilNotes("Sales_Mart/wf_Slow first began", 2)
	runs := c.runs("Sales_Mart/wf_Slow")
	east, west := runs[0].ID, runs[1].ID
	c.pmcmd("getservicedetails -running", 0, "active workflows: [2]")
	c.pmcmd("abortworkflow"+in+"wf_Slow", 22)
	c.pmcmd("abortworkflow"+in+"-wfrunid "+string(east)+" wf_Load", 2)
	c.pmcmd("abortworkflow"+in+"-rin east -wait wf_Slow", 0, "[Aborted]")
	c.pmcmd("stopworkflow"+in+"wf_Slow", 0, "[Stopping]")
	c.open("slow")
	c.settles(west, client.RunCanceled)
	c.pmcmd("recoverworkflow"+in+"-wfrunid "+string(east)+" -wait wf_Slow", 0, "completed successfully")

	for line, code := range map[string]int{
		"startworkflow -f Nowhere wf_Load": 2, "": 4, "starttask -w wf_Load s_load": 4, "startworkflow -startfrom wl_More.s_inner wf_Load": 4,
		"startworkflow -startfrom s_none wf_Load": 2,
		"startworkflow -wait -nowait wf_Load":     4, "startworkflow -f": 4, "startworkflow": 4, "pingservice -t soon": 4,
		"startworkflow -uv EMPTY wf_Load": 13, "startworkflow -pv EMPTY wf_Load": 14,
		"startworkflow -uv NEVER_SET wf_Load": 15, "startworkflow -pv NEVER_SET wf_Load": 16,
		"startworkflow -paramfile none.par wf_Load": 17, "startworkflow -paramfile broken.par wf_Load": 18,
	} {
		c.pmcmd(line, code, "ERROR: ")
	}
	if count := len(c.runs("Sales_Mart/wf_Load")); count != 3 {
		t.Errorf("there are %d runs after the refused starts, want 3", count)
	}
}

func TestAnImportedWorkflowReadsItsOwnFileAndStartsFromATask(t *testing.T) {
	t.Parallel()
	c := startCluster(t)
	write := func(name, text string) string {
		c.must(os.WriteFile(filepath.Join(c.folder, name), []byte(text), 0o600))
		return filepath.Join(c.folder, name)
	}
	export := write("export.xml", `<POWERMART><REPOSITORY><FOLDER NAME="f"><WORKFLOW NAME="wf">
		<ATTRIBUTE NAME="Parameter Filename" VALUE="$PMRootDir/own.par"/>
		<WORKFLOWVARIABLE NAME="$$Day" DEFAULTVALUE="none" USERDEFINED="YES" ISPERSISTENT="YES"/>
		<TASK NAME="one" TYPE="Command"><VALUEPAIR NAME="c" VALUE="note $$Day"/></TASK>
		<TASKINSTANCE NAME="Start" TASKTYPE="Start"/>
		<TASKINSTANCE NAME="one" TASKTYPE="Command"/><TASKINSTANCE NAME="two" TASKNAME="one" TASKTYPE="Command"/>
		<WORKFLOWLINK FROMTASK="Start" TOTASK="one"/><WORKFLOWLINK FROMTASK="one" TOTASK="two" CONDITION="$one.Status = SUCCEEDED"/>
		</WORKFLOW></FOLDER></REPOSITORY></POWERMART>`)
	importing, _ := c.command("import", "powercenter", export, "--timezone", "UTC", "--param", "PMRootDir="+c.folder)
	importing.Stdout = nil
	imported, err := importing.Output()
	c.must(err)
	c.apply("%s", imported)

	c.pmcmd("startworkflow wf", 17, "own.par", "PMParameterFile")
	write("own.par", "[default]\nDay=secret\n")
	c.pmcmd("startworkflow wf", 18, "no [Global]")
	write("own.par", "[f.WF:wf]\n$$Day=mon\n")
	c.pmcmd("startworkflow -wait wf", 0)
	write("own.par", "[Global]\n$$Day=tue\n")
	c.pmcmd("startworkflow -startfrom TWO -wait wf", 0, "leaves out [1] of [3]")
	c.pmcmd("startworkflow -startfrom two -paramfile "+write("other.par", "[Global]\n$$Day=wed\n")+" -wait wf", 0)
	if printed, code := c.reprise("start", "f/wf", "--wait"); code != 0 {
		t.Errorf("start: exit %d:\n%s", code, printed)
	}
	c.says(0, "Day_start:\n    default: tue", "import", "powercenter", export, "--timezone", "UTC", "--param", "PMRootDir="+c.folder, "--read-param-files")
	c.says(0, "gave no defaults", "import", "powercenter", export, "--timezone", "UTC", "--read-param-files")
	c.wantStory("f/wf", "one:mon two:mon two:tue two:wed one:tue two:tue")
}

func TestPmcmdPasswordIsTheToken(t *testing.T) {
	t.Parallel()
	c := startCluster(t)
	c.apply(pmcmdWorkflows)
	admin, err := c.api.CreateToken(c.ctx, client.TokenRequest{Name: "admin", Role: client.Admin})
	c.must(err)
	api, err := client.New(client.Config{Servers: c.URLs(), Token: admin.Text, FailoverWait: patience})
	c.must(err)
	defer api.Close()
	viewer, err := api.CreateToken(c.ctx, client.TokenRequest{Name: "viewer", Role: client.Viewer})
	c.must(err)

	c.pmcmd("startworkflow -p "+admin.Text+" -wait wf_Load", 0)
	c.pmcmd("startworkflow -p wrong wf_Load", 7, "API token")
	c.pmcmd("startworkflow -p "+viewer.Text+" wf_Load", 8)
	if printed, code := c.reprise("pmcmd", "pingservice"); code != 0 {
		t.Errorf("a ping without a password: exit %d:\n%s", code, printed)
	}
	c.KillAll()
	c.pmcmd("pingservice -t 0", 1, "REPRISE_SERVER")
}

func TestPmcmdWaitsThroughFailover(t *testing.T) {
	t.Parallel()
	c := startCluster(t)
	leader := c.leader()
	survivors := c.others(leader)
	c.apply("{name: wf, run_on: {node: %s}, tasks: [{name: load, command: hold load}]}", survivors[0].ID)
	cmd, printed := c.linked("startworkflow -wait wf")
	// The leader comes first, so that the wait is on the node that dies.
	var urls []string
	for _, node := range append([]*localcluster.Node{leader}, survivors...) {
		urls = append(urls, node.URL)
	}
	cmd.Env = append(cmd.Env, "REPRISE_SERVER="+strings.Join(urls, ","))
	c.must(cmd.Start())
	c.untilNotes("wf load began", 1)
	leader.Kill()
	c.leader()
	c.open("load")
	if err := cmd.Wait(); err != nil || !strings.Contains(printed.String(), "completed successfully") {
		t.Errorf("the wait ended with %v:\n%s", err, printed)
	}
	c.wantStory("wf", "load:began load:ended")
}
