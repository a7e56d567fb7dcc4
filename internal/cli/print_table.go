package cli

import (
	"strings"
	"unicode"

	"golang.org/x/text/width"
)

// style is the parameter of a terminal's colour sequence.
type style string

const (
	bold   style = "1"
	faint  style = "2"
	red    style = "31"
	green  style = "32"
	yellow style = "33"
	cyan   style = "36"
)

// cell is text and the style that it has on a terminal.
type cell struct {
	text  string
	style style
}

func plain(text string) cell { return cell{text: text} }

// stateCell colours the state of a run, task or schedule.
func stateCell[State ~string](state State) cell {
	c := plain(string(state))
	switch c.text {
	case "succeeded", "active", "created", "updated":
		c.style = green
	case "failed", "aborted", "unknown", "held", "unreachable", "deleted":
		c.style = red
	case "suspending", "suspended", "canceling", "canceled", "aborting", "waiting", "paused":
		c.style = yellow
	case "running", "recovering":
		c.style = cyan
	case "pending", "skipped", "unchanged":
		c.style = faint
	}
	return c
}

// table is rows that print in aligned columns.
type table struct{ rows [][]cell }

// newTable begins a table, which has no header if none is given.
func newTable(header ...string) *table {
	t := &table{}
	if len(header) > 0 {
		row := make([]cell, len(header))
		for i, title := range header {
			row[i] = cell{title, bold}
		}
		t.add(row...)
	}
	return t
}

func (t *table) add(row ...cell) { t.rows = append(t.rows, row) }

// addText adds a row with no styles.
func (t *table) addText(texts ...string) {
	row := make([]cell, len(texts))
	for i, text := range texts {
		row[i] = plain(text)
	}
	t.add(row...)
}

// field adds a labelled value, unless it is empty.
func (t *table) field(label, value string) {
	if value == "" {
		return
	}
	for _, line := range splitLines(value) {
		t.add(cell{label, faint}, plain(line))
		label = ""
	}
}

func (p *printer) table(t *table) {
	var widths []int
	for _, row := range t.rows {
		for i, c := range row {
			if i == len(widths) {
				widths = append(widths, 0)
			}
			widths[i] = max(widths[i], columns(c.text))
		}
	}
	for _, row := range t.rows {
		var line []cell
		for i, c := range row {
			line = append(line, c)
			if i < len(row)-1 {
				line = append(line, plain(strings.Repeat(" ", widths[i]-columns(c.text)+2)))
			}
		}
		p.line(line...)
	}
}

// columns is how wide text is once it is printed.
func columns(text string) int {
	n := 0
	for _, r := range safe(text) {
		switch kind := width.LookupRune(r).Kind(); {
		case unicode.In(r, unicode.Mn, unicode.Me, unicode.Cf):
		case kind == width.EastAsianWide || kind == width.EastAsianFullwidth:
			n += 2
		default:
			n++
		}
	}
	return n
}
