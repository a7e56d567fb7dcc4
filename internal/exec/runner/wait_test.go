package runner

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/reprise/reprise/internal/exec/watch"
	"github.com/reprise/reprise/workflow"
)

func TestWaitForAGlob(t *testing.T) {
	r := newRunner(t, Config{})
	dir := r.config.WorkDir
	for _, name := range []string{"b c.csv", "a.csv", "d\ne.csv", ".f.csv", "g.txt"} {
		writeFile(t, filepath.Join(dir, name), "")
	}
	a := attemptOf(workflow.Task{Wait: &workflow.Wait{File: "*.csv", Stable: workflow.Duration(time.Hour), Delete: true}})
	a.Timeout = 100 * time.Millisecond
	expect(t, r.Run(t.Context(), a), RecoverableError, "timed out")

	a.Timeout, a.Task.Wait.Stable = time.Minute, workflow.Duration(10*time.Millisecond)
	got := r.Run(t.Context(), a)
	if want := fmt.Sprintf("%s/a.csv\n%[1]s/b c.csv\n\"%[1]s/d\\ne.csv\"", dir); got.Outputs["file"] != dir+"/a.csv" || got.Outputs["files"] != want {
		t.Errorf("got %+v", got)
	}
	if left, _ := filepath.Glob(dir + "/*.*"); len(left) != 2 {
		t.Errorf("these are left: %q", left)
	}
}

func TestAValueIsNoWildcard(t *testing.T) {
	r := newRunner(t, Config{})
	writeFile(t, filepath.Join(r.config.WorkDir, "other-1.csv"), "")
	writeFile(t, filepath.Join(r.config.WorkDir, "*-1.csv"), "")
	a := attemptOf(workflow.Task{Wait: &workflow.Wait{File: "${customer}-?.csv"}})
	a.Env = map[string]string{"customer": "*"}
	if got := r.Run(t.Context(), a); got.Outputs["files"] != r.config.WorkDir+"/*-1.csv" {
		t.Errorf("got %+v", got)
	}
}

func TestAWaitDeletesOnlyTheFilesThatItLists(t *testing.T) {
	r := newRunner(t, Config{})
	const count = 400
	for i := range count {
		writeFile(t, filepath.Join(r.config.WorkDir, fmt.Sprintf("%0200d.csv", i)), "")
	}
	a := attemptOf(workflow.Task{Wait: &workflow.Wait{File: "*.csv"}})
	if got := r.Run(t.Context(), a); got.Outcome != Succeeded || got.Outputs["files"] != "" || !strings.Contains(printed(t, r, a), "400 paths") {
		t.Errorf("a list that is too long gave %.200v", got)
	}
	a = attemptOf(workflow.Task{Wait: &workflow.Wait{File: "*.csv"}})
	a.MayList = true
	if listed := strings.Fields(r.Run(t.Context(), a).Outputs["files"]); len(listed) != count {
		t.Errorf("a wait that may feed a for_each lists %d of %d files", len(listed), count)
	}
	a = attemptOf(workflow.Task{Wait: &workflow.Wait{File: "*.csv", Delete: true}})
	listed := strings.Fields(r.Run(t.Context(), a).Outputs["files"])
	if left, _ := os.ReadDir(r.config.WorkDir); len(listed) == 0 || len(listed)+len(left) != count {
		t.Errorf("%d are listed and %d left", len(listed), len(left))
	}
}

func TestAGlobShowsNoNamesThatTheTaskUserCannotList(t *testing.T) {
	dir, err := os.MkdirTemp("", "reprise-test-")
	if err != nil {
		t.Fatal(err)
	}
	defer os.RemoveAll(dir)
	writeFile(t, filepath.Join(dir, "a.csv"), "")
	stranger := &taskUser{name: "stranger"}
	stranger.ids.Uid, stranger.ids.Gid = 54321, 54322
	if closed := stranger.firstClosed(filepath.Dir(dir)); closed != "" {
		t.Skipf("%s keeps other users out", closed)
	}
	r := newRunner(t, Config{})
	r.diskOf = func(*taskUser) watch.Disk { return stranger.disk() }
	for mode, want := range map[os.FileMode]Outcome{0o711: OtherError, 0o744: OtherError, 0o755: Succeeded} {
		if err := os.Chmod(dir, mode); err != nil {
			t.Fatal(err)
		}
		expect(t, r.Run(t.Context(), attemptOf(workflow.Task{Wait: &workflow.Wait{File: dir + "/*.csv"}})), want, "")
	}
}
