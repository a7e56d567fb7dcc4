package workflow

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/reprise/reprise/internal/limits"
)

// Problem is one fault in a definition.
type Problem struct {
	File string `json:"file,omitempty"`
	// Line and Column count from 1. They are zero if the definition came from no file.
	Line   int `json:"line,omitempty"`
	Column int `json:"column,omitempty"`
	// Path is the key at fault within its document, as in "tasks[2].needs[0]".
	Path    string `json:"path,omitempty"`
	Message string `json:"message"`
}

// String returns "file:line:column: message", less the parts that are not known.
func (p Problem) String() string {
	where := p.File
	if p.Line > 0 {
		where = strings.TrimPrefix(fmt.Sprintf("%s:%d:%d", p.File, p.Line, p.Column), ":")
	}
	if where == "" {
		return p.Message
	}
	return where + ": " + p.Message
}

// Problems is the error that parsing and validation return. It lists at most 50 faults.
type Problems []Problem

// Error returns one line for each problem.
func (p Problems) Error() string {
	lines := make([]string, len(p), len(p)+1)
	for i, problem := range p {
		lines[i] = problem.String()
	}
	if p.full() {
		lines = append(lines, "too many problems; there may be more")
	}
	return strings.Join(lines, "\n")
}

func (p Problems) full() bool { return len(p) >= limits.ProblemsReported }

func (p Problems) orNil() error {
	if len(p) == 0 {
		return nil
	}
	return p
}

// A place is a path from the top of a document.
type place []step

// A step is a key or, if that is empty, a position in a list.
type step struct {
	key   string
	index int
}

func placeOf(keys ...string) place {
	at := make(place, len(keys))
	for i, key := range keys {
		at[i].key = key
	}
	return at
}

func (p place) key(key string) place { return append(slices.Clip(p), step{key: key}) }
func (p place) item(index int) place { return append(slices.Clip(p), step{index: index}) }

func (p place) String() string {
	var text strings.Builder
	for _, step := range p {
		switch {
		case step.key == "":
			fmt.Fprintf(&text, "[%d]", step.index)
		case CheckName(step.key) != nil:
			text.WriteString("[" + strconv.Quote(fmt.Sprintf("%.40s", step.key)) + "]")
		default:
			text.WriteString("." + step.key)
		}
	}
	return strings.TrimPrefix(text.String(), ".")
}

// A fault is a Problem that has yet to be found in a file.
type fault struct {
	at      place
	message string
}

// A report collects the faults of one document.
type report struct {
	faults []fault
	// tasks lets a message name its task rather than number it.
	tasks []Task
}

func (r *report) full() bool { return len(r.faults) >= limits.ProblemsReported }

func (r *report) failf(at place, format string, args ...any) {
	if r.full() {
		return
	}
	message, rest := fmt.Sprintf(format, args...), at
	inTask := len(at) >= 2 && at[0].key == "tasks" && CheckName(r.tasks[at[1].index].Name) == nil
	if inTask {
		rest = at[2:]
	}
	if len(rest) > 0 {
		message = rest.String() + ": " + message
	}
	if inTask {
		message = fmt.Sprintf("task %q: %s", r.tasks[at[1].index].Name, message)
	}
	r.faults = append(r.faults, fault{slices.Clone(at), message})
}

// check records err, if any, and reports whether there was none.
func (r *report) check(at place, err error) bool {
	if err != nil {
		r.failf(at, "%v", err)
	}
	return err == nil
}

func (r *report) between(at place, value, least, most int) {
	if value < least || value > most {
		r.failf(at, "%d is not between %d and %d", value, least, most)
	}
}

// atMost reports whether a count is within its limit.
func (r *report) atMost(at place, count, limit int, things string) bool {
	if count > limit {
		r.failf(at, "there are %d %s; the limit is %d", count, things, limit)
	}
	return count <= limit
}

// problemsOf turns the faults of a document into problems that name it.
func problemsOf(subject string, faults []fault) Problems {
	var problems Problems
	for _, f := range faults {
		problems = append(problems, Problem{Path: f.at.String(), Message: subject + ": " + f.message})
	}
	return problems
}
