package paramfile

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/reprise/reprise/internal/migrate/importer"
	"github.com/reprise/reprise/workflow"
)

// ErrUnreadable marks a file that could not be opened or read.
var ErrUnreadable = errors.New("cannot read the parameter file on this host")

var serviceDir = regexp.MustCompile(`^\$PM\w+`)

// Read resolves the file at path or, if path is empty, the file that the workflow names in
// its parameter importer.FileParam. With neither, the result is what was given.
func Read(path string, target Target, readFile func(path string) ([]byte, error)) (*Result, error) {
	own := path == ""
	if own {
		path = strings.TrimSpace(target.valueOf(importer.FileParam))
	}
	if path == "" {
		return &Result{Params: target.Given}, nil
	}
	// Scripts and exports leave $PMRootDir and its kin for the service to fill in.
	path = serviceDir.ReplaceAllStringFunc(path, func(name string) string {
		param, _ := importer.FindParam(target.Workflow, name)
		return cmp.Or(target.Given[param], os.Getenv(name[1:]), target.valueOf(param), name)
	})
	data, err := readFile(path)
	if err != nil && own {
		return nil, fmt.Errorf("%w: %w; the workflow names it in its parameter %s", ErrUnreadable, err, importer.FileParam)
	} else if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrUnreadable, err)
	}
	file, err := Parse(path, data)
	if err != nil {
		return nil, err
	}
	// The workflow's author chose this path on the caller's host. Any INI file, such as one
	// of credentials, would pass for a file of [session] headings.
	if own && len(file.sections) > 0 && !slices.ContainsFunc(file.sections, func(s section) bool { return s.session == "" || s.workflow != "" }) {
		return nil, fmt.Errorf("%s, which the workflow names, has no [Global], service or workflow heading; to read it all the same, name it yourself", path)
	}
	result, err := file.Resolve(target)
	if _, declared := target.Workflow.Params[importer.FileParam]; declared && err == nil {
		result.Params[importer.FileParam] = path // so that the run shows which file it had
	}
	return result, err
}

// SetDefaults makes what each imported workflow's own file gives the defaults of its parameters.
func SetDefaults(imported *importer.Result, readFile func(path string) ([]byte, error)) {
	byPath := map[string]*workflow.Workflow{}
	for _, w := range imported.Workflows {
		byPath[w.Path()] = w
	}
	// An import holds every worklet that its workflows call.
	definition := func(path string) (*workflow.Workflow, error) { return byPath[path], nil }
	for _, w := range imported.Workflows {
		result, err := Read("", Target{Workflow: w, Definition: definition}, readFile)
		if err != nil {
			imported.Report.Addf(importer.ToDo, w.Path(), "its parameter file gave no defaults: %v", err)
			continue
		}
		for _, note := range result.Report.Notes {
			imported.Report.Addf(note.Effect, note.Where, "%s", note.Text)
		}
		delete(result.Params, importer.FileParam)
		for name, value := range result.Params {
			param := w.Params[name]
			param.Default = value
			w.Params[name] = param
		}
		if len(result.Params) > 0 {
			names := strings.Join(slices.Sorted(maps.Keys(result.Params)), ", ")
			imported.Report.Addf(importer.Changed, w.Path(), "the parameter file as it is today gives the defaults of %s", names)
		}
	}
}

// valueOf returns a parameter's value without a file.
func (t Target) valueOf(param string) string {
	if value, given := t.Given[param]; given {
		return value
	}
	return t.Workflow.Params[param].Default
}
