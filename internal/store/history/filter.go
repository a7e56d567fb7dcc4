package history

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"slices"
	"time"

	"github.com/reprise/reprise/internal/lang/calendar"
	"github.com/reprise/reprise/internal/state/model"
	"github.com/reprise/reprise/workflow"
)

// Filter picks runs. A field that is left empty picks all.
type Filter struct {
	Workflow model.WorkflowID `cbor:"1,keyasint,omitempty"`
	// A run has one of the States, Folders and Triggers, and all of the Tags and Params.
	States   []model.RunState  `cbor:"2,keyasint,omitempty"`
	Folders  []string          `cbor:"3,keyasint,omitempty"`
	Triggers []model.Trigger   `cbor:"4,keyasint,omitempty"`
	Tags     []string          `cbor:"5,keyasint,omitempty"`
	Params   map[string]string `cbor:"6,keyasint,omitempty"`
	Date     string            `cbor:"7,keyasint,omitempty"`
	// Since and Until bound when the run was made, and are both included.
	Since model.Time `cbor:"8,keyasint,omitempty"`
	Until model.Time `cbor:"9,keyasint,omitempty"`
	// NotRestarted leaves out the runs that another has taken the place of.
	NotRestarted bool `cbor:"10,keyasint,omitempty"`
}

// SetTimes reads the texts that are not empty. A bound is a time, in the zone of now unless it has an offset, or a duration before now.
func (f *Filter) SetTimes(since, until, date string, now time.Time) (err error) {
	if f.Since, err = parseBound(since, now, calendar.ParseMoment); err != nil {
		return fmt.Errorf("since: %w", err)
	}
	if f.Until, err = parseBound(until, now, calendar.ParseEnd); err != nil {
		return fmt.Errorf("until: %w", err)
	}
	if f.Until != 0 && f.Until < f.Since {
		return fmt.Errorf("until (%s) is before since (%s)", f.Until, f.Since)
	}
	if date == "" {
		return nil
	}
	first, err := calendar.ParseMoment(date, time.UTC)
	if err != nil {
		return fmt.Errorf("date: %w", err)
	}
	if last, _ := calendar.ParseEnd(date, time.UTC); last.Equal(first) {
		return fmt.Errorf("date: %.80q has a time of day; give a day alone, as in 2027-03-01, or use since and until", date)
	}
	f.Date = first.Format(time.DateOnly)
	return nil
}

func parseBound(text string, now time.Time, parse func(string, *time.Location) (time.Time, error)) (model.Time, error) {
	if text == "" {
		return 0, nil
	}
	var ago workflow.Duration
	if ago.UnmarshalText([]byte(text)) == nil {
		return model.TimeOf(now.Add(-time.Duration(ago))), nil
	}
	at, err := parse(text, now.Location())
	if err != nil {
		return 0, fmt.Errorf("%w; a duration such as 2h or 7d may be given too", err)
	}
	return max(model.TimeOf(at), 1), nil
}

// Matches judges a run that is in memory.
func (f *Filter) Matches(r *model.Run) bool {
	folder, _ := workflow.SplitPath(r.Path)
	for name, value := range f.Params {
		if _, declared := r.Definition().Params[name]; !declared || r.Param(name) != value {
			return false
		}
	}
	return (f.Workflow == 0 || f.Workflow == r.Workflow) &&
		allows(f.States, r.State) && allows(f.Folders, folder) && allows(f.Triggers, r.Trigger) &&
		!slices.ContainsFunc(f.Tags, func(tag string) bool { return !slices.Contains(r.Definition().Tags, tag) }) &&
		f.passes(r.CreatedAt, r.RestartedAs != 0) && (f.Date == "" || f.Date == r.Date().String())
}

func allows[T comparable](choices []T, value T) bool {
	return len(choices) == 0 || slices.Contains(choices, value)
}

// passes judges what has no term.
func (f *Filter) passes(createdAt model.Time, restarted bool) bool {
	return createdAt >= f.Since && (f.Until == 0 || createdAt <= f.Until) && (!f.NotRestarted || !restarted)
}

// term is something by which a run is found, hashed so that the index's keys are short and of one length.
type term uint64

// The kinds of term. They are part of the stored format.
const (
	byWorkflow = 'w'
	byState    = 's'
	byFolder   = 'f'
	byTrigger  = 'g'
	byTag      = 't'
	byParam    = 'p'
	byDate     = 'd'
	// byChild is a term of the runs that name a child whose task did not succeed.
	byChild = 'c'
	// byBlob is a term of the restarts that have a kept file.
	byBlob = 'b'
)

func termOf[T any](kind byte, value T) term {
	sum := sha256.Sum256(fmt.Append([]byte{kind}, value))
	return term(binary.BigEndian.Uint64(sum[:]))
}

func termsOf[T any](kind byte, values []T) (terms []term) {
	for _, value := range values {
		terms = append(terms, termOf(kind, value))
	}
	return terms
}

func storedTerms(r *model.Run) []term {
	folder, _ := workflow.SplitPath(r.Path)
	terms := append(termsOf(byTag, r.Definition().Tags),
		termOf(byWorkflow, r.Workflow), termOf(byState, r.State),
		termOf(byFolder, folder), termOf(byTrigger, r.Trigger), termOf(byDate, r.Date().String()))
	for name := range r.Definition().Params {
		terms = append(terms, termOf(byParam, name+"="+r.Param(name)))
	}
	for i := range r.Tasks {
		if t := &r.Tasks[i]; t.Child != 0 && t.State != model.TaskSucceeded {
			terms = append(terms, termOf(byChild, t.Child))
		}
	}
	for _, file := range r.Files {
		if i, found := r.Find(file.Task); found && r.Tasks[i].KeptFrom != 0 {
			terms = append(terms, termOf(byBlob, file.Blob))
		}
	}
	slices.Sort(terms)
	return slices.Compact(terms)
}

// choices returns lists of terms. A run that matches has a term of each list.
func (f *Filter) choices() [][]term {
	lists := [][]term{termsOf(byState, f.States), termsOf(byFolder, f.Folders), termsOf(byTrigger, f.Triggers)}
	if f.Workflow != 0 {
		lists = append(lists, []term{termOf(byWorkflow, f.Workflow)})
	}
	if f.Date != "" {
		lists = append(lists, []term{termOf(byDate, f.Date)})
	}
	for _, tag := range f.Tags {
		lists = append(lists, []term{termOf(byTag, tag)})
	}
	for name, value := range f.Params {
		lists = append(lists, []term{termOf(byParam, name+"="+value)})
	}
	return slices.DeleteFunc(lists, func(list []term) bool { return len(list) == 0 })
}
