package workflow

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/reprise/reprise/internal/limits"
)

// Parse reads and validates a YAML or JSON file of workflows, calendars and pools.
// The filename is only for messages. The error is of type Problems.
func Parse(filename string, data []byte) (*Bundle, error) {
	p := &parser{folder: DefaultFolder}
	p.file = filename
	if err := p.parse(data); err != nil {
		return nil, err
	}
	return &p.bundle, nil
}

// ParseAs reads and validates the one workflow that is to be stored as folder/name.
// The document may leave out its folder and name, but may not give others.
func ParseAs(folder, name string, data []byte) (*Workflow, error) {
	p := &parser{folder: cmp.Or(folder, DefaultFolder), name: name, single: true}
	if err := p.parse(data); err != nil {
		return nil, err
	}
	return p.bundle.Workflows[0], nil
}

// The kinds of document.
const (
	documentWorkflow = "workflow"
	documentCalendar = "calendar"
	documentPool     = "pool"
)

var documentKinds = []string{documentWorkflow, documentCalendar, documentPool}

type parser struct {
	decoder
	// folder and name are the defaults, and under single also the only ones allowed.
	folder, name string
	single       bool

	bundle    Bundle
	documents int
	// lines holds where each subject is defined.
	lines map[string]int
}

func (p *parser) parse(data []byte) error {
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
	return p.problems.orNil()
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
	doc := p.newDocument(kind)
	p.fields(entries, reflect.ValueOf(doc).Elem())
	if w, ok := doc.(*Workflow); ok {
		p.complete(node, w)
	}
	if len(p.problems) == before && !p.stopped() {
		p.validate(node, doc)
	}
}

func (p *parser) newDocument(kind string) document {
	switch kind {
	case documentCalendar:
		return appendNew(&p.bundle.Calendars)
	case documentPool:
		return appendNew(&p.bundle.Pools)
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
	for _, f := range doc.faults() {
		p.add(p.locate(node, f.at), f.at, f.message)
	}
	subject := doc.subject()
	if first, repeated := p.lines[subject]; repeated {
		p.failf(node, "%s is defined twice, first on line %d", subject, first)
	} else {
		p.lines[subject] = node.Line
	}
}
