package workflow

import (
	"cmp"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/reprise/reprise/internal/limits"
)

// Parse reads and validates a YAML or JSON file of workflows, calendars, pools and folders.
// The filename is only for messages. The error is of type Problems.
func Parse(filename string, data []byte) (*Bundle, error) {
	return ParseFiles([]File{{filename, data}}, nil)
}

// File is YAML or JSON, under the name by which messages know it.
type File struct {
	Name string
	Data []byte
}

// ParseFiles is Parse for files that are applied together. A workflow is validated with the
// document of its folder, which is in any of the files or else comes from stored. That may be nil.
func ParseFiles(files []File, stored func(folder string) *Folder) (*Bundle, error) {
	expander := NewExpander(foldersIn(files).FindFolder(stored))
	var bundles []*Bundle
	var problems Problems
	for i, documents := 0, 0; i < len(files) && !problems.full() && documents <= limits.DocumentsPerApply; i++ {
		p := &parser{folder: DefaultFolder, expander: expander}
		p.file = files[i].Name
		problems = append(problems, p.parse(files[i].Data)...)
		bundles, documents = append(bundles, &p.bundle), documents+p.documents
	}
	if len(problems) > 0 {
		return nil, problems
	}
	all := &Bundle{}
	if err := all.Add(bundles...); err != nil {
		return nil, err
	}
	return all, nil
}

// These find the files that may define a folder, so that only those are read twice.
var folderKind, folderList = regexp.MustCompile(`kind["']?\s*:\s*["']?(?i:folder)`), regexp.MustCompile(`folders["']?\s*:`)

// foldersIn returns the valid folders, wherever they stand. The faults of the others are reported in their turn.
func foldersIn(files []File) *Bundle {
	found := &Bundle{}
	for _, file := range files {
		if text, _ := decodeText(file.Data); folderKind.Match(text) || folderList.Match(text) {
			p := &parser{onlyFolders: true}
			_ = p.parse(file.Data)
			found.Folders = append(found.Folders, slices.DeleteFunc(p.bundle.Folders, func(f *Folder) bool { return len(f.faults()) > 0 })...)
		}
		if len(found.Folders) > limits.DocumentsPerApply {
			break
		}
	}
	return found
}

// ParseAs reads and validates the one workflow that is to be stored as folder/name.
// The document may leave out its folder and name, but may not give others.
func ParseAs(folder, name string, data []byte) (*Workflow, error) {
	return ParseIn(folder, name, data, noFolder)
}

// ParseIn is ParseAs for a folder that may have a document, which stored returns.
func ParseIn(folder, name string, data []byte, stored func(folder string) *Folder) (*Workflow, error) {
	p := &parser{folder: cmp.Or(folder, DefaultFolder), name: name, single: true, expander: NewExpander(stored)}
	if problems := p.parse(data); len(problems) > 0 {
		return nil, problems
	}
	return p.bundle.Workflows[0], nil
}

// The kinds of document.
const (
	documentWorkflow = "workflow"
	documentCalendar = "calendar"
	documentPool     = "pool"
	documentFolder   = "folder"
)

var documentKinds = []string{documentWorkflow, documentCalendar, documentPool, documentFolder}

type parser struct {
	decoder
	// folder and name are the defaults, and under single also the only ones allowed.
	folder, name string
	single       bool
	// onlyFolders passes over all other documents, and validates none.
	onlyFolders bool
	expander    *Expander

	bundle    Bundle
	documents int
	// lines holds where each subject is defined.
	lines map[string]int
}

func (p *parser) parse(data []byte) Problems {
	text, unreadable := decodeText(data)
	if unreadable == nil {
		p.lines, p.bareTags = map[string]int{}, bareTags(text)
		unreadable = eachDocument(text, func(node *yaml.Node) bool {
			if node.Tag != tagNull {
				p.documentsIn(node, "")
			}
			return !p.stopped()
		})
	}
	if unreadable != nil {
		p.add(unreadable.position, nil, unreadable.message)
	}
	if p.documents == 0 && len(p.problems) == 0 {
		p.add(position{}, nil, "the file is empty: it defines no workflow")
	}
	slices.SortStableFunc(p.problems, func(a, b Problem) int {
		return cmp.Or(cmp.Compare(a.Line, b.Line), cmp.Compare(a.Column, b.Column))
	})
	return p.problems
}

