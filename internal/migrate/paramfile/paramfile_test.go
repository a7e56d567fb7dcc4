package paramfile

import (
	"errors"
	"maps"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/workflow"
)

type params = map[string]string

func sales() Target {
	worklet := &workflow.Workflow{Folder: "Sales_Mart", Name: "wf.wl", Tasks: []workflow.Task{{Name: "s_inner"}}}
	return Target{
		Workflow: &workflow.Workflow{
			Folder: "Sales_Mart", Name: "wf", Schedule: &workflow.Schedule{Timezone: "America/Chicago"},
			Params: map[string]workflow.Param{
				"Region": {}, "Source": {}, "pc_HOME": {}, "Batch_start": {Type: workflow.TypeInt}, "Day": {Type: workflow.TypeTime}, "wl__Limit": {},
			},
			Tasks: []workflow.Task{{Name: "s_a"}, {Name: "s_b"}, {
				Name: "wl", Workflow: &workflow.Child{Name: "wf.wl", Params: params{"Limit": "${wl__Limit}", "Source": "${Source}"}},
			}},
		},
		Definition: func(path string) (*workflow.Workflow, error) {
			if path != worklet.Path() {
				return nil, errors.New("no workflow " + path)
			}
			return worklet, nil
		},
	}
}

func resolve(text string, target Target) (*Result, error) {
	file, err := Parse("p", []byte(text))
	if err != nil {
		return nil, err
	}
	return file.Resolve(target)
}

// In these cases | stands for a line break, and W for the workflow's heading.
var spelled = strings.NewReplacer("|", "\n", "[W", "[Sales Mart.WF:wf")

var cases = []struct {
	name, text string
	want       params
	note       string
}{
	{"workflow over service over global", "[W]|$$Region=w|[Service:is]|$$Region=s|$$Source=s|[global]|$$Region=g|$$Source=g|$$HOME=g", params{"Region": "w", "Source": "s", "pc_HOME": "g"}, ""},
	{"session over workflow", "[W]|$$Source=w|[W.ST:s_a]|$$Source=s", params{"Source": "s"}, "p:4: $$Source holds for the whole run"},
	{"one session under several headings", "[s_a]|$$Source=1|[W.ST:s_a]|$$Source=3|[Sales Mart.s_a]|$$Source=2", params{"Source": "3"}, ""},
	{"session of a worklet", "[Sales Mart.s_inner]|$$Source=i|[Sales Mart.s_other]|$$Source=o", params{"Source": "i"}, ""},
	{"worklet", "[Global]|$$Limit=g|[W.WT:wl]|$$limit=5|$$Source=x", params{"wl__Limit": "5", "Source": "x"}, ""},
	{"global reaches a worklet", "[Global]|$$Limit=g|$$Unused=1", params{"wl__Limit": "g"}, ""},
	{"worklet leaves its parent alone", "[W]|$$Region=w|[W.WT:wl]|$$Region=x", params{"Region": "w"}, `p:4: "$$Region", which matches no`},
	{"types", "[W]|$$BATCH=007 |$$Day=03/01/2027 06:00:00|$$Region= a=b |$$Source=<null>", params{"Batch_start": "7", "Day": "2027-03-01T12:00:00Z", "Region": " a=b ", "Source": ""}, "p:4: the spaces around the value of $$Region are kept"},
	{"comments", "notes|[W] main|#$$Region=no|======|$$Region=yes", params{"Region": "yes"}, ""},
	{"misspelt name", "[W]|$$Regoin=x|$$Source=y", params{"Source": "y"}, `did you mean "Region"`},
	{"space in a name", "[W]|$$Region =x", params{}, "spaces are part of a name"},
	{"repeated heading", "[W]|$$Region=1|[W]|$$Source=2", params{"Region": "1"}, "also on line 1"},
	{"repeated name", "[W]|$$Region=1|$$REGION=2", params{"Region": "1"}, "which line 2 has set"},
	{"other folder", "[sales mart.WF:wf]|$$Region=x", params{}, "folder or letter case"},
	{"other workflow", "[Sales Mart.WF:other]|$$Region=x", params{}, "sets no parameter"},
	{"missing session", "[W.ST:s_c]|$$Region=x", params{}, `no session "s_c"`},
	{"missing worklet", "[W.WT:wm]|$$Region=x", params{}, `no worklet "wm"`},
	{"no heading", "$$Region=x", params{}, "above the first heading"},
	{"several services", "[Service:a]|$$Region=a|[Service:b]|$$Region=b", params{}, "several services"},
	{"node", "[Service:a.ND:n]|$$Region=a", params{}, "every node"},
}

