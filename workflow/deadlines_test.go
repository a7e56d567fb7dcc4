package workflow

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"
)

func TestDeadlinesAreReadAndWrittenBack(t *testing.T) {
	bundle, err := Parse("w.yaml", []byte("{name: w, deadline: {start_by: 3:00, finish_by: '06:00', success_within: 26h}, tasks: [{name: a, command: ok}]}"))
	if err != nil {
		t.Fatal(err)
	}
	file, _ := bundle.YAML()
	if !strings.Contains(string(file), "\ndeadline:\n") {
		t.Errorf("it is written as\n%s", file)
	}
	data, _ := json.Marshal(bundle.Workflows[0])
	for _, text := range [][]byte{file, data} {
		if again, err := Parse("w.yaml", text); err != nil || !reflect.DeepEqual(again.Workflows, bundle.Workflows) {
			t.Errorf("%s is read back as %v, %v", text, again, err)
		}
	}
}

func TestDeadlinesAreChecked(t *testing.T) {
	for keys, want := range map[string]string{
		"deadline: {}":                   "give a duration, or any of",
		"deadline: {finish_by: 25:00}":   "deadline.finish_by: \"25:00\" is not a time of day",
		"deadline: {finish: '06:00'}":    "finish_by",
		"deadline: {success_within: 0s}": "more than zero",
		"deadline: {start_by: '03:00'}, deadlines: {finish_by: '06:00'}":     "give these keys once",
		"deadline: 2h, notifications: [{on: at_risk, email: a@example.com}]": "at_risk needs a time to miss",
		"schedule: {workdays: bank}":                                         "or a deadline",
	} {
		_, err := Parse("w.yaml", []byte("{name: w, "+keys+", tasks: [{name: a, command: ok}]}"))
		if !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want %s", keys, err, want)
		}
	}
}
