package runner

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/reprise/reprise/internal/state/model"
	"github.com/reprise/reprise/internal/state/scope"
	"github.com/reprise/reprise/workflow"
)

// publicFolder returns a folder that every user can enter.
func publicFolder(t *testing.T) string {
	t.Helper()
	if os.Geteuid() != 0 {
		t.Skip("changing user needs root")
	}
	dir, err := os.MkdirTemp("", "reprise-test-")
	must(t, errors.Join(err, os.Chmod(dir, 0o755)))
	t.Cleanup(func() { os.RemoveAll(dir) })
	return dir
}

// The users share a group, which must not open anything.
var teams = []string{"sales=54321:54300", "sales=54322:54300", "hr=54323:54300"}

func attemptAs(folder, user string, task workflow.Task) Attempt {
	task.User = user
	a := attemptOf(task)
	a.Workflow, a.RunID = folder+"/w", "7"
	return a
}

func TestATaskRunsAsTheUserThatItsFolderIsAllowed(t *testing.T) {
	r := newRunner(t, Config{WorkDir: publicFolder(t), Isolation: Isolation{AllowUsers: teams}})
	for _, c := range [][3]string{{"sales", "", "54321"}, {"sales", "54322", "54322"}, {"hr", "", "54323"}, {"other", "", nobody}} {
		got := r.Run(t.Context(), attemptAs(c[0], c[1], script(`echo uid=$(id -u) > $REPRISE_OUTPUT.new; mv $REPRISE_OUTPUT.new $REPRISE_OUTPUT`)))
		if got.Outputs["uid"] != c[2] {
			t.Errorf("%v: got %+v", c, got)
		}
	}
	expect(t, r.Run(t.Context(), attemptAs("hr", "54321", script("true"))), RecoverableError, "does not have --allow-user hr=54321")
	boxed := script("true")
	boxed.Container = &workflow.Container{Image: "etl"}
	expect(t, r.Run(t.Context(), attemptAs("hr", "", boxed)), RecoverableError, "does not have --allow-containers hr")
}

func TestUsersCannotReadEachOthersFilesNorTheServers(t *testing.T) {
	for _, scratchDir := range []string{"", filepath.Join(publicFolder(t), "scratch")} {
		r := newRunner(t, Config{WorkDir: publicFolder(t), Isolation: Isolation{AllowUsers: teams, ScratchDir: scratchDir}})
		must(t, os.Chmod(filepath.Dir(r.config.DataDir), 0o755))
		// The first task tries each path itself, so that a refusal of the others means something.
		owner := attemptAs("sales", "", script(`umask 0; echo x > $REPRISE_RUN_DIR/f; echo a=1 > $REPRISE_OUTPUT.new
			set -- $REPRISE_RUN_DIR/f $REPRISE_OUTPUT $REPRISE_OUTPUT.new $REPRISE_INPUTS/t0.json /proc/$$/environ
			cat "$@" > /dev/null && echo "$@" ready; sleep 600`))
		owner.Task.Secrets, owner.Values = []string{"PASSWORD"}, scope.ValuesOf(runWithOutputs(1, "v"))
		background(t.Context(), r, owner)
		awaitOutput(t, r, owner, " ready")
		paths := strings.TrimSuffix(printed(t, r, owner), "ready\n") + filepath.Join(r.config.DataDir, "supervisor.lock")
		pry := script(`for path in ` + paths + ` /proc/$PPID/environ; do cat $path 2>&1 | grep -c 'Permission denied'; done; cat $REPRISE_INPUTS/t0.json; ls $REPRISE_RUN_DIR`)
		for _, who := range [][2]string{{"sales", "54322"}, {"hr", ""}, {"other", ""}} {
			a := attemptAs(who[0], who[1], pry)
			a.Values = owner.Values
			expect(t, r.Run(t.Context(), a), Succeeded, "")
			if got := printed(t, r, a); got != strings.Repeat("1\n", 7)+`{"v":"v"}`+"\n" {
				t.Errorf("%v, reading %s, printed %q", who, paths, got)
			}
		}
	}
}

func TestKeptFilesPassBetweenTheUsersOfARun(t *testing.T) {
	r := newRunner(t, Config{WorkDir: publicFolder(t), Isolation: Isolation{AllowUsers: teams}})
	first := attemptAs("sales", "", script("cd $REPRISE_RUN_DIR; echo x > kept; echo y > other"))
	first.Task.Keep = []string{"kept"}
	second := attemptAs("sales", "54322", script("cd $REPRISE_RUN_DIR; echo z >> kept; cat *"))
	second.Files = r.Run(t.Context(), first).Files
	expect(t, r.Run(t.Context(), second), Succeeded, "")
	must(t, r.TidyRunFolders(func([]string) []string { return []string{"7"} }))
	if left, _ := os.ReadDir(r.runs.dir); printed(t, r, second) != "x\nz\n" || len(left) > 0 {
		t.Errorf("it printed %q, and %v are left", printed(t, r, second), left)
	}
}