func TestResolve(t *testing.T) {
	for _, c := range cases {
		result, err := resolve(spelled.Replace(c.text), sales())
		if err != nil {
			t.Errorf("%s: %v", c.name, err)
			continue
		}
		report := result.Report.String()
		if !maps.Equal(result.Params, c.want) || !strings.Contains(report, c.note) || c.note == "" && report != "" {
			t.Errorf("%s: got %q and %q, want %q and %q", c.name, result.Params, report, c.want, c.note)
		}
	}
}

func TestServiceAndGivenValues(t *testing.T) {
	target := sales()
	target.Service, target.Given = "B", params{"Source": "mine"}
	result, err := resolve(spelled.Replace("[Service:a]|$$Region=a|[Service:b]|$$Region=b|[s_a]|$$Source=1|[s_b]|$$Source=2"), target)
	if want := (params{"Region": "b", "Source": "mine"}); err != nil || !maps.Equal(result.Params, want) {
		t.Errorf("got %v, %v, want %v", result, err, want)
	}
}

func TestRefusals(t *testing.T) {
	for text, want := range map[string]string{
		"[W.ST:s_a]|$$Source=1|[W.ST:s_b]|$$Source=2": "p:2: $$Source has another value on line 4",
		"[W]|$$Batch=many":                            "p:2: $$Batch: ",
		"[W]|$$Region=caf\xe9":                        "not UTF-8",
		"[\x00G\x00":                                  "not UTF-8",
		"[Global]|[W|$$Region=x":                      "p:2: expected a heading",
		"[f.WT:wl]":                                   "expected a heading",
		"[f.WX:wf]":                                   "expected a heading",
		`<?xml version="1.0"?>`:                       "XML",
		strings.Repeat("x", limits.ParamFileBytes+1):  "larger than the limit",
		"[W]" + strings.Repeat("|a=1", limits.ParamFileValues+1): "values for one workflow",
	} {
		if _, err := resolve(spelled.Replace(text), sales()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.50q: got %v, want %q", text, err, want)
		}
	}
}

func TestSavedForms(t *testing.T) {
	const clean = "[Global]\n$$Region=Zürich\n"
	windows := strings.ReplaceAll(clean, "\n", "\r\n")
	forms := []string{windows, "\uFEFF" + clean, strings.ReplaceAll(clean, "\n", "\r"), strings.TrimSpace(clean)}
	for _, order := range []unicode.Endianness{unicode.LittleEndian, unicode.BigEndian} {
		wide, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(windows)
		if err != nil {
			t.Fatal(err)
		}
		forms = append(forms, wide)
	}
	for _, text := range forms {
		if result, err := resolve(text, sales()); err != nil || result.Params["Region"] != "Zürich" {
			t.Errorf("%q: got %v, %v", text, result, err)
		}
	}
}

func FuzzResolve(f *testing.F) {
	for _, c := range cases {
		f.Add(spelled.Replace(c.text))
	}
	f.Add("[WF:]\n[.]\n[ST:.]")
	f.Fuzz(func(t *testing.T, text string) {
		target := sales()
		result, err := resolve(text, target)
		if err != nil {
			return
		}
		for name, value := range result.Params {
			param, declared := target.Workflow.Params[name]
			if _, err := param.Type.Normalize(value); !declared || err != nil {
				t.Errorf("%s=%q would be refused: %v", name, value, err)
			}
		}
	})
}
