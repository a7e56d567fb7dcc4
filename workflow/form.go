package workflow

import (
	"reflect"
	"slices"
	"strings"
	"sync"

	"go.yaml.in/yaml/v4"
)

// The tables in this file describe the file form, for reading, writing and checking.

const (
	tagNull   = "!!null"
	tagString = "!!str"
	tagBool   = "!!bool"
	tagInt    = "!!int"
	tagFloat  = "!!float"
	tagTime   = "!!timestamp"
	tagMerge  = "!!merge"
)

// A field is a key of a struct, under its JSON name.
type field struct {
	key      string
	index    []int
	optional bool
}

var fieldsByType sync.Map

// fieldsOf lists the keys of a struct in order, with those of embedded structs.
func fieldsOf(t reflect.Type) []field {
	if known, ok := fieldsByType.Load(t); ok {
		return known.([]field)
	}
	var fields []field
	for _, f := range reflect.VisibleFields(t) {
		if key, _, optional := strings.Cut(f.Tag.Get("json"), ","); key != "" && key != "-" {
			fields = append(fields, field{key, f.Index, optional})
		}
	}
	fieldsByType.Store(t, fields)
	return fields
}

// words lists the values of each enumeration.
var words = map[reflect.Type][]string{
	reflect.TypeFor[Recovery]():     texts(RecoveryOff, RecoveryManual, RecoveryAuto),
	reflect.TypeFor[Ending]():       texts(EndingSuccess, EndingFailure, EndingAny),
	reflect.TypeFor[ValueType]():    texts(TypeString, TypeInt, TypeFloat, TypeBool, TypeTime),
	reflect.TypeFor[Occasion]():     texts(OccasionFailure, OccasionSuspension, OccasionSuccess, OccasionMissed, OccasionDeadline, OccasionAtRisk),
	reflect.TypeFor[Missed]():       texts(MissedSkip, MissedLatest, MissedAll),
	reflect.TypeFor[Shift]():        texts(ShiftSkip, ShiftNext, ShiftPrevious),
	reflect.TypeFor[Overlap]():      texts(OverlapSkip, OverlapQueue, OverlapAllow, OverlapReplace),
	reflect.TypeFor[OnFailure]():    texts(OnFailureContinue, OnFailureHold),
	reflect.TypeFor[Join]():         texts(JoinAll, JoinAny),
	reflect.TypeFor[Strategy]():     texts(StrategyRestart, StrategySkip),
	reflect.TypeFor[Isolation]():    texts(IsolationKill, IsolationContinue),
	reflect.TypeFor[DecisionMode](): texts(DecisionExclusive, DecisionInclusive),
}

func texts[T ~string](values ...T) []string {
	list := make([]string, len(values))
	for i, value := range values {
		list[i] = string(value)
	}
	return list
}

// bareKeys names the key that a bare value stands for.
var bareKeys = map[reflect.Type]string{
	reflect.TypeFor[HTTP]():      "url",
	reflect.TypeFor[Wait]():      "duration",
	reflect.TypeFor[Raise]():     "event",
	reflect.TypeFor[Human]():     "prompt",
	reflect.TypeFor[Child]():     "name",
	reflect.TypeFor[Terminate](): "message",
	reflect.TypeFor[Trigger]():   "workflow",
	reflect.TypeFor[Container](): "image",
}

// neverZero lists the keys whose zero is stored as "not given", so that writing it
// would quietly mean something else: times: 0 would run for ever.
var neverZero = map[reflect.Type][]string{
	reflect.TypeFor[Workflow]():  {"recovery_delay", "deadline"},
	reflect.TypeFor[Schedule]():  {"at", "every", "cron", "times", "start", "end", "workdays", "missed_window"},
	reflect.TypeFor[Repeat]():    {"days", "weeks", "months", "every"},
	reflect.TypeFor[Calendar]():  {"through"},
	reflect.TypeFor[Deadlines](): {"start_by", "finish_by", "success_within"},
	reflect.TypeFor[History]():   {"runs", "age"},
	reflect.TypeFor[Task]():      {"when", "timeout"},
	reflect.TypeFor[Defaults]():  {"timeout"},
	reflect.TypeFor[Wait]():      {"duration"},
	reflect.TypeFor[Trigger]():   {"stable"},
	reflect.TypeFor[ForEach]():   {"as", "limit"},
	reflect.TypeFor[Poll]():      {"until"},
	reflect.TypeFor[Container](): {"cpus"},
}

func fieldIndex(fields []field, key string) int {
	return slices.IndexFunc(fields, func(f field) bool { return f.key == key })
}

// impliedType returns the type of a bare default. A value that its apparent type
// would spell differently, such as 007 or 1.10, is text.
func impliedType(node *yaml.Node) ValueType {
	var implied ValueType
	switch node.Tag {
	case tagBool:
		return TypeBool
	case tagInt:
		implied = TypeInt
	case tagFloat:
		if node.Value == "0.0" {
			return TypeFloat
		}
		implied = TypeFloat
	case tagTime:
		implied = TypeTime
	}
	if canonical, err := implied.Normalize(node.Value); err != nil || canonical != node.Value {
		return ""
	}
	return implied
}
