package powercenter

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

// The types in this file are the parts of an export that describe workflows.

type export struct {
	Folders []*folder `xml:"REPOSITORY>FOLDER"`
}

type folder struct {
	Name string `xml:"NAME,attr"`
	definitions
	Mappings  []*definition `xml:"MAPPING"`
	Configs   []*definition `xml:"CONFIG"`
	Workflows []*definition `xml:"WORKFLOW"`
}

// definitions are what a folder, a workflow or a worklet offers to instances.
type definitions struct {
	Schedulers []*definition `xml:"SCHEDULER"`
	Tasks      []*definition `xml:"TASK"`
	Sessions   []*definition `xml:"SESSION"`
	Worklets   []*definition `xml:"WORKLET"`
}

// A definition is any named object. Each kind of object fills its own fields.
type definition struct {
	Name        string     `xml:"NAME,attr"`
	Description string     `xml:"DESCRIPTION,attr"`
	Enabled     flag       `xml:"ISENABLED,attr"`
	Valid       flag       `xml:"ISVALID,attr"`
	Attributes  attributes `xml:"ATTRIBUTE"`

	// A task.
	Type  string     `xml:"TYPE,attr"`
	Pairs valuePairs `xml:"VALUEPAIR"`
	Timer *timer     `xml:"TIMER"`

	// A session or a mapping.
	Mapping    string           `xml:"MAPPINGNAME,attr"`
	Components []component      `xml:"SESSIONCOMPONENT"`
	Config     *configReference `xml:"CONFIGREFERENCE"`
	Parameters []named          `xml:"MAPPINGVARIABLE"`

	// A workflow or a worklet.
	definitions
	Instances       []*instance `xml:"TASKINSTANCE"`
	Links           []link      `xml:"WORKFLOWLINK"`
	Variables       []variable  `xml:"WORKFLOWVARIABLE"`
	RunInstances    []struct{}  `xml:"CONWFRUNINFO"`
	Extensions      []named     `xml:"METADATAEXTENSION"`
	Suspend         flag        `xml:"SUSPEND_ON_ERROR,attr"`
	SuspensionEmail string      `xml:"SUSPENSION_EMAIL,attr"`
	Scheduler       string      `xml:"SCHEDULERNAME,attr"`
	Server          string      `xml:"SERVERNAME,attr"`
	Service         flag        `xml:"ISSERVICE,attr"`

	// A scheduler.
	Schedule *scheduleInfo `xml:"SCHEDULEINFO"`
}

type named struct {
	Name string `xml:"NAME,attr"`
}

type instance struct {
	Name        string           `xml:"NAME,attr"`
	Description string           `xml:"DESCRIPTION,attr"`
	Task        string           `xml:"TASKNAME,attr"`
	Type        string           `xml:"TASKTYPE,attr"`
	Reusable    flag             `xml:"REUSABLE,attr"`
	Enabled     flag             `xml:"ISENABLED,attr"`
	JoinAll     flag             `xml:"TREAT_INPUTLINK_AS_AND,attr"`
	FailsParent flag             `xml:"FAIL_PARENT_IF_INSTANCE_FAILS,attr"`
	MustRun     flag             `xml:"FAIL_PARENT_IF_INSTANCE_DID_NOT_RUN,attr"`
	Server      string           `xml:"SERVER_OVERRIDE,attr"`
	Attributes  attributes       `xml:"ATTRIBUTE"`
	Pairs       valuePairs       `xml:"VALUEPAIR"`
	Components  []component      `xml:"SESSIONCOMPONENT"`
	Config      *configReference `xml:"CONFIGREFERENCE"`
	Parameters  []named          `xml:"MAPPINGVARIABLE"`
}

type link struct {
	From      string `xml:"FROMTASK,attr"`
	To        string `xml:"TOTASK,attr"`
	Condition string `xml:"CONDITION,attr"`
}

type variable struct {
	Name        string `xml:"NAME,attr"`
	Description string `xml:"DESCRIPTION,attr"`
	Type        string `xml:"DATATYPE,attr"`
	Default     string `xml:"DEFAULTVALUE,attr"`
	Null        flag   `xml:"ISNULL,attr"`
	Persistent  flag   `xml:"ISPERSISTENT,attr"`
}

type component struct {
	Type       string      `xml:"TYPE,attr"`
	Refers     string      `xml:"REFOBJECTNAME,attr"`
	Task       *definition `xml:"TASK"`
	Pairs      valuePairs  `xml:"VALUEPAIR"`
	Attributes attributes  `xml:"ATTRIBUTE"`
}

type configReference struct {
	Refers     string     `xml:"REFOBJECTNAME,attr"`
	Attributes attributes `xml:"ATTRIBUTE"`
}

