package workflow

import (
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/reprise/reprise/internal/lang/taskkind"
)

func readText(t *testing.T, file string) string {
	t.Helper()
	text, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// taskWith returns a task whose key holds an empty body or one empty item, and that body or item.
func taskWith(key string) (task *Task, body reflect.Value) {
	task = &Task{Name: "a"}
	fields := fieldsOf(reflect.TypeFor[Task]())
	i := fieldIndex(fields, key)
	if i < 0 {
		return task, body
	}
	value := reflect.ValueOf(task).Elem().FieldByIndex(fields[i].index)
	if value.Kind() == reflect.Slice {
		value.Set(reflect.MakeSlice(value.Type(), 1, 1))
		return task, value.Index(0)
	}
	value.Set(reflect.New(value.Type().Elem()))
	return task, value.Elem()
}

func TestTaskKindsHaveAConstantAFieldAndARow(t *testing.T) {
	var constants []string
	for _, match := range regexp.MustCompile(`TaskKind = "(\w+)"`).FindAllStringSubmatch(readText(t, "task.go"), -1) {
		constants = append(constants, match[1])
		if taskkind.Of(match[1]).Performer == 0 {
			t.Errorf("%s needs a row with a Performer in taskkind.All", match[1])
		}
	}
	for _, kind := range taskkind.All {
		switch task, body := taskWith(kind.Name); {
		case !slices.Contains(constants, kind.Name):
			t.Errorf("%s needs a TaskKind constant in task.go", kind.Name)
		case !body.IsValid():
			t.Errorf("%s needs a field in Task", kind.Name)
		case string(task.Kind()) != kind.Name:
			t.Errorf("%s needs a case in Task.Kind", kind.Name)
		}
		for _, key := range kind.Keys {
			if fieldIndex(fieldsOf(reflect.TypeFor[Task]()), key) < 0 {
				t.Errorf("the row of %s lists %s, which is no key of a task", kind.Name, key)
			}
		}
	}
}

// An older node would halt on a kind that it does not know, unless the tag keeps it out of the log.
func TestTaskKindsAfterFormat1SaySo(t *testing.T) {
	ofFormat1 := strings.Fields("command http mapping set decision wait raise human notify workflow terminate")
	task := reflect.TypeFor[Task]()
	for _, f := range fieldsOf(task) {
		if slices.Contains(taskKinds, f.key) && !slices.Contains(ofFormat1, f.key) && task.FieldByIndex(f.index).Tag.Get("format") == "" {
			t.Errorf("the field of %s in Task needs a format tag", f.key)
		}
	}
}

func TestTaskKindsHaveAnExample(t *testing.T) {
	used := map[TaskKind]bool{}
	for _, w := range mustParse(t, string(readEverything(t))).Workflows {
		for i := range w.Tasks {
			used[w.Tasks[i].Kind()] = true
		}
	}
	for _, kind := range taskkind.All {
		if !used[TaskKind(kind.Name)] {
			t.Errorf("testdata/everything.yaml needs a %s task", kind.Name)
		}
	}
}

func TestTaskKindsHaveTheirTemplatesChecked(t *testing.T) {
	const text = "${absent}"
	samples := []any{text, []string{text}, map[string]string{"key": text}}
	for _, kind := range taskkind.All {
		_, empty := taskWith(kind.Name)
		if !empty.IsValid() {
			continue
		}
		var checked []string
		for _, f := range fieldsOf(empty.Type()) {
			task, body := taskWith(kind.Name)
			for _, sample := range samples {
				if value := body.FieldByIndex(f.index); value.Type() == reflect.TypeOf(sample) {
					value.Set(reflect.ValueOf(sample))
				}
			}
			w := Workflow{Folder: "f", Name: "w", Tasks: []Task{*task}}
			if err := w.Validate(); err != nil && strings.Contains(err.Error(), text+" is not defined") {
				checked = append(checked, f.key)
			}
		}
		if !slices.Equal(checked, kind.Templates) {
			t.Errorf("checkKind checks %v of %s as templates, and its row in taskkind.All lists %v", checked, kind.Name, kind.Templates)
		}
	}
}

func TestTaskKindsAreInTheManual(t *testing.T) {
	for _, kind := range taskkind.All {
		patterns := map[string]string{"tasks.md": "### " + kind.Name + "$", "workflow-file.md": "\\| `" + kind.Name + "` \\|"}
		if len(kind.Templates) > 0 {
			patterns["expressions.md"] = "\\|[^|]*`" + kind.Name + "`.*`" + strings.Join(kind.Templates, "`.*`") + "`"
		}
		for page, pattern := range patterns {
			if !regexp.MustCompile("(?m)^" + pattern).MatchString(readText(t, "../docs/"+page)) {
				t.Errorf("docs/%s needs a line for %s that matches %s", page, kind.Name, pattern)
			}
		}
	}
}
