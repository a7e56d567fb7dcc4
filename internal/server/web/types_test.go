package web

import (
	"encoding"
	"flag"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/reprise/reprise/client"
)

const typesFile = "types/api.d.ts"

var update = flag.Bool("update", false, "write "+typesFile+" from the types of package client")

// documents are what the monitor reads and sends. The types inside them are found from these.
var documents = []any{
	client.ApplyReport{}, client.BackfillResult{}, client.Cluster{}, client.Error{}, client.Identity{},
	client.Login{}, client.LoginAnswer{}, client.LoginProvider{}, client.LoginRequest{}, client.Session{},
	client.Page[client.Revision]{}, client.RollbackRequest{}, client.Diff{},
	client.Overview{}, client.Preview{}, client.Schedule{},
	client.Page[client.Folder]{}, client.Page[client.Run]{}, client.Page[client.WorkflowSummary]{},
	client.Night{}, client.Explanation{}, client.RerunRequest{}, client.RerunResult{}, client.Page[client.Task]{},
	client.BulkRunsRequest{}, client.BulkResult{}, client.RepairOptions{},
	client.Page[client.AuditRecord]{}, client.Page[client.Calendar]{}, client.Page[client.CalendarDay]{}, client.Page[client.KeptFile]{},
	client.Page[client.Lock]{}, client.Page[client.Pool]{}, client.Page[client.Token]{}, client.Page[client.Variable]{},
	client.TokenRequest{}, client.VariablesRequest{},
	client.AnswerOptions{}, client.BackfillRequest{}, client.RestartOptions{}, client.StartOptions{}, client.TransferOptions{},
}

func TestScriptTypesMatchTheClient(t *testing.T) {
	d := declarations{source: clientSource(t), byName: map[string]string{}}
	for _, document := range documents {
		d.typeOf(reflect.TypeOf(document))
	}
	want := "// Code generated from package client by \"go test -update\" in the folder above. DO NOT EDIT.\n\ndeclare namespace API {\n"
	for _, name := range slices.Sorted(maps.Keys(d.byName)) {
		want += d.byName[name]
	}
	want += "}\n"

	if *update {
		if err := os.WriteFile(typesFile, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	got, err := os.ReadFile(typesFile)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(string(got), want); diff != "" {
		t.Errorf("%s differs from package client. Run this package's tests with -update, then make test-js.\n%s", typesFile, diff)
	}
}

// clientSource returns the text of package client, since reflection cannot list constants.
func clientSource(t *testing.T) string {
	t.Helper()
	const paths = `{{range .GoFiles}}{{$.Dir}}/{{.}}{{"\n"}}{{end}}`
	list, err := exec.Command("go", "list", "-find", "-f", paths, reflect.TypeFor[client.Run]().PkgPath()).Output()
	if err != nil {
		t.Fatal(err)
	}
	var source []byte
	for path := range strings.Lines(string(list)) {
		text, err := os.ReadFile(strings.TrimSpace(path))
		if err != nil {
			t.Fatal(err)
		}
		source = append(source, text...)
	}
	return string(source)
}

// declarations collects the TypeScript for the JSON of Go types.
type declarations struct {
	source string
	byName map[string]string
}

// typeOf returns the TypeScript for t, and declares the names that it uses.
func (d declarations) typeOf(t reflect.Type) string {
	switch kind := t.Kind(); {
	case kind == reflect.Pointer:
		return d.typeOf(t.Elem())
	case t.Implements(reflect.TypeFor[encoding.TextMarshaler]()):
		return "string"
	case kind == reflect.String:
		return d.text(t)
	case kind == reflect.Bool:
		return "boolean"
	case kind >= reflect.Int && kind <= reflect.Float64:
		return "number"
	case kind == reflect.Slice:
		return d.typeOf(t.Elem()) + "[]"
	case kind == reflect.Map && d.typeOf(t.Key()) == "string":
		return "Record<string, " + d.typeOf(t.Elem()) + ">"
	case kind == reflect.Map:
		return "Partial<Record<" + d.typeOf(t.Key()) + ", " + d.typeOf(t.Elem()) + ">>"
	default:
		return d.object(t)
	}
}

// text gives a string type that has constants as the choice between them.
func (d declarations) text(t reflect.Type) string {
	var values []string
	for _, match := range regexp.MustCompile(`\w +`+t.Name()+` += "(.*)"`).FindAllStringSubmatch(d.source, -1) {
		values = append(values, "'"+match[1]+"'")
	}
	if t.PkgPath() == "" || len(values) == 0 {
		return "string"
	}
	d.byName[t.Name()] = fmt.Sprintf("  type %s = %s;\n", t.Name(), strings.Join(values, " | "))
	return t.Name()
}

func (d declarations) object(t reflect.Type) string {
	name := regexp.MustCompile(`^(\w+)\[.*\.(\w+)\]$`).ReplaceAllString(t.Name(), "$2$1") // Page[client.Run] is RunPage
	if _, begun := d.byName[name]; begun {
		return name
	}
	d.byName[name] = ""
	var fields string
	for _, field := range reflect.VisibleFields(t) {
		key, options, _ := strings.Cut(field.Tag.Get("json"), ",")
		switch {
		case key == "" || key == "-":
		case strings.Contains(options, "omit"):
			fields += fmt.Sprintf("    %s?: %s;\n", key, d.typeOf(field.Type))
		case field.Type.Kind() == reflect.Pointer:
			fields += fmt.Sprintf("    %s: %s | null;\n", key, d.typeOf(field.Type))
		default:
			fields += fmt.Sprintf("    %s: %s;\n", key, d.typeOf(field.Type))
		}
	}
	d.byName[name] = fmt.Sprintf("  interface %s {\n%s  }\n", name, fields)
	return name
}
