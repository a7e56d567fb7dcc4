// Package paramfile reads PowerCenter parameter files, and finds what one gives to the
// parameters of an imported workflow.
package paramfile

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/reprise/reprise/internal/limits"
)

// File is a parameter file.
type File struct {
	name     string
	sections []section
	// firstStray is the line of the first value above all headings, or zero.
	firstStray int
}

type section struct {
	heading
	line    int
	entries []entry
}

type entry struct {
	line        int
	name, value string
}

// A heading is the scope of a section. One that names nothing is [Global].
type heading struct {
	service, node    string
	folder, workflow string
	// worklets is outermost first.
	worklets []string
	session  string
}

var (
	headingLine = regexp.MustCompile(`^\[([^\]]*)\][^=]*$`)
	label       = regexp.MustCompile(`(?i)(?:^|\.)\s*(Service|ND|WF|WT|ST)\s*:`)
	comment     = regexp.MustCompile(`^(#|;|--|//|=)`)
	errHeading  = errors.New("expected a heading such as [Global], [Service:NAME], [FOLDER.WF:WORKFLOW] or [FOLDER.WF:WORKFLOW.WT:WORKLET.ST:SESSION]")
	errEncoding = errors.New("the line is not UTF-8 text; convert the file, as with iconv")
)

// Parse reads a file in UTF-8, or in UTF-16 with a byte order mark. The name is for messages.
func Parse(name string, data []byte) (*File, error) {
	if len(data) > limits.ParamFileBytes {
		return nil, fmt.Errorf("%s is larger than the limit of %d bytes", name, limits.ParamFileBytes)
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	f, number := &File{name: name}, 0
	for line := range strings.SplitSeq(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(text)), "\n") {
		number++
		if err := f.read(number, line); err != nil {
			return nil, fmt.Errorf("%s: %w", f.at(number), err)
		}
	}
	return f, nil
}

func (f *File) at(line int) string { return fmt.Sprintf("%s:%d", f.name, line) }

func (f *File) read(number int, line string) error {
	// Files that were joined with cat have a byte order mark at each seam.
	line = strings.TrimPrefix(line, "\uFEFF")
	trimmed := strings.TrimSpace(line)
	name, value, isEntry := strings.Cut(line, "=")
	switch {
	case strings.ContainsRune(line, 0):
		return errEncoding
	case strings.HasPrefix(trimmed, "<?xml"):
		return errors.New("XML parameter files are not supported; write name=value lines under headings")
	case strings.HasPrefix(trimmed, "["):
		h, err := parseHeading(trimmed)
		f.sections = append(f.sections, section{heading: h, line: number})
		return err
	case !isEntry || comment.MatchString(trimmed):
	case len(f.sections) > 0:
		last := &f.sections[len(f.sections)-1]
		last.entries = append(last.entries, entry{number, name, value})
	case f.firstStray == 0:
		f.firstStray = number
	}
	return nil
}

// parseHeading is strict: the values under a heading that was passed over would go to the one above.
func parseHeading(line string) (h heading, err error) {
	if !utf8.ValidString(line) {
		return h, errEncoding
	}
	match := headingLine.FindStringSubmatch(line)
	if match == nil {
		return h, errHeading
	}
	text := strings.TrimSpace(match[1])
	labels := label.FindAllStringSubmatch(text, limits.ChildNesting+3)
	names := label.Split(text, len(labels)+1)
	switch {
	case strings.EqualFold(text, "Global"):
		return h, nil
	case text == "" || strings.Contains(strings.Join(names, ""), ":"):
		return h, errHeading
	case len(labels) == 0:
		dot := strings.LastIndex(text, ".")
		h.folder, h.session = text[:max(dot, 0)], text[dot+1:]
		if h.session == "" {
			return h, errHeading
		}
		return h, nil
	}
	h.folder = strings.TrimSpace(names[0])
	previous := ""
	for i, found := range labels {
		kind, name := strings.ToUpper(found[1]), strings.TrimSpace(names[i+1])
		inWorkflow := previous == "WF" || previous == "WT"
		switch {
		case name == "":
			return h, errHeading
		case kind == "SERVICE" && i == 0 && h.folder == "":
			h.service = name
		case kind == "ND" && previous == "SERVICE":
			h.node = name
		case kind == "WF" && i == 0:
			h.workflow = name
		case kind == "WT" && inWorkflow:
			h.worklets = append(h.worklets, name)
		case kind == "ST" && (inWorkflow || i == 0):
			h.session = name
		default:
			return h, errHeading
		}
		previous = kind
	}
	return h, nil
}

// narrowness is greater for a heading whose values win.
func (h heading) narrowness() int {
	const pastWorklets = limits.ChildNesting + 10
	switch {
	case h.session != "" && h.workflow != "":
		return pastWorklets + 2 + len(h.worklets) + strings.Count(h.session, ".")
	case h.session != "" && h.folder != "":
		return pastWorklets + 1
	case h.session != "":
		return pastWorklets
	case h.workflow != "":
		return 2 + len(h.worklets)
	case h.service != "":
		return 1
	}
	return 0
}

// key is the same for headings that mean the same.
func (h heading) key() string {
	return strings.Join(append([]string{strings.ToLower(h.service), h.node, h.folder, h.workflow, h.session}, h.worklets...), "\n")
}
