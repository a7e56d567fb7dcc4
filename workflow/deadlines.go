package workflow

import (
	"reflect"
	"slices"

	"go.yaml.in/yaml/v4"

	"github.com/reprise/reprise/internal/lang/calendar"
)

// Deadlines are promises that hold whether or not a run exists. A file gives them under the key
// deadline. In JSON they have a key of their own, as programs read deadline as a duration.
type Deadlines struct {
	// StartBy and FinishBy are times of day in the schedule's zone: the first at or after each
	// scheduled time or, for a workflow with no times, the start of each working date.
	StartBy  string `json:"start_by,omitempty" format:"2"`
	FinishBy string `json:"finish_by,omitempty" format:"2"`
	// SuccessWithin is the longest time for which no run may succeed.
	SuccessWithin Duration `json:"success_within,omitempty" format:"2"`
}

// HasTimeOfDay reports whether d, which may be nil, has a StartBy or a FinishBy.
func (d *Deadlines) HasTimeOfDay() bool { return d != nil && (d.StartBy != "" || d.FinishBy != "") }

// Notifies reports whether any notification of w is for an occasion.
func (w *Workflow) Notifies(occasion Occasion) bool {
	return slices.ContainsFunc(w.Notifications, func(n Notification) bool { return slices.Contains(n.On, occasion) })
}

// deadlines reads a mapping under a workflow's key deadline, and reports whether there was one.
func (d *decoder) deadlines(node *yaml.Node, parent reflect.Value, f field) bool {
	if parent.Type() != reflect.TypeFor[Workflow]() || f.key != "deadlines" && (f.key != "deadline" || node.Kind != yaml.MappingNode) {
		return false
	}
	out := parent.FieldByName("Deadlines")
	if !out.IsNil() {
		d.failf(node, "give these keys once, under deadline")
	} else if node.Tag != tagNull {
		d.fill(node, out)
	}
	return true
}

// spellDeadlines gives the Deadlines in a workflow's node the key that a file has for them, if that is free.
func spellDeadlines(w *Workflow, node *yaml.Node) *yaml.Node {
	for i := 0; i < len(node.Content) && w.Deadline == 0; i += 2 {
		if node.Content[i].Value == "deadlines" {
			node.Content[i] = textNode("deadline")
		}
	}
	return node
}

func (v *validator) checkDeadlines() {
	d, at := v.w.Deadlines, placeOf("deadline")
	if d == nil {
		return
	}
	if *d == (Deadlines{}) {
		v.failf(at, "give a duration, or any of start_by, finish_by and success_within")
	}
	for _, time := range [][2]string{{"start_by", d.StartBy}, {"finish_by", d.FinishBy}} {
		if time[1] != "" {
			_, err := calendar.UTCDays.DailyAt(time[1])
			v.check(at.key(time[0]), err)
		}
	}
}

func (w *Workflow) canHave(occasion Occasion) bool {
	if occasion == OccasionAtRisk {
		return w.Deadlines != nil && w.Deadlines.FinishBy != ""
	}
	return occasion != OccasionDeadline || w.Deadline != 0 || w.Deadlines != nil
}

func (v *validator) checkDeadlineOccasions(at place, occasions []Occasion) {
	if slices.Contains(occasions, OccasionDeadline) && !v.w.canHave(OccasionDeadline) {
		v.failf(at, "the workflow has no `deadline` to overrun")
	}
	if slices.Contains(occasions, OccasionAtRisk) && !v.w.canHave(OccasionAtRisk) {
		v.failf(at, "at_risk needs a time to miss, as in `deadline: {finish_by: \"06:00\"}`")
	}
}