type timer struct {
	Type   string    `xml:"TIMERTYPE,attr"`
	Start  startTime `xml:"STARTOPTIONS"`
	Offset interval  `xml:"RECURRING"`
}

type scheduleInfo struct {
	Type    string    `xml:"SCHEDULETYPE,attr"`
	Start   startTime `xml:"STARTOPTIONS"`
	Options struct {
		Type      string   `xml:"SCHEDULETYPE,attr"`
		Recurring interval `xml:"RECURRING"`
		Daily     interval `xml:"CUSTOM>DAILYFREQUENCY"`
		Repeat    repeat   `xml:"CUSTOM>REPEAT"`
	} `xml:"SCHEDULEOPTIONS"`
	End struct {
		Type  string `xml:"ENDTYPE,attr"`
		On    string `xml:"ENDON,attr"`
		After string `xml:"ENDAFTER,attr"`
	} `xml:"ENDOPTIONS"`
}

type startTime struct {
	Date string `xml:"STARTDATE,attr"`
	Time string `xml:"STARTTIME,attr"`
}

type interval struct {
	Days    string `xml:"DAYS,attr"`
	Hours   string `xml:"HOURS,attr"`
	Minutes string `xml:"MINUTES,attr"`
	Once    flag   `xml:"RUNONCE,attr"`
}

type repeat struct {
	Type     string `xml:"TYPE,attr"`
	Interval string `xml:"INTERVAL,attr"`
	Filters  []struct {
		Date       string `xml:"DAYOFMONTH,attr"`
		Day        string `xml:"DAY,attr"`
		Occurrence string `xml:"OCCURRENCE,attr"`
	} `xml:"FILTER"`
}

// A flag is YES, NO or absent.
type flag string

func (f flag) yes() bool { return fold(string(f)) == "yes" }
func (f flag) no() bool  { return fold(string(f)) == "no" }

// fold returns the form in which names and keywords are compared.
func fold(text string) string { return strings.ToLower(strings.TrimSpace(text)) }

type valuePair struct {
	Name    string `xml:"NAME,attr"`
	Value   string `xml:"VALUE,attr"`
	Order   string `xml:"EXECORDER,attr"`
	Reverse flag   `xml:"REVERSEASSIGNMENT,attr"`
}

type valuePairs []valuePair

// ordered returns the pairs that have a value, in their order of execution.
func (pairs valuePairs) ordered() valuePairs {
	kept := slices.DeleteFunc(slices.Clone(pairs), func(p valuePair) bool { return strings.TrimSpace(p.Value) == "" })
	order := func(p valuePair) int {
		n, _ := strconv.Atoi(strings.TrimSpace(p.Order)) // pairs without one keep their places
		return n
	}
	slices.SortStableFunc(kept, func(a, b valuePair) int { return cmp.Compare(order(a), order(b)) })
	return kept
}

type attributes []struct {
	Name  string `xml:"NAME,attr"`
	Value string `xml:"VALUE,attr"`
}

// get returns the last value, so that an override can be appended.
func (all attributes) get(name attribute) string {
	for _, a := range slices.Backward(all) {
		if fold(a.Name) == string(name) {
			return a.Value
		}
	}
	return ""
}

func (all attributes) yes(name attribute) bool { return flag(all.get(name)).yes() }

// An attribute is the folded name of a setting.
type attribute string

// keptAttributes holds every attribute that is declared below. The reader skips the rest.
var keptAttributes = map[attribute]bool{}

func keep(name attribute) attribute {
	keptAttributes[name] = true
	return name
}

var (
	attrHARecovery     = keep("enable ha recovery")
	attrAutoRecovery   = keep("automatically recover terminated tasks")
	attrMaxRecoveries  = keep("maximum automatic recovery attempts")
	attrParameterFile  = keep("parameter filename")
	attrUniqueRuns     = keep("allow concurrent run with unique run instance name")
	attrSameRuns       = keep("allow concurrent run with same run instance name")
	attrMaxRuns        = keep("maximum number of concurrent runs")
	attrServiceLevel   = keep("service level name")
	attrStrategy       = keep("recovery strategy")
	attrStrictCommands = keep("fail task if any command fails")
	attrPreError       = keep("on pre-session command task error")
	attrDecision       = keep("decision name")
	attrControl        = keep("control option")
	attrTimerVariable  = keep("variable")
	attrUserEvent      = keep("user defined event")
	attrEvent          = keep("event name")
	attrPastEvents     = keep("enable past events")
	attrFile           = keep("filewatch name")
	attrDeleteFile     = keep("delete filewatch file")
	attrRecipients     = keep("email user name")
	attrSubject        = keep("email subject")
	attrText           = keep("email text")
)
