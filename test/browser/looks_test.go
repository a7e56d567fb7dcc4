//go:build browser

package browser

import (
	_ "embed"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/reprise/reprise/client"
)

var (
	screenshots = flag.String("screenshots", "", "a folder in which to save each page, light and dark, wide and narrow")

	//go:embed testdata/contrast.js
	lowContrasts string
)

// cutOff lists the names in tables, and the tiles, that their boxes do not show whole.
const cutOff = `() => [...document.querySelectorAll('td .name, .tile')]
	.filter((e) => innerWidth < 760 && e.getBoundingClientRect().right > e.closest('td, .tiles').getBoundingClientRect().right + 1).map((e) => e.textContent)`

const colourful = `
name: export
tasks:
  - name: write
    dir: ${REPRISE_RUN_DIR}
    keep: ["*.csv"]
    command: |
      for i in $(seq 11); do seq 9000 > part-$i.csv; done
      for c in 2 7 30 31 32 33 34 35 36 37 90 91 92 93 94 95 96 97 '30;42' '97;41' '37;40' '30;107' '38;5;226' '38;2;0;0;60'; do printf '\033[%sm%s\033[0m ' $c $c; done
      echo written
`

func TestEveryPageIsLegibleFitsAPhoneAndTakesTyping(t *testing.T) {
	m := newMonitor(t, 1)
	m.apply(suspends + "---" + catalog + "---" + colourful)
	run, export := m.start("month-end"), m.start("export")
	m.start("ledger")
	m.apply(catalog + "description: Posts the day's entries")
	first, err := m.api.Run(m.soon(), "1")
	m.must(err)
	tonight := "/tonight?date=" + first.Date // midnight may pass meanwhile
	token := m.token(client.Admin)
	m.open("/")
	m.see("h1", "Sign in")
	m.inspect("sign-in")
	m.signIn(token)
	m.see(".who", "admin")

	// A button opens a dialog, which is then inspected in place of the page.
	for _, page := range []struct{ path, text, button string }{
		{"/", "Task convert failed", ""},
		{tonight, "month-end", ""},
		{tonight + "&view=graph", "in trouble", ""},
		{"/workflows/default/month-end?view=grid", "convert", "Rerun"},
		{"/workflows", "month-end", ""},
		{"/workflows/default/month-end", "Last 1 run", ""},
		{"/workflows/default/month-end/edit", "The definition is valid", ""},
		{"/workflows/default/ledger/revisions?revision=1", "the first that is kept", "Roll back to 1"},
		{"/workflows/default/ledger", "watermark", "Set"},
		{"/new", "The definition is valid", "Review and apply"},
		{"/runs", "Task convert failed", ""},
		{run, "no rate for CHF", "Mark done"},
		{run + "?view=timeline", "no rate for CHF", ""},
		{run + "?view=tasks", "no rate for CHF", ""},
		{export, "part-11.csv", ""},
		{"/cluster", "n1 leads", ""},
		{"/pools", "#3 audit", "Change limit"},
		{"/calendars?year=2027", "December", ""},
		{"/tokens", "a-admin", "New token"},
		{"/audit", "create-token", ""},
		{"/runs/999", "Not found", ""},
		{"/nowhere", "No such page", ""},
	} {
		m.open(page.path)
		m.see("main", page.text)
		if page.button != "" {
			m.press(page.button)
			m.see("dialog", "")
			m.inspect(page.path + " " + page.button)
			m.press("Go back")
			m.holds("!document.querySelector('dialog')")
		}
		m.inspect(page.path)
	}

	m.open("/new")
	m.fill("textarea", "unknown: wrong # a comment")
	m.see(".line[data-wrong]", "")
	m.inspect("/new with a problem")
}

// inspect checks the page as it is now, and leaves it typed in.
func (m *monitor) inspect(name string) {
	m.t.Helper()
	for _, width := range []int64{360, 1360} {
		m.do(chromedp.EmulateViewport(width, 900))
		if over := evaluate[int](m, `() => document.documentElement.scrollWidth - document.documentElement.clientWidth`); over > 0 {
			m.t.Errorf("%s is %d pixels wider than %d", name, over, width)
		}
		for _, text := range evaluate[[]string](m, cutOff) {
			m.t.Errorf("%s, at %d pixels: %q is cut off", name, width, text)
		}
		for _, theme := range []string{"dark", "light"} {
			evaluate[string](m, `(theme) => document.documentElement.dataset.theme = theme`, theme)
			for _, fault := range evaluate[[]string](m, lowContrasts) {
				m.t.Errorf("%s, %s, at %d pixels: a contrast of %s", name, theme, width, fault)
			}
			m.saveScreenshot(fmt.Sprintf("%s %d %s", name, width, theme))
		}
	}
	m.typeInEveryField(name)
}

func (m *monitor) typeInEveryField(page string) {
	m.t.Helper()
	count := evaluate[int](m, `() => {
		const all = (document.querySelector('dialog') ?? document).querySelectorAll('input:read-write, textarea:read-write');
		// A date takes no single digit, so it is enough that the key reaches it.
		onkeydown = (event) => event.target.reached = !event.defaultPrevented;
		return (window.fields = [...all].filter((field) => field.checkVisibility())).length;
	}`)
	for i := range count {
		evaluate[bool](m, `(i) => { fields[i].focus(); fields[i].select(); return true; }`, strconv.Itoa(i))
		m.keys("9")
		if !evaluate[bool](m, `(i) => /date|time/.test(fields[i].type) ? Boolean(fields[i].reached) : fields[i].value === '9'`, strconv.Itoa(i)) {
			m.t.Errorf("%s: %s takes no typing", page, evaluate[string](m, `(i) => fields[i].outerHTML`, strconv.Itoa(i)))
		}
	}
}

func (m *monitor) saveScreenshot(name string) {
	m.t.Helper()
	if *screenshots == "" {
		return
	}
	picture, err := chromedp.Run(m.soon(), chromedp.FullScreenshot(100))
	m.must(err)
	m.must(os.WriteFile(filepath.Join(*screenshots, regexp.MustCompile(`\W+`).ReplaceAllString("page "+name, "-")+".png"), picture, 0o600))
}
