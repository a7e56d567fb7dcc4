package model

import (
	"iter"
	"strconv"
	"strings"
)

// An item of a for_each task is a Task of its own. The items follow the definition's tasks
// in Run.Tasks, those of one task together and in order.

// Item is what makes a Task an item. It never changes.
type Item struct {
	// Of is the position of the for_each task, and Number counts its items from 0.
	Of     int    `cbor:"1,keyasint,omitempty"`
	Number int    `cbor:"2,keyasint,omitempty"`
	Value  string `cbor:"3,keyasint,omitempty"`
}

// Fan is where the items of a for_each task are, once its list is committed.
type Fan struct {
	First int `cbor:"1,keyasint"`
	Count int `cbor:"2,keyasint,omitempty"`

	// Open counts the items that have begun and not ended, and Busy those of them that will move on without an operator.
	Open, Busy int `cbor:"-"`
	// OnHold counts those of the open ones that an operator holds. They take no place under the limit.
	OnHold int `cbor:"-"`
	// Next is a number below which no item waits to begin.
	Next int `cbor:"-"`
	// Outputs holds those of each item, while the task has handed on its flow. It is replaced, never changed.
	Outputs []map[string]string `cbor:"-"`
}

// Origin returns the position in the definition of task i, or of the task whose item it is.
func (r *Run) Origin(i int) int {
	if item := r.Tasks[i].Item; item != nil {
		return item.Of
	}
	return i
}

// Defined returns the tasks of the definition, without the items.
func (r *Run) Defined() []Task { return r.Tasks[:len(r.Definition().Tasks)] }

// Items yields the positions of the items of task i, which may have none.
func (r *Run) Items(i int) iter.Seq[int] {
	return func(yield func(int) bool) {
		fan := r.Tasks[i].Fan
		for n := 0; fan != nil && n < fan.Count; n++ {
			if !yield(fan.First + n) {
				return
			}
		}
	}
}

// TaskName returns the name by which users know task i: "load", or "load[3]" for an item.
func (r *Run) TaskName(i int) string {
	if item := r.Tasks[i].Item; item != nil {
		return r.Spec(i).Name + "[" + strconv.Itoa(item.Number) + "]"
	}
	return r.Spec(i).Name
}

// Find returns the position of the task or the item that has this TaskName.
func (r *Run) Find(name string) (int, bool) {
	task, rest, isItem := strings.Cut(name, "[")
	i, found := r.Revision.Find(task)
	if !found || !isItem {
		return i, found
	}
	digits, closed := strings.CutSuffix(rest, "]")
	number, err := strconv.ParseUint(digits, 10, 31)
	if fan := r.Tasks[i].Fan; closed && err == nil && fan != nil && int(number) < fan.Count {
		return fan.First + int(number), true
	}
	return 0, false
}
