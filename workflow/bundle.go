package workflow

import (
	"fmt"
	"reflect"
	"time"

	"github.com/reprise/reprise/internal/lang/calendar"
	"github.com/reprise/reprise/internal/limits"
)

// A document is a workflow, a calendar, a pool or a folder.
type document interface {
	// subject names the document in a message, and tells it from all others.
	subject() string
	faults() []fault
}

var tooManyDocuments = fmt.Sprintf("there are more than %d documents; apply them in parts", limits.DocumentsPerApply)

func (w *Workflow) subject() string { return fmt.Sprintf("workflow %.260q", w.Path()) }
func (c *Calendar) subject() string { return fmt.Sprintf("calendar %.130q", c.Name) }
func (p *Pool) subject() string     { return fmt.Sprintf("pool %.130q", p.Name) }

// documents lists calendars, pools and folders before the workflows that use them.
func (b *Bundle) documents() []document {
	all := make([]document, 0, len(b.Calendars)+len(b.Pools)+len(b.Folders)+len(b.Workflows))
	for _, c := range b.Calendars {
		all = append(all, c)
	}
	for _, p := range b.Pools {
		all = append(all, p)
	}
	for _, f := range b.Folders {
		all = append(all, f)
	}
	for _, w := range b.Workflows {
		all = append(all, w)
	}
	return all
}

// Add moves the documents of others into b. If any would then be defined twice, it
// returns Problems and leaves b as it was. Each call goes through all of b, so many
// bundles are best added in one.
func (b *Bundle) Add(others ...*Bundle) error {
	merged := *b
	for _, other := range others {
		merged.Workflows = append(merged.Workflows, other.Workflows...)
		merged.Calendars = append(merged.Calendars, other.Calendars...)
		merged.Pools = append(merged.Pools, other.Pools...)
		merged.Folders = append(merged.Folders, other.Folders...)
	}
	if problems := checkDistinct(merged.documents()); len(problems) > 0 {
		return problems
	}
	*b = merged
	return nil
}

// Validate checks every document, and that none is defined twice. The error is of type Problems.
func (b *Bundle) Validate() error {
	documents := b.documents()
	problems := checkDistinct(documents)
	if len(problems) > 0 {
		return problems
	}
	expander := NewExpander(b.FindFolder(nil))
	for _, doc := range documents {
		if faults := faultsOf(doc, expander); len(faults) > 0 {
			problems = append(problems, problemsOf(doc.subject(), faults)...)
		}
		if problems.full() {
			return problems[:limits.ProblemsReported]
		}
	}
	return problems.orNil()
}

// faultsOf judges a workflow together with its folder.
func faultsOf(doc document, expander *Expander) []fault {
	if w, ok := doc.(*Workflow); ok {
		return expander.faults(w)
	}
	return doc.faults()
}

func checkDistinct(documents []document) Problems {
	if len(documents) > limits.DocumentsPerApply {
		return Problems{{Message: tooManyDocuments}}
	}
	var problems Problems
	seen := make(map[string]bool, len(documents))
	for _, doc := range documents {
		if reflect.ValueOf(doc).IsNil() {
			return Problems{{Message: "a document is null"}}
		}
		subject := doc.subject()
		if seen[subject] && !problems.full() {
			problems = append(problems, Problem{Path: "name", Message: subject + " is defined twice"})
		}
		seen[subject] = true
	}
	return problems
}

func (c *Calendar) faults() []fault {
	var r report
	if !r.checkValues(c) {
		return r.faults
	}
	if r.check(placeOf("name"), CheckName(c.Name)) && !calendar.IsCalendarName(c.Name) {
		r.failf(placeOf("name"), "%q would be read as a date in `except`", c.Name)
	}
	r.check(placeOf("weekend"), calendar.CheckWeekend(c.Weekend))
	if c.Through != "" {
		_, err := calendar.ParseEnd(string(c.Through), time.UTC)
		r.check(placeOf("through"), err)
	}
	r.checkDays(placeOf("dates"), c.Dates, false)
	return r.faults
}

func (p *Pool) faults() []fault {
	var r report
	r.checkValues(p)
	if folder := PoolFolder(p.Name); p.Name == FolderLimit(folder) {
		r.check(placeOf("name"), CheckName(folder))
	} else {
		r.check(placeOf("name"), checkPoolName(p.Name))
	}
	if p.Limit < 1 {
		r.failf(placeOf("limit"), "a pool needs a limit of at least 1")
	}
	return r.faults
}
