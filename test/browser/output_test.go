//go:build browser

package browser

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/browser"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

// seeInLog waits until the box of the output is scrolled to where the text is.
func (m *monitor) seeInLog(text string) {
	m.t.Helper()
	m.until(fmt.Sprintf("%q is in view", text), func() bool {
		return evaluate[bool](m, `(text) => {
			const log = document.querySelector('.log');
			const nodes = log && document.createTreeWalker(log, NodeFilter.SHOW_TEXT);
			while (nodes?.nextNode()) {
				const [at, range, box] = [nodes.currentNode.data.indexOf(text), new Range(), log.getBoundingClientRect()];
				if (at < 0) continue;
				range.setStart(nodes.currentNode, at);
				range.setEnd(nodes.currentNode, at + text.length);
				const { top, bottom } = range.getBoundingClientRect();
				if (top >= box.top && bottom <= box.bottom) return true;
			}
			return false;
		}`, text)
	})
}

// downloads returns a function that waits for the browser to save a file of that size.
func (m *monitor) downloads() func(name string, size int) string {
	dir := m.t.TempDir()
	m.do(chromedp.Func(func(ctx context.Context, _ *chromedp.Target) error {
		_, err := chromedp.Call(ctx, browser.SetDownloadBehavior, browser.SetDownloadBehaviorParams{Behavior: browser.SetDownloadBehaviorBehaviorAllow, DownloadPath: dir})
		return err
	}))
	return func(name string, size int) string {
		m.t.Helper()
		var text []byte
		m.until(name+" is saved", func() bool {
			text, _ = os.ReadFile(filepath.Join(dir, name))
			return len(text) == size
		})
		return string(text)
	}
}

func TestAllOfALargeOutputIsSearchedFollowedAndSaved(t *testing.T) {
	m, dir := newMonitor(t, 1), t.TempDir()
	var output strings.Builder
	output.WriteString("the first Needle\n10%\r100%\n")
	for i := 0; output.Len() < 8<<20-100; i++ {
		fmt.Fprintf(&output, "\x1b[32mINFO\x1b[0m loaded part %d of the orders\n", i)
	}
	output.WriteString("\x1b[31mnee\x1b[1mdle\x1b[0m at the end\n")
	m.must(os.WriteFile(filepath.Join(dir, "text"), []byte(output.String()), 0o600))
	m.apply(fmt.Sprintf(`{name: loud, tasks: [{name: a, dir: %s, command: 'cat text; until [ -e gate ]; do sleep 0.1; done; echo later'}]}`, dir))
	saved := m.downloads()
	m.open(m.start("loud"))
	m.see(".task-command", "cat text; until")
	m.seeInLog("at the end")
	m.see(".log .ink.bold", "dle")
	if drawn := evaluate[int](m, `() => document.querySelector('.log').textContent.length`); drawn > 200_000 {
		t.Errorf("%d characters are drawn at once", drawn)
	}

	m.fill(".viewer [type=search]", "needle")
	m.see(".log-tools", "1 of 2")
	m.seeInLog("Needle")
	m.see(".log", "Needle\n100%\n")
	m.see("[aria-pressed=false]", "Follow")
	m.keys(kb.Enter)
	m.see(".log-tools", "2 of 2")
	m.seeInLog("at the end")
	m.fill(".viewer [type=search]", "part 100000 ")
	m.seeInLog("part 100000 ")

	m.must(os.WriteFile(filepath.Join(dir, "gate"), nil, 0o600))
	m.see(".log", "later")
	m.seeInLog("part 100000 ")
	m.press("Follow")
	m.seeInLog("later")
	m.do(chromedp.Focus(chromedp.CSS(".log")))
	m.keys(kb.Home)
	m.see("[aria-pressed=false]", "Follow")
	m.seeInLog("Needle")
	m.press("Download")
	if want := output.String() + "later\n"; saved("run-1-a-1.log", len(want)) != want {
		t.Error("the download is not what the task printed")
	}
}

func TestOutputThatWasCutOffResumesWithItsNode(t *testing.T) {
	m := newMonitor(t, 3)
	m.apply(`{name: job, tasks: [{name: a, command: 'echo the start; seq 2000; echo the end; exit 1'}]}`)
	page := m.start("job")
	run, err := m.api.WaitRun(m.soon(), "1", nil)
	m.must(err)
	// The copy goes to the next node, so the one that is left has neither.
	own := m.Node(run.Tasks[0].Attempts[0].Node)
	at := slices.Index(m.Nodes, own)
	copied, left := m.Nodes[(at+1)%3], m.Nodes[(at+2)%3]
	m.until("the node that is left knows that the run has ended", func() bool {
		known, err := left.Client().Stale().Run(m.soon(), run.ID)
		return err == nil && known.State == run.State
	})
	own.Kill()
	copied.Kill()
	m.openOn(left, page)
	m.see(".log", "cannot be reached")
	m.see(".log-note", "may not be all")

	m.must(m.StartAll())
	m.until("the output is whole", func() bool { return m.shows(".log", "the end") && !m.shows(".viewer", "may not be all") })
	m.fill(".viewer [type=search]", "the start") // only the part near the view is drawn
	m.seeInLog("the start")
	m.lacks(".viewer", "cannot be reached", "may not be all")
}

func TestKeptFilesAreListedAndFetched(t *testing.T) {
	m := newMonitor(t, 1)
	m.apply(`{name: job, tasks: [{name: a, dir: "${REPRISE_RUN_DIR}", keep: [out], command: 'mkdir out; for i in $(seq 12); do echo $i > "out/<u>part $i.csv"; done'}]}`)
	saved := m.downloads()
	m.open(m.start("job"))
	m.see("td", "out/<u>part 1.csv")
	m.fill("[aria-label='Find a file']", "PART 12")
	m.see("tbody tr:only-child", "3 bytes")
	m.press("out/<u>part 12.csv")
	if text := saved("_u_part 12.csv", 3); text != "12\n" {
		t.Errorf("the file holds %q", text)
	}
}
