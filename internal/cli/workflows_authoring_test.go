package cli

import (
	"path/filepath"
	"testing"
)

func TestADeployFromAFolderOfFiles(t *testing.T) {
	term := terminalWithNode(t)
	const load = "folder: sales\nname: load\ndefaults: {retries: 2}\ntasks: [{name: t, command: 'echo at $STAGE', lock: '${STAGE}', retries: 0}]\n"
	dir := writeFiles(t, t.TempDir(), map[string]string{
		"load.yaml":   load + "schedule: {cron: '0 2 * * *', start: 2200-01-01}",
		"report.yaml": "folder: sales\nname: report\ntrigger: load\ntasks: [{name: t, wait: 1h}]",
		"z.yaml":      "{kind: folder, name: sales, owner: the data team, env: {STAGE: test}, defaults: {timeout: 1h}}",
	})
	term.ok("validate", "-f", dir).shows("2 workflows, 1 folder")
	term.fails(exitFailure, "diff", "-f", dir).stdout.shows("workflow sales/load: created", `^\+name: load`)
	term.ok("apply", "-f", dir)
	term.apply("name: other" + oneTask)
	term.ok("diff", "-f", dir, "--prune", "--folder", "sales")
	term.ok("apply", "-f", filepath.Join(dir, "load.yaml")).shows("sales/load +unchanged")
	term.ok("list", "--search", "DATA team").shows("sales/load", "sales/report")
	term.ok("export", "sales/load").shows("^defaults:", "^    retries: 0")
	term.ok("export", "sales/load", "--expanded").shows("^owner: the data team", "^    timeout: 1h")
	for _, format := range []string{"text", "json"} {
		term.background(term.ok("export", "--folder", "sales", "-o", format).String(), "diff", "-f", "-").exits(exitSuccess)
	}
	term.ok("export", "sales/load", "-o", "json").shows(`"cleared": \[`, `"retries"$`)
	term.ok("folder", "copy", "sales", "staging").shows("folder +staging +created", "staging/load +created")
	term.fails(exitFailure, "folder", "copy", "sales", "default").stderr.shows("would change the workflows that default has")

	writeFiles(t, dir, map[string]string{"z.yaml": "{kind: folder, name: sales, env: {STAGE: other}}"})
	term.fails(exitFailure, "diff", "-f", dir).stdout.shows("Because +folder sales changed")

	live := term.start("sales/report")
	edited := writeFiles(t, t.TempDir(), map[string]string{"load.yaml": load + "schedule: {cron: '0 2 * * *', start: 2200-06-15}"})
	term.fails(exitFailure, "diff", "-f", edited, "--prune", "--folder", "sales").stdout.shows(
		`^-  start: .2200-01-01`, `^\+  start: .2200-06-15`, "Next before +.*2(200-01-01|199-12-31)", "Next after +.*2200-06-1", "Downstream +sales/report",
		"sales/report: deleted", "Live runs +"+live+"; they are canceled")
	term.fails(exitUsage, "diff", "-f", filepath.Join(dir, "missing.yaml"))
	term.background("name: x\ntasks: [{name: t, command: x, pool: none}]", "diff", "-f", "-").exits(exitUsage).stderr.shows("no pool none")

	term.fails(exitUsage, "apply", "-f", edited, "--prune")
	term.fails(exitFailure, "apply", "-f", edited, "--prune", "--folder", "default").stderr.shows("no workflow of folder default")
	term.fails(exitFailure, "apply", "-f", filepath.Join(dir, "report.yaml"), "--prune", "--folder", "sales", "--dry-run").stderr.shows("is triggered by sales/load")
	term.ok("apply", "-f", edited, "--prune", "--folder", "sales").shows("sales/load +updated", "sales/report +deleted")
	term.ok("list").shows("default/other", "staging/report")

	term.apply("{kind: folder, name: sales, env: {STAGE: live}}").stdout.shows("sales/load +updated +3")
	term.ok("rollback", "sales/load", "1").shows("sales/load +updated +4")
	term.ok("revisions", "sales/load").shows(`^4 \(current\) .*rollback to 1`, "^3 .*folder sales changed")
	term.ok("show", "sales/load", "--revision", "2").shows("2200-06-15")
	id := term.start("sales/load")
	term.ok("wait", id)
	term.ok("logs", id).shows("at live")
	term.ok("rollback", "sales/report", "1").shows("sales/report +created")
}
