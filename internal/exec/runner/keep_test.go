package runner

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/state/model"
)

// keeping returns an attempt that works in the folder of a run.
func keeping(run int, text string, files []model.File, keep ...string) Attempt {
	task := script(text)
	task.Dir, task.Keep = "${REPRISE_RUN_DIR}", keep
	a := attemptOf(task)
	a.RunID, a.Files = fmt.Sprint(run), files
	return a
}

func TestKeptFilesAreLaidIntoALaterFolder(t *testing.T) {
	t.Parallel()
	r := newRunner(t, Config{})
	first := r.Run(t.Context(), keeping(1, `mkdir -p parts deep/er; echo 1 >parts/a; : >parts/empty; echo 2 >deep/er/ü; echo old >v
		echo 'echo ran' >tool; chmod +x tool; ln -s v link; echo x >unkept`, nil, "parts/*", "./deep/", "v", "t??l", "link", "parts/a"))
	expect(t, first, Succeeded, "")
	var names []string
	for _, file := range first.Files {
		names = append(names, file.Name)
	}
	if want := []string{"deep/er/ü", "link", "parts/a", "parts/empty", "tool", "v"}; !slices.Equal(names, want) {
		t.Fatalf("kept %q, want %q", names, want)
	}
	second := r.Run(t.Context(), keeping(1, "test -e unkept && echo new >v", first.Files, "v"))
	expect(t, second, Succeeded, "")
	files := slices.Concat(first.Files, second.Files)

	// A task that spoils the files does not spoil them for the next.
	for _, run := range []int{2, 2, 1} {
		a := keeping(run, "cat parts/* deep/er/ü v link && ./tool && echo more >>v && rm -r parts", files)
		expect(t, r.Run(t.Context(), a), Succeeded, "")
		if got := printed(t, r, a); got != "1\n2\nnew\nold\nran\n" {
			t.Errorf("run %d printed %q", run, got)
		}
	}

	files[0].Blob = "9-9-9.file"
	expect(t, r.Run(t.Context(), keeping(3, "true", files)), OtherError, `"deep/er/ü", which task step kept, is missing`)
}

func TestWhatCannotBeKeptFailsTheTask(t *testing.T) {
	t.Parallel()
	r, outside := newRunner(t, Config{}), t.TempDir()
	writeFile(t, filepath.Join(outside, "private"), "x")
	for run, c := range []struct{ script, keep, want string }{
		{"true", "orders.csv", `has no file "orders.csv"`},
		{"mkdir parts", "parts/*", `has no file "parts/*"`},
		{"ln -s OUT/private a", "a", "escapes"},
		{"ln -s OUT/private a", "*", "escapes"},
		{"ln -s OUT a", "a/private", "escapes"},
		{"ln -s OUT a", "a/*", "escapes"},
		{"mkdir d; ln -s ../.. d/up", "d", "escapes"},
		{`cd /; rmdir "$REPRISE_RUN_DIR"; ln -s OUT "$REPRISE_RUN_DIR"`, "private", "a folder no more"},
		{"mkfifo pipe", "pipe", "not a regular file"},
		{`: >"$(printf '\377')"`, "*", ""},
		{fmt.Sprintf("seq 0 %d | xargs touch", limits.KeptFiles), "*", "may keep 1000 files"},
		{fmt.Sprintf("dd of=huge bs=1 count=0 seek=%d", limits.KeptBytes+1), "huge", "limit of 16 GiB"},
	} {
		result := r.Run(t.Context(), keeping(run, strings.ReplaceAll(c.script, "OUT", outside), nil, c.keep))
		if result.Outcome != OtherError || !strings.Contains(result.Message, c.want) || result.Files != nil {
			t.Errorf("%s, keeping %s: %v, %q; want %q", c.script, c.keep, result.Outcome, result.Message, c.want)
		}
	}
}

func TestNoFileIsLaidThroughALinkThatLeavesTheFolder(t *testing.T) {
	t.Parallel()
	r, outside := newRunner(t, Config{}), t.TempDir()
	kept := r.Run(t.Context(), keeping(1, "mkdir d; echo 1 >d/a", nil, "d/a"))
	expect(t, r.Run(t.Context(), keeping(2, "ln -s "+outside+" d", nil)), Succeeded, "")
	expect(t, r.Run(t.Context(), keeping(2, "true", kept.Files)), RecoverableError, "escapes")
	if entries, _ := os.ReadDir(outside); len(entries) != 0 {
		t.Errorf("%v was written outside", entries)
	}
}

func TestAFolderGoesWithItsRunUnlessItIsInUse(t *testing.T) {
	t.Parallel()
	r := newRunner(t, Config{})
	for run, text := range []string{"true", "mkdir ro; : >ro/a; chmod 500 ro", "true"} {
		expect(t, r.Run(t.Context(), keeping(run, text, nil)), Succeeded, "")
	}
	busy := keeping(3, "echo began; exec sleep 600", nil)
	background(t.Context(), r, busy)
	awaitOutput(t, r, busy, "began")
	err := r.TidyRunFolders(func(runs []string) []string {
		return slices.DeleteFunc(runs, func(run string) bool { return run == "2" })
	})
	if left, _ := os.ReadDir(r.runs.dir); err != nil || fmt.Sprint(left) != "[d 2/ d 3/]" {
		t.Errorf("%v is left; %v", left, err)
	}
}
