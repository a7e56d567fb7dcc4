package workflow

// Schedule says when a workflow runs by itself. At most one of At, Every, Cron,
// Repeat and Continuous is set; with none the workflow runs on demand.
type Schedule struct {
	At         Moment   `json:"at,omitempty"`
	Every      Duration `json:"every,omitempty"`
	Cron       string   `json:"cron,omitempty"`
	Repeat     *Repeat  `json:"repeat,omitempty"`
	Continuous bool     `json:"continuous,omitempty"`

	// Timezone is an IANA name. The default is UTC.
	Timezone string `json:"timezone,omitempty"`
	// DayStarts is the time of day at which a date begins; earlier times belong to the day before. The default is midnight.
	DayStarts string `json:"day_starts,omitempty" format:"2"`
	// Times ends the schedule after that many scheduled runs. Zero is no limit.
	Times int    `json:"times,omitempty"`
	Start Moment `json:"start,omitempty"`
	// End is inclusive; a bare date includes that whole day.
	End Moment `json:"end,omitempty"`
	// Jitter delays each occurrence by a hashed amount up to this.
	Jitter Duration `json:"jitter,omitempty"`
	// Except holds days, ranges ("from..to") and names of calendars.
	Except []string `json:"except,omitempty"`
	// Workdays names the calendar whose weekend and dates are days off.
	Workdays string `json:"workdays,omitempty" format:"2"`
	Shift    Shift  `json:"shift,omitempty" format:"2"`

	Missed Missed `json:"missed,omitempty"`
	// MissedWindow bounds how far back MissedLatest and MissedAll look. The default
	// is 24h, and unbounded for At.
	MissedWindow Duration `json:"missed_window,omitempty"`
	// Grace is how late an occurrence may be and still simply run. The default is a
	// tenth of the gap to the following one, kept between 2s and 5m.
	Grace   *Duration `json:"grace,omitempty"`
	Overlap Overlap   `json:"overlap,omitempty"`
	// OverlapKey has Overlap compare only the runs that agree in a parameter, as in
	// "params.customer", or in several that are joined by "+".
	OverlapKey string `json:"overlap_key,omitempty" format:"2"`
	// OnStart adds one run when the cluster comes up after all its nodes were down.
	OnStart   bool      `json:"on_start,omitempty"`
	OnFailure OnFailure `json:"on_failure,omitempty"`
	// Paused creates the schedule paused. It is read only when the workflow is first
	// applied; after that, pause and resume decide.
	Paused bool `json:"paused,omitempty"`
}

// Moment is a date or a time as it was written. One with no offset is read in the
// schedule's zone.
type Moment string

// ScheduleKind names the key that gives a schedule its times.
type ScheduleKind string

// The kinds of schedule.
const (
	OnDemand           ScheduleKind = "on_demand"
	ScheduleAt         ScheduleKind = "at"
	ScheduleEvery      ScheduleKind = "every"
	ScheduleCron       ScheduleKind = "cron"
	ScheduleRepeat     ScheduleKind = "repeat"
	ScheduleContinuous ScheduleKind = "continuous"
)

// Kind returns the kind of s, which may be nil.
func (s *Schedule) Kind() ScheduleKind {
	switch {
	case s == nil:
		return OnDemand
	case s.At != "":
		return ScheduleAt
	case s.Every != 0:
		return ScheduleEvery
	case s.Cron != "":
		return ScheduleCron
	case s.Repeat != nil:
		return ScheduleRepeat
	case s.Continuous:
		return ScheduleContinuous
	}
	return OnDemand
}

// Repeat is a calendar that cron cannot express. Exactly one of Days, Weeks and
// Months is set; periods count from the schedule's start, or else from the apply.
type Repeat struct {
	Days   int `json:"days,omitempty"`
	Weeks  int `json:"weeks,omitempty"`
	Months int `json:"months,omitempty"`
	// On picks days within a week ("monday") or a month ("15", "last", "last friday",
	// "second tuesday"), or working days of either ("4th workday", "2nd last workday").
	// A date that a month lacks moves to its last day. The default is the weekday or
	// date of the start.
	On []string `json:"on,omitempty"`
	// At is the time of day, "HH:MM" or "HH:MM:SS". The default is the time of the
	// schedule's start, or else midnight.
	At string `json:"at,omitempty"`
	// Every repeats within the day, from At up to and including Until.
	Every Duration `json:"every,omitempty"`
	Until string   `json:"until,omitempty"`
}

// Shift says what becomes of an occurrence on a day off.
type Shift string

// The shifts. The default is ShiftSkip.
const (
	ShiftSkip     Shift = "skip"
	ShiftNext     Shift = "next"
	ShiftPrevious Shift = "previous"
)

// Missed says which missed occurrences are run.
type Missed string

// The policies. The default is MissedLatest for At and MissedSkip for the rest.
const (
	MissedSkip   Missed = "skip"
	MissedLatest Missed = "latest"
	MissedAll    Missed = "all"
)

// Overlap says what happens when a run is due while another is alive.
type Overlap string

// The overlap rules. The default is OverlapSkip.
const (
	OverlapSkip    Overlap = "skip"
	OverlapQueue   Overlap = "queue"
	OverlapAllow   Overlap = "allow"
	OverlapReplace Overlap = "replace"
)

// OnFailure says what a failed run does to its schedule.
type OnFailure string

// The choices. The default is OnFailureContinue.
const (
	OnFailureContinue OnFailure = "continue"
	OnFailureHold     OnFailure = "hold"
)
