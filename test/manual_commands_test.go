//go:build drills

package test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/reprise/reprise/internal/verify/localcluster"
)

// These tests type a page's blocks of code into one shell, as a reader would:
//   - An sh block must succeed, or fail if the comment <!-- This fails. --> stands before it.
//   - A text block has lines that the block before it must print, in order, with ... for any text.
//   - Any other block is saved under the name in the comment on its first line.
//
// Only the ports are changed, to free ones.
var (
	manualBlock = regexp.MustCompile("(?ms)(<!-- This fails. -->\n)?^```(\\w+)\n(.*?)^```")
	manualPort  = regexp.MustCompile(`\b(7[45][23]\d|8443)\b`)
)

// standIns are the programs that are not run. The binary is built already, "make test" would
// test itself, and the demo has TestDemoLeavesNothingAfterCtrlC.
var standIns = map[string]string{
	"make": `grep -q "^$1:" "$CLONE/Makefile" && if [ "$1" = build ]; then mkdir -p bin && ln -sf "$BINARY" bin/reprise; fi`,
	"dbt":  `[ "$*" = "build --target dev --vars {run_date: '2027-03-01'}" ]`,
}

const blockMark = "=== next block ===\n"

func TestTheReadmeWorks(t *testing.T) { followPage(t, readPage(t, "README.md"), "") }

func TestTheTutorialWorks(t *testing.T) { followPage(t, readPage(t, "docs/tutorial.md"), "") }

func TestTheRecipesWork(t *testing.T) {
	t.Parallel()
	sections := strings.Split(readPage(t, "docs/recipes.md"), "\n## ")
	for _, recipe := range sections[1:] {
		title, _, _ := strings.Cut(recipe, "\n")
		t.Run(title, func(t *testing.T) { followPage(t, sections[0]+recipe, filepath.Dir(binary)) })
	}
}

func readPage(t *testing.T, name string) string {
	text, err := os.ReadFile(filepath.Join("..", name))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// followPage does what a page says, in an empty folder. The folder onPath, if any, is added to PATH.
func followPage(t *testing.T, page, onPath string) {
	t.Parallel()
	dir, tools := t.TempDir(), t.TempDir()
	for name, script := range standIns {
		if err := os.WriteFile(filepath.Join(tools, name), []byte("#!/bin/sh\n"+script), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	if err := os.Mkdir(filepath.Join(dir, "analytics"), 0o700); err != nil { // the reader's dbt project
		t.Fatal(err)
	}
	freePort := freePorts(t)
	script, wanted := scriptOf(t, manualPort.ReplaceAllStringFunc(page, freePort))
	clone, _ := filepath.Abs("..")

	ctx, cancel := context.WithTimeout(t.Context(), 2*patience)
	defer cancel()
	shell := exec.CommandContext(ctx, "bash", "-e", "-o", "pipefail", "-c", script)
	shell.Dir, shell.SysProcAttr, shell.WaitDelay = dir, &syscall.SysProcAttr{Setpgid: true}, time.Second
	shell.Env = []string{
		"PATH=" + strings.Join([]string{tools, onPath, os.Getenv("PATH"), "/usr/sbin"}, ":"), "TMPDIR=" + dir, "CLONE=" + clone, "BINARY=" + binary,
		"REPRISE_HTTP_ADDR=127.0.0.1:" + freePort("7420"), "REPRISE_SERVER=127.0.0.1:" + freePort("7420"),
	}
	shell.Cancel = func() error { return syscall.Kill(-shell.Process.Pid, syscall.SIGKILL) }
	output, err := shell.CombinedOutput()
	if err != nil {
		t.Fatalf("%v, after:\n%s", err, output)
	}
	t.Logf("%s", output)
	for i, printed := range strings.Split(string(output), blockMark)[1:] {
		if !wanted[i].MatchString(printed) {
			t.Errorf("block %d does not print %s:\n%s", i+1, wanted[i], printed)
		}
	}
}

// freePorts returns a function that gives one free port for each that a page names.
func freePorts(t *testing.T) func(string) string {
	ports := map[string]string{}
	return func(named string) string {
		if ports[named] == "" {
			port, err := localcluster.ReservePort(0)
			if err != nil {
				t.Fatal(err)
			}
			t.Cleanup(port.Release)
			_, ports[named], _ = strings.Cut(port.Address(), ":")
		}
		return ports[named]
	}
}

// scriptOf returns a page as a script, and what each of its sh blocks must print.
func scriptOf(t *testing.T, page string) (script string, wanted []*regexp.Regexp) {
	script = "trap 'kill $(jobs -p) 2> /dev/null || true; wait' EXIT\n"
	for _, block := range manualBlock.FindAllStringSubmatch(page, -1) {
		fails, language, text := block[1] != "", block[2], block[3]
		switch language {
		case "sh":
			if fails {
				text = "if {\n" + text + "}; then echo 'This should have failed.'; exit 1; fi\n"
			}
			script += fmt.Sprintf("printf %q\n%s", blockMark, text)
			wanted = append(wanted, regexp.MustCompile(""))
		case "text":
			loosened := strings.NewReplacer(`\.\.\. `, `.*`, `\.\.\.`, `.*`, " ", " +", "\n", `(?s:.*)`).Replace(regexp.QuoteMeta(text))
			wanted[len(wanted)-1] = regexp.MustCompile(loosened)
		default:
			first, _, _ := strings.Cut(text, "\n")
			name, named := strings.CutPrefix(first, "# ")
			if !named {
				t.Fatalf("this block does not begin with the name of its file:\n%s", text)
			}
			script += fmt.Sprintf("mkdir -p %s\ncat > %s <<'END OF FILE'\n%sEND OF FILE\n", filepath.Dir(name), name, text)
		}
	}
	if len(wanted) == 0 {
		t.Fatal("the page has no commands")
	}
	return script, wanted
}
