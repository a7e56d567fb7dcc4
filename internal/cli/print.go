package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"unicode"

	"github.com/spf13/cobra"
	"golang.org/x/term"
)

// outputFormat is the value of -o. It has no variable, since REPRISE_OUTPUT belongs to tasks.
type outputFormat string

const (
	formatText outputFormat = "text"
	formatJSON outputFormat = "json"
)

func (f *outputFormat) Set(text string) error {
	format := outputFormat(strings.ToLower(text))
	if format != formatText && format != formatJSON {
		return errors.New("the formats are text and json")
	}
	*f = format
	return nil
}

func (f *outputFormat) String() string { return string(*f) }
func (*outputFormat) Type() string     { return "text|json" }

func addOutputFlag(root *cobra.Command) {
	format := formatText
	root.PersistentFlags().VarP(&format, "output", "o", "format of the output")
	completeFlag(root, "output", cobra.FixedCompletions([]string{"text", "json"}, cobra.ShellCompDirectiveNoFileComp))
}

func completeFlag(cmd *cobra.Command, name string, complete cobra.CompletionFunc) {
	if err := cmd.RegisterFlagCompletionFunc(name, complete); err != nil {
		panic(err) // the flag was not declared
	}
}

// printer writes for people or, under -o json, for programs. All text that it prints for
// people has its control characters escaped, so callers pass users' text as it is.
type printer struct {
	w      io.Writer
	json   bool
	colour bool
	// notes writes to standard error: progress and warnings, which are not the result.
	notes *printer
	// failure is the first write that failed.
	failure error
}

func newPrinter(cmd *cobra.Command) *printer {
	p := printerTo(cmd.OutOrStdout())
	p.json = cmd.Root().PersistentFlags().Lookup("output").Value.String() == string(formatJSON)
	p.notes = printerTo(cmd.ErrOrStderr())
	return p
}

func printerTo(w io.Writer) *printer {
	return &printer{w: w, colour: isTerminal(w) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"}
}

func isTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// result prints value under -o json, and otherwise calls forPeople.
func (p *printer) result(value any, forPeople func()) error {
	if !p.json {
		forPeople()
		return p.failure
	}
	encoder := json.NewEncoder(p.w)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

// linef prints one line.
func (p *printer) linef(format string, args ...any) { p.line(plain(fmt.Sprintf(format, args...))) }

// line prints cells with nothing between them. With none it prints an empty line.
func (p *printer) line(cells ...cell) {
	var line strings.Builder
	for _, c := range cells {
		if p.colour && c.style != "" && c.text != "" {
			fmt.Fprintf(&line, "\x1b[%sm%s\x1b[0m", c.style, safe(c.text))
		} else {
			line.WriteString(safe(c.text))
		}
	}
	if p.failure == nil {
		_, p.failure = io.WriteString(p.w, strings.TrimRight(line.String(), " ")+"\n")
	}
}

// heading begins a section.
func (p *printer) heading(text string) {
	p.line()
	p.line(cell{text, bold})
}

// safe returns text as one line that cannot move the cursor or reorder what follows it.
func safe(text string) string {
	var b strings.Builder
	for _, r := range text {
		if unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp) {
			b.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}

// safeLines is like safe, but keeps line breaks.
func safeLines(text string) string {
	lines := splitLines(text)
	for i, line := range lines {
		lines[i] = safe(line)
	}
	return strings.Join(lines, "\n")
}

// splitLines breaks users' text into lines for display, with spaces for tabs.
func splitLines(text string) []string {
	text = strings.NewReplacer("\r\n", "\n", "\t", "    ").Replace(text)
	return strings.Split(strings.TrimRight(text, "\n"), "\n")
}
