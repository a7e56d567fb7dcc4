package model

import (
	"cmp"
	"math"
	"slices"

	"github.com/reprise/reprise/internal/lang/calendar"
	"github.com/reprise/reprise/internal/limits"
)

// Day places a run among its workflow's dates.
type Day struct {
	Date calendar.Date `cbor:"1,keyasint,omitempty"`
	// Previous is the occurrence before the run's that was not excluded.
	Previous Time `cbor:"2,keyasint,omitempty"`
	// Occurrence says that the run stands for one of its own schedule's times. Opens and
	// Closes say that this is the first, and the last, that is owed on the date.
	Occurrence bool `cbor:"3,keyasint,omitempty"`
	Opens      bool `cbor:"4,keyasint,omitempty"`
	Closes     bool `cbor:"5,keyasint,omitempty"`
}

// Shared returns the Day of a child of the run, or of a run that it triggers.
func (d Day) Shared() Day { return Day{Date: d.Date, Previous: d.Previous} }

// Date returns the day that the run is for. One from the first format has that of its scheduled time.
func (r *Run) Date() calendar.Date {
	if r.Day.Date != 0 {
		return r.Day.Date
	}
	days, err := r.Definition().Schedule.Days()
	if err != nil {
		days = calendar.UTCDays // only a host that lacks the zone of a cluster that stores none
	}
	return days.Of(r.ScheduledAt.Std())
}

// Stretch returns the part of its date that the run's success settles.
func (r *Run) Stretch() Stretch {
	part := Stretch{After: r.Day.Previous, Through: r.ScheduledAt}
	if r.Day.Opens {
		part.After = WholeDate.After
	}
	if r.Day.Closes {
		part.Through = WholeDate.Through
	}
	return part
}

// Stretch is the occurrences of one date that lie after one time and not after another.
type Stretch struct {
	After   Time `cbor:"1,keyasint,omitempty"`
	Through Time `cbor:"2,keyasint"`
}

// WholeDate reaches from before a date's first occurrence to beyond its last.
var WholeDate = Stretch{Through: math.MaxInt64}

// Dates is what a workflow remembers of its dates, whatever its history keeps. Nil remembers nothing.
type Dates struct {
	Done DateSet `cbor:"1,keyasint,omitzero"`
	// Open holds, in order, the dates that have had a run or a rerun and have not succeeded.
	Open []OpenDate `cbor:"2,keyasint,omitempty"`
	// Fired holds the dates for which the success of other workflows has started this one.
	Fired *DateSet `cbor:"3,keyasint,omitempty"`
}

// OpenDate is how far a date has come. Its slices are replaced, never changed.
type OpenDate struct {
	Date calendar.Date `cbor:"1,keyasint"`
	// Touched is the day of the last change.
	Touched calendar.Date `cbor:"2,keyasint"`
	// Run is the latest run for the earliest time, At, that is known to lack a success. Ended is its state once it has ended.
	Run   RunID    `cbor:"3,keyasint,omitempty"`
	At    Time     `cbor:"4,keyasint,omitempty"`
	Ended RunState `cbor:"5,keyasint,omitempty"`
	// Again says that a rerun has reached the date.
	Again bool `cbor:"6,keyasint,omitempty"`
	// Met holds what has succeeded, in order and with gaps between.
	Met []Stretch `cbor:"7,keyasint,omitempty"`
	// Releases holds the workflows whose reruns wait for this date.
	Releases []WorkflowID `cbor:"8,keyasint,omitempty"`
}

// Succeeded reports whether the workflow has succeeded for a date.
func (d *Dates) Succeeded(date calendar.Date) bool { return d != nil && d.Done.Has(date) }

// Triggered reports whether the success of other workflows has started a run for a date.
func (d *Dates) Triggered(date calendar.Date) bool {
	return d != nil && d.Fired != nil && d.Fired.Has(date)
}

// Position returns where a date is, or would be, in Open.
func (d *Dates) Position(date calendar.Date) (at int, found bool) {
	if d == nil {
		return 0, false
	}
	return slices.BinarySearchFunc(d.Open, date, func(o OpenDate, date calendar.Date) int { return cmp.Compare(o.Date, date) })
}

// Find returns the record of a date that has not succeeded, or nil.
func (d *Dates) Find(date calendar.Date) *OpenDate {
	if at, found := d.Position(date); found {
		return &d.Open[at]
	}
	return nil
}

// Knows reports whether a date has had a run or a rerun that counts for it.
func (d *Dates) Knows(date calendar.Date) bool { return d.Succeeded(date) || d.Find(date) != nil }

// BeginsAfter reports whether w has no times, and has had no run for a date or any before it.
// Its own wait for that date then has nothing to wait for, or no run of it could ever be the first.
func (w *Workflow) BeginsAfter(date calendar.Date) bool {
	if w.Rules().HasTimes() {
		return false
	}
	for known, _ := w.Dates.Bounds(date, date); known <= date; known++ {
		if w.Dates.Knows(known) {
			return false
		}
	}
	return true
}

// Bounds widens a range of dates to hold all that are known.
func (d *Dates) Bounds(first, last calendar.Date) (calendar.Date, calendar.Date) {
	if d == nil {
		return first, last
	}
	if n := len(d.Open); n > 0 {
		first, last = min(first, d.Open[0].Date), max(last, d.Open[n-1].Date)
	}
	if n := len(d.Done.Words); n > 0 {
		begins := calendar.Date(d.Done.First * datesPerWord)
		first, last = min(first, begins), max(last, begins+calendar.Date(n*datesPerWord))
	}
	return first, last
}

// Clone returns a copy that can be changed while a snapshot still reads d.
func (d *Dates) Clone() *Dates {
	if d == nil {
		return nil
	}
	return &Dates{Done: d.Done, Open: slices.Clone(d.Open), Fired: d.Fired}
}

