//go:build browser

// Package browser drives the web monitor in headless Chromium, against real server processes.
package browser

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/internal/verify/localcluster"
	"github.com/reprise/reprise/test/internal/built"
)

const (
	// patience bounds each wait. Only a failure takes that long.
	patience     = 25 * time.Second
	pollInterval = 50 * time.Millisecond

	networkChanged = "ERR_NETWORK_CHANGED"
	mostLoads      = 10
)

// binary is the path of the reprise executable that TestMain built.
var binary string

func TestMain(m *testing.M) {
	built.Main(m, &binary)
}

// monitor is a cluster and a browser to look at it. The test fails if a page throws or
// breaks its content security policy.
type monitor struct {
	*localcluster.Cluster
	t   *testing.T
	tab context.Context
	api *client.Client
	// interrupted is set when Chromium drops its requests, as it does whenever the machine gains or loses an address.
	interrupted atomic.Bool
}

func newMonitor(t *testing.T, nodes int) *monitor {
	t.Helper()
	return newMonitorOf(t, localcluster.Config{Nodes: nodes})
}

func newMonitorOf(t *testing.T, config localcluster.Config) *monitor {
	t.Helper()
	m := &monitor{t: t}
	config.Binary = binary
	var err error
	m.Cluster, err = localcluster.Start(m.soon(), config)
	m.must(err)
	t.Cleanup(func() { m.must(m.Close()) })
	m.api = m.Client()
	// A page learns of the nodes that have made themselves known when it is served.
	for _, node := range m.Nodes {
		m.until("every node has an address", func() bool {
			cluster, err := node.Client().Cluster(m.soon())
			return err == nil && !slices.ContainsFunc(cluster.Nodes, func(n client.Node) bool { return n.URL == "" })
		})
	}
	m.startBrowser()
	return m
}

func (m *monitor) startBrowser() {
	// The sandbox cannot start as root, which CI is.
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.NoSandbox, chromedp.WindowSize(1360, 900), chromedp.WSURLReadTimeout(patience),
		// Nobody sees the address bar, and with no graphics card these are half of the work of a start.
		chromedp.DisableGPU, chromedp.Flag("disable-features", "Translate,WebUIOmniboxPopup,WebUIOmniboxAimPopup,InitialWebUI,WebUIReloadButton"))
	allocator, stop := chromedp.NewExecAllocator(context.Background(), options...)
	m.tab, _ = chromedp.NewContext(allocator)
	messages, drained := chromedp.Console(m.tab), make(chan struct{})
	go func() {
		defer close(drained)
		for message, err := range messages {
			if err != nil {
				return
			}
			if strings.Contains(fmt.Sprint(message), networkChanged) {
				m.interrupted.Store(true)
			}
			// The browser also logs each refused request, and tests cause those on purpose.
			if message.IsException() || message.Type == chromedp.ConsoleError && message.Source != "network" {
				m.t.Errorf("console: %s (%s:%d)", message, message.URL, message.Line+1)
			}
		}
	}()
	m.t.Cleanup(func() {
		stop()
		<-drained
	})
}

func (m *monitor) must(err error) {
	m.t.Helper()
	if err != nil {
		m.t.Fatal(err)
	}
}

// soon returns a context for one step.
func (m *monitor) soon() context.Context {
	parent := m.tab
	if parent == nil {
		parent = m.t.Context()
	}
	ctx, cancel := context.WithTimeout(parent, patience)
	m.t.Cleanup(cancel)
	return ctx
}

func (m *monitor) until(what string, holds func() bool) {
	m.t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(pollInterval) {
		m.reloadIfInterrupted()
		if time.Now().After(deadline) {
			m.t.Fatalf("gave up waiting until %s; the page says:\n%s", what, evaluate[string](m,
				`() => location + ' ' + document.body.innerText.replace(/\s+/g, ' ').slice(0, 3000) + '\nThe focus is on ' + document.activeElement.cloneNode().outerHTML`))
		}
	}
}

// reloadIfInterrupted does what a person would with a page that stays blank, however it was reached.
func (m *monitor) reloadIfInterrupted() {
	m.t.Helper()
	if !m.interrupted.Load() {
		return
	}
	// A script fails while the page is being replaced.
	blank, _ := chromedp.Run(m.soon(), chromedp.Evaluate[bool](`document.readyState === 'complete' && !document.querySelector('#app > *')`))
	if blank {
		m.t.Log("the network changed while the page loaded")
		m.interrupted.Store(false)
		m.reload()
	}
}

// reload waits for the new document. Chromedp's own wait ends as well when the old one changes its history entry.
func (m *monitor) reload() {
	m.t.Helper()
	evaluate[bool](m, `() => (window.outdated = true)`)
	m.do(chromedp.Reload())
	for ctx := m.soon(); ; time.Sleep(pollInterval) {
		if loaded, _ := chromedp.Run(ctx, chromedp.Evaluate[bool](`!window.outdated && document.readyState === 'complete'`)); loaded {
			return
		}
		m.must(ctx.Err())
	}
}

