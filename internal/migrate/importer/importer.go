// Package importer holds what the importers share: their options, their result and its
// report, and the rules that turn foreign names into those of Reprise.
package importer

import (
	"fmt"
	"strings"
	"time"

	"github.com/reprise/reprise/workflow"
)

// Options are the choices that every importer takes.
type Options struct {
	// Zone is where the source's times are read. Its name goes into the schedules.
	Zone *time.Location
	// Folder, if set, receives every workflow.
	Folder string
	// Active leaves schedules running. Otherwise they are created paused.
	Active bool
}

// Result is the workflows of an import, and how they differ from their source.
type Result struct {
	Workflows []*workflow.Workflow
	Report    Report
}

// Effect says how a part of the source fared.
type Effect string

// The effects.
const (
	// Dropped is a part that was left out.
	Dropped Effect = "dropped"
	// Changed is a part that behaves differently, or has another name.
	Changed Effect = "changed"
	// ToDo is something that the user must supply or check before the first run.
	ToDo Effect = "to do"
)

// Note is one line of a report. It never quotes a command, which may hold a password.
type Note struct {
	Effect Effect `json:"effect"`
	// Where is a place in the source: "crontab:12", or "folder/workflow, task x".
	Where string `json:"where,omitempty"`
	Text  string `json:"text"`
}

func (n Note) String() string {
	if n.Where == "" {
		return fmt.Sprintf("%s: %s", n.Effect, n.Text)
	}
	return fmt.Sprintf("%s: %s: %s", n.Effect, n.Where, n.Text)
}

// Report lists notes in the order in which they were made. The zero value is empty.
type Report struct {
	Notes []Note
	seen  map[Note]bool
}

// Addf adds a note, unless the report has it already.
func (r *Report) Addf(effect Effect, where, format string, args ...any) {
	note := Note{effect, where, fmt.Sprintf(format, args...)}
	if r.seen[note] {
		return
	}
	if r.seen == nil {
		r.seen = map[Note]bool{}
	}
	r.seen[note] = true
	r.Notes = append(r.Notes, note)
}

func (r *Report) String() string {
	var text strings.Builder
	for _, note := range r.Notes {
		fmt.Fprintln(&text, note)
	}
	return text.String()
}