// Meet adds a stretch to those that have succeeded.
func (o *OpenDate) Meet(part Stretch) {
	var before, after []Stretch
	for _, other := range o.Met {
		switch {
		case other.Through < part.After:
			before = append(before, other)
		case other.After > part.Through:
			after = append(after, other)
		default:
			part = Stretch{min(part.After, other.After), max(part.Through, other.Through)}
		}
	}
	o.Met = slices.Concat(before, []Stretch{part}, after)
}

// HasMet reports whether an occurrence of the date, which may be nil, has succeeded.
func (o *OpenDate) HasMet(at Time) bool {
	if o == nil {
		return false
	}
	i, _ := slices.BinarySearchFunc(o.Met, at, func(part Stretch, at Time) int { return cmp.Compare(part.Through, at) })
	return i < len(o.Met) && o.Met[i].After < at
}

// DateSet has a bit for each date, so that a year costs the same whichever days a schedule leaves out. It never changes.
type DateSet struct {
	// First is the number of the first word, each of which holds 64 dates.
	First int32 `cbor:"1,keyasint,omitempty"`
	// KeptFrom is the last day on which an old date was added. That date, too, is kept for the full time.
	KeptFrom calendar.Date `cbor:"2,keyasint,omitempty"`
	Words    []uint64      `cbor:"3,keyasint,omitempty"`
}

const datesPerWord = 64

// Has reports whether date is in the set.
func (s DateSet) Has(date calendar.Date) bool {
	i := int(date/datesPerWord) - int(s.First)
	return date > 0 && i >= 0 && i < len(s.Words) && s.Words[i]>>(date%datesPerWord)&1 == 1
}

// With returns the set with a date, and without what is too old today.
func (s DateSet) With(date, today calendar.Date) DateSet {
	if s.Has(date) || date <= 0 {
		return s
	}
	if date < today-datesPerWord/2 {
		s.KeptFrom = today
	}
	word := int32(date / datesPerWord)
	first, end := word, word+1
	if len(s.Words) > 0 {
		first, end = min(first, s.First), max(end, s.First+int32(len(s.Words)))
	}
	if oldest := today - limits.DateMemoryDays; s.KeptFrom < oldest {
		first = max(first, int32((oldest-datesPerWord/2)/datesPerWord))
	}
	words := make([]uint64, end-first)
	for i, bits := range s.Words {
		if at := s.First + int32(i) - first; at >= 0 {
			words[at] = bits
		}
	}
	words[word-first] |= 1 << (date % datesPerWord)
	return DateSet{First: first, KeptFrom: s.KeptFrom, Words: words}
}

// Without returns the set without a date.
func (s DateSet) Without(date calendar.Date) DateSet {
	if s.Has(date) {
		s.Words = slices.Clone(s.Words)
		s.Words[int32(date/datesPerWord)-s.First] &^= 1 << (date % datesPerWord)
	}
	return s
}

// WorkflowDate is one date of one workflow.
type WorkflowDate struct {
	Workflow WorkflowID    `cbor:"1,keyasint"`
	Date     calendar.Date `cbor:"2,keyasint"`
}

// Rerun marks a Span that does a date again. It never changes.
type Rerun struct {
	Date calendar.Date `cbor:"1,keyasint"`
	// After holds what has yet to succeed before the span goes on.
	After []WorkflowDate `cbor:"2,keyasint,omitempty"`
	// Single says that the span is one run, and no occurrence of a schedule.
	Single bool   `cbor:"3,keyasint,omitempty"`
	By     string `cbor:"4,keyasint,omitempty"`
	// Inputs is in the order of the scheduled times.
	Inputs []Input `cbor:"5,keyasint,omitempty"`
}

// Input is what a rerun takes from the runs that it repeats.
type Input struct {
	At        Time              `cbor:"1,keyasint"`
	Previous  Time              `cbor:"2,keyasint,omitempty"`
	Params    map[string]string `cbor:"3,keyasint,omitempty"`
	Variables map[string]string `cbor:"4,keyasint,omitempty"`
}

// InputFor returns the input for a scheduled time, or an empty one.
func (r *Rerun) InputFor(at Time) Input {
	if i, found := slices.BinarySearchFunc(r.Inputs, at, func(in Input, at Time) int { return cmp.Compare(in.At, at) }); found {
		return r.Inputs[i]
	}
	return Input{}
}

// Reruns reports whether the span does a date again.
func (s *Span) Reruns(date calendar.Date) bool { return s.Rerun != nil && s.Rerun.Date == date }

// RerunOf returns the first span that has yet to do a date again, or nil.
func (s *Schedule) RerunOf(date calendar.Date) *Span {
	for i := range s.Owed {
		if s.Owed[i].Reruns(date) {
			return &s.Owed[i]
		}
	}
	return nil
}

// Counts reports whether a run of w bears on whether w has succeeded for the run's date.
func (w *Workflow) Counts(r *Run) bool {
	if w.Rules().HasTimes() {
		return r.Day.Occurrence && !r.Overtaken
	}
	open := w.Dates.Find(r.Day.Date)
	return open != nil && open.Run == r.ID
}

// Gathering is a date for which a workflow's trigger all may have come true, until the leader has looked.
type Gathering struct {
	WorkflowDate `cbor:"1,keyasint"`
	// Source is the run that succeeded last, and the others are taken from it.
	Source      RunID  `cbor:"2,keyasint,omitempty"`
	ScheduledAt Time   `cbor:"3,keyasint"`
	Previous    Time   `cbor:"4,keyasint,omitempty"`
	Chain       uint64 `cbor:"5,keyasint,omitempty"`
}