func (m *monitor) apply(definitions string) {
	m.t.Helper()
	_, err := m.api.Apply(m.soon(), []client.File{{Name: "test.yaml", Data: []byte(definitions)}}, nil)
	m.must(err)
}

// start starts a run and returns the path of its page.
func (m *monitor) start(name string) string {
	m.t.Helper()
	run, err := m.api.Start(m.soon(), name, nil)
	m.must(err)
	return "/runs/" + string(run.ID)
}

// token makes a token, and uses the first one itself from then on.
func (m *monitor) token(role client.Role) string {
	m.t.Helper()
	token, err := m.api.CreateToken(m.soon(), client.TokenRequest{Name: "a-" + string(role), Role: role})
	m.must(err)
	if m.api == m.Client() {
		m.api, err = client.New(client.Config{Servers: m.URLs(), Token: token.Text})
		m.must(err)
		m.t.Cleanup(m.api.Close)
	}
	return token.Text
}

// evaluate calls a JavaScript function in the page.
func evaluate[T any](m *monitor, function string, args ...string) T {
	m.t.Helper()
	list, err := json.Marshal(append([]string{}, args...))
	m.must(err)
	result, err := chromedp.Run(m.soon(), chromedp.Evaluate[T](fmt.Sprintf("(%s)(...%s)", function, list)))
	m.must(err)
	return result
}

func (m *monitor) do(steps ...chromedp.Action[chromedp.Void]) {
	m.t.Helper()
	m.must(chromedp.Do(m.soon(), steps...))
}

func (m *monitor) open(path string) {
	m.t.Helper()
	m.openOn(m.Nodes[0], path)
}

// openOn loads the page again if a change of network has cost it the document, a script or a style.
func (m *monitor) openOn(node *localcluster.Node, path string) {
	m.t.Helper()
	for range mostLoads {
		m.interrupted.Store(false)
		err := chromedp.Do(m.soon(), chromedp.Navigate(node.URL+path))
		if !m.interrupted.Load() && !strings.Contains(fmt.Sprint(err), networkChanged) {
			m.must(err)
			break
		}
	}
	m.see("#app > *", "")
}

func (m *monitor) shows(selector, text string) bool {
	m.t.Helper()
	return evaluate[bool](m, `(selector, text) => [...document.querySelectorAll(selector)].some((e) => e.textContent.includes(text))`, selector, text)
}

// see waits for an element that holds the text.
func (m *monitor) see(selector, text string) {
	m.t.Helper()
	m.until(fmt.Sprintf("%s shows %q", selector, text), func() bool { return m.shows(selector, text) })
}

// lacks checks that no element holds any of the texts now.
func (m *monitor) lacks(selector string, texts ...string) {
	m.t.Helper()
	for _, text := range texts {
		if m.shows(selector, text) {
			m.t.Errorf("%s shows %q", selector, text)
		}
	}
}

// press waits for a button or link that nothing covers, and clicks it. Finding and clicking
// are one step, because a live page may move between two.
func (m *monitor) press(label string) {
	m.t.Helper()
	m.until(fmt.Sprintf("%q can be pressed", label), func() bool {
		return evaluate[bool](m, `(label) => {
			const control = [...(document.querySelector('dialog') ?? document).querySelectorAll('button, a')]
				.find((e) => (e.ariaLabel ?? e.textContent) === label && !e.ariaBusy);
			if (!control) return false;
			control.scrollIntoView({ block: 'center' });
			const { x, y, width, height } = control.getBoundingClientRect();
			if (!control.contains(document.elementFromPoint(x + width / 2, y + height / 2))) return false;
			control.click();
			return true;
		}`, label)
	})
}

// fill types over what a field holds.
func (m *monitor) fill(selector, text string) {
	m.t.Helper()
	m.see(selector, "")
	evaluate[bool](m, `(selector) => { const field = document.querySelector(selector); field.focus(); field.select(); return true; }`, selector)
	m.keys(text)
}

// keys types wherever the focus is.
func (m *monitor) keys(text string) {
	m.t.Helper()
	m.do(chromedp.KeyEvent(text, asFromAKeyboard))
}

// holds waits until a JavaScript expression is true.
func (m *monitor) holds(expression string) {
	m.t.Helper()
	m.until(expression, func() bool { return evaluate[bool](m, "() => Boolean("+expression+")") })
}

// asFromAKeyboard makes a keydown that the page cancels type nothing, as with a real key.
func asFromAKeyboard(key *input.DispatchKeyEventParams) {
	if key.Type == input.DispatchKeyEventTypeKeyDown {
		key.Type = input.DispatchKeyEventTypeRawKeyDown
	}
}

func (m *monitor) signIn(token string) {
	m.t.Helper()
	m.fill("[name=token]", token)
	m.press("Sign in")
}

// seeState waits until the run or workflow of the page is in that state.
func (m *monitor) seeState(state string) {
	m.t.Helper()
	m.see(".heading [data-state="+state+"]", "")
}