// documentsIn reads a document or a list of them. The kind is "" unless the list implies one.
func (p *parser) documentsIn(node *yaml.Node, kind string) {
	for _, item := range p.items(p.reach(node)) {
		item = p.reach(item)
		if item == nil {
			continue
		}
		before := len(p.problems)
		entries := p.mapping(item, "with keys such as name, tasks")
		if item.Kind != yaml.MappingNode {
			continue
		}
		if kind == "" && isBundle(entries) {
			for _, e := range entries {
				p.documentsIn(e.value, strings.TrimSuffix(e.key.Value, "s"))
			}
		} else {
			p.readDocument(item, entries, cmp.Or(kind, documentWorkflow), before)
		}
	}
}

// isBundle recognises the JSON of a Bundle.
func isBundle(entries []entry) bool {
	lists := fieldsOf(reflect.TypeFor[Bundle]())
	return len(entries) > 0 && !slices.ContainsFunc(entries, func(e entry) bool { return fieldIndex(lists, e.key.Value) < 0 })
}

// readDocument validates a document only if there are no more problems than before it was read.
func (p *parser) readDocument(node *yaml.Node, entries []entry, kind string, before int) {
	p.documents++
	if p.documents > limits.DocumentsPerApply {
		p.exhaust(node, tooManyDocuments)
		return
	}
	if i := slices.IndexFunc(entries, func(e entry) bool { return e.key.Value == "kind" }); i >= 0 {
		p.push(step{key: "kind"})
		p.decode(entries[i].value, reflect.ValueOf(&kind).Elem())
		kind = cmp.Or(strings.ToLower(kind), documentWorkflow)
		err := checkWord(kind, documentKinds)
		if err != nil {
			p.failf(entries[i].value, "%v", err)
		}
		p.pop()
		if err != nil {
			return
		}
		entries = slices.Delete(entries, i, i+1)
	}
	if p.single && (p.documents > 1 || kind != documentWorkflow) {
		p.exhaust(node, "expected one workflow and nothing else")
		return
	}
	if p.onlyFolders && kind != documentFolder {
		return
	}
	doc := p.newDocument(kind)
	p.fields(entries, reflect.ValueOf(doc).Elem())
	if w, ok := doc.(*Workflow); ok {
		p.complete(node, w)
	}
	if len(p.problems) == before && !p.stopped() && !p.onlyFolders {
		p.validate(node, doc)
	}
}

func (p *parser) newDocument(kind string) document {
	switch kind {
	case documentCalendar:
		return appendNew(&p.bundle.Calendars)
	case documentPool:
		return appendNew(&p.bundle.Pools)
	case documentFolder:
		return appendNew(&p.bundle.Folders)
	}
	return appendNew(&p.bundle.Workflows)
}

func appendNew[T any](list *[]*T) *T {
	*list = append(*list, new(T))
	return (*list)[len(*list)-1]
}

func (p *parser) complete(node *yaml.Node, w *Workflow) {
	// The caller's strings may be slices of something large, such as a request.
	w.Folder, w.Name = cmp.Or(w.Folder, strings.Clone(p.folder)), cmp.Or(w.Name, strings.Clone(p.name))
	if p.single && (w.Folder != p.folder || w.Name != p.name) {
		at := placeOf("folder")
		if w.Name != p.name {
			at = placeOf("name")
		}
		p.add(p.locate(node, at), at, fmt.Sprintf("the document defines %.260q, which does not match %.260q", w.Path(), p.folder+"/"+p.name))
	}
}

func (p *parser) validate(node *yaml.Node, doc document) {
	for _, f := range faultsOf(doc, p.expander) {
		p.add(p.locate(node, f.at), f.at, f.message)
	}
	subject := doc.subject()
	if first, repeated := p.lines[subject]; repeated {
		p.failf(node, "%s is defined twice, first on line %d", subject, first)
	} else {
		p.lines[subject] = node.Line
	}
}