func TestARunsFolderOutlastsTheCommandsOfAReload(t *testing.T) {
	old := newRunner(t, Config{WorkDir: publicFolder(t), Isolation: Isolation{AllowUsers: teams}})
	running, _ := beginScript(t.Context(), t, old, attemptAs("hr", "", script("echo $$; until [ -e go ]; do sleep 0.01; done; echo a=1 | tee $REPRISE_OUTPUT > $REPRISE_RUN_DIR/f")))
	r, a := handOver(t, old, running, func() { writeFile(t, filepath.Join(old.config.WorkDir, "go"), "") })
	if got := r.Resume(t.Context(), a); got.Outputs["a"] != "1" {
		t.Errorf("got %+v", got)
	}
	expect(t, r.Run(t.Context(), attemptAs("hr", "", script("cat $REPRISE_RUN_DIR/f"))), Succeeded, "")
}

func TestASecretThatATaskCouldReadIsWarnedOf(t *testing.T) {
	secrets := publicFolder(t)
	must(t, os.WriteFile(filepath.Join(secrets, "KEY"), nil, 0o644))
	for mode, warns := range map[os.FileMode]bool{0o711: true, 0o700: false} {
		must(t, os.Chmod(secrets, mode))
		var log strings.Builder
		r, err := configure(Config{DataDir: "unused", SecretsDir: secrets, TaskUser: "54321", Logger: slog.New(slog.NewTextHandler(&log, nil))})
		must(t, err)
		r.warnOfOpenSecrets()
		if strings.Contains(log.String(), "KEY") != warns {
			t.Errorf("with mode %o the log has %q", mode, log.String())
		}
	}
}

func TestAPathThatATaskCouldReplaceIsNotMounted(t *testing.T) {
	base := publicFolder(t)
	layout := exec.Command("sh", "-ec", `umask 022; mkdir -p own/sub/deep open/sub group/sub sticky/roots sticky/users closed
		chown 54321 own; chmod 555 own; chmod 777 open; chgrp 54300 group; chmod 775 group; chmod 1777 sticky; chown 54323 sticky/users
		ln -s closed safe; ln -s own/sub unsafe; ln -s ../closed own/link; ln -s own/link chain; ln -s loop loop`)
	layout.Dir = base
	must(t, layout.Run())
	// The client says that it was reached, and starts nothing.
	r := newRunner(t, Config{WorkDir: base, Isolation: Isolation{AllowUsers: teams, ContainerEngine: "true", AllowContainers: []string{"sales"}}})
	const reached = "true did not start the container"
	link := func(step string) string { return "a link in place of " + filepath.Join(base, step) + ";" }
	for name, want := range map[string]string{
		"own": reached, "open": reached, "sticky/roots": reached, "safe": reached,
		"own/sub/deep": link("own/sub"), "open/sub": link("open/sub"), "group/sub": link("group/sub"), "sticky/users": link("sticky/users"),
		"unsafe": link("own/sub"), "chain": link("own/link"), "sticky/missing": "no such file", "loop": "too many levels",
	} {
		path := filepath.Join(base, name)
		r.grants["sales"] = model.HostGrant{Containers: true, Mounts: []string{path}}
		task := script("true")
		task.Container = &workflow.Container{Image: "etl", Mounts: []string{path + ":/in"}}
		expect(t, r.Run(t.Context(), attemptAs("sales", "", task)), RecoverableError, want)
	}
}

func TestIsolationSettings(t *testing.T) {
	open := publicFolder(t)
	must(t, os.Chmod(open, 0o777))
	r, err := configure(Config{DataDir: "unused", Isolation: Isolation{ContainerEngine: "sh", AllowContainers: []string{"hr", "sales=/in/:ro", " /out:rw"}}})
	must(t, err)
	if got := fmt.Sprint(r.Grants()); got != "map[hr:{[] true []} sales:{[] true [/in:ro /out]}]" {
		t.Errorf("got %s", got)
	}
	for want, isolation := range map[string]Isolation{
		"folder=user":            {AllowUsers: []string{"etl"}},
		"no-such-user":           {AllowUsers: []string{"sales=no-such-user"}},
		"folder=/path":           {AllowContainers: []string{"/srv"}},
		"not an absolute path":   {AllowContainers: []string{"sales=srv"}},
		"neither ro nor rw":      {AllowContainers: []string{"sales=/srv:/in"}},
		"no-such-engine":         {AllowContainers: []string{"sales"}, ContainerEngine: "no-such-engine"},
		"only the server's user": {AllowUsers: teams, ScratchDir: open},
	} {
		err := Config{DataDir: t.TempDir(), WorkDir: open, Isolation: isolation}.CreateFolders()
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
