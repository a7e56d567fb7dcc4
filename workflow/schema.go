package workflow

import (
	_ "embed" // for the descriptions
	"encoding/json"
	"reflect"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/reprise/reprise/internal/lang/taskkind"
)

//go:embed schema_descriptions.yaml
var descriptionsFile []byte

// Schema returns the JSON Schema of a file, for editors. It is made from the types and tables
// that Parse reads, and knows their keys, forms and words. Only Parse checks how values fit together.
func Schema() []byte {
	m := schemaMaker{definitions: map[string]*schema{}, kindsByKey: taskkind.ByKey()}
	if err := yaml.Unmarshal(descriptionsFile, &m.descriptions); err != nil {
		panic(err) // the file is part of the program
	}
	root := m.file()
	// Editors know this draft best, and the keywords used here mean the same in OpenAPI 3.1.
	root.Draft, root.Title, root.Definitions = "http://json-schema.org/draft-07/schema#", "Reprise workflow file", m.definitions
	text, _ := json.MarshalIndent(root, "", "  ") // every part has a JSON form
	return append(text, '\n')
}

// A schema has those keywords of JSON Schema that a file needs.
type schema struct {
	Draft       string `json:"$schema,omitempty"`
	Ref         string `json:"$ref,omitempty"`
	Title       string `json:"title,omitempty"`
	Description string `json:"description,omitempty"`

	Type       string             `json:"type,omitempty"`
	Enum       []string           `json:"enum,omitempty"`
	Pattern    string             `json:"pattern,omitempty"`
	Maximum    *int               `json:"maximum,omitempty"`
	Items      *schema            `json:"items,omitempty"`
	Properties map[string]*schema `json:"properties,omitempty"`
	Required   []string           `json:"required,omitempty"`
	// OtherKeys is false, or the schema of a map's values.
	OtherKeys any `json:"additionalProperties,omitempty"`

	AllOf []*schema `json:"allOf,omitempty"`
	AnyOf []*schema `json:"anyOf,omitempty"`
	OneOf []*schema `json:"oneOf,omitempty"`
	If    *schema   `json:"if,omitempty"`
	Then  *schema   `json:"then,omitempty"`
	Else  *schema   `json:"else,omitempty"`

	Definitions map[string]*schema `json:"definitions,omitempty"`
}

func anyOf(forms ...*schema) *schema { return &schema{AnyOf: forms} }

func oneOrList(item *schema) *schema { return anyOf(item, &schema{Type: "array", Items: item}) }

type schemaMaker struct {
	// descriptions holds the text for each type's name and key.
	descriptions map[string]map[string]string
	kindsByKey   map[string][]string
	definitions  map[string]*schema
}

// define returns a reference to a definition, which it makes when it is first asked for.
func (m *schemaMaker) define(name string, build func() *schema) *schema {
	if _, begun := m.definitions[name]; !begun {
		m.definitions[name] = nil
		m.definitions[name] = build()
	}
	return &schema{Ref: "#/definitions/" + name}
}

// file describes a document, a list of them, or a Bundle, whose lists tell the kinds of document.
func (m *schemaMaker) file() *schema {
	document := m.of(reflect.TypeFor[Workflow]())
	bundle := reflect.TypeFor[Bundle]()
	var hasList []*schema
	for _, f := range fieldsOf(bundle) {
		hasList = append(hasList, &schema{Required: []string{f.key}})
		t, kind := bundle.FieldByIndex(f.index).Type.Elem().Elem(), strings.TrimSuffix(f.key, "s")
		form, isKind := m.of(t), &schema{Enum: []string{kind}}
		m.definitions[t.Name()].Properties["kind"] = &schema{Enum: documentKinds, Description: m.descriptions["Document"]["kind"]}
		if kind != documentWorkflow {
			document = &schema{If: &schema{Required: []string{"kind"}, Properties: map[string]*schema{"kind": isKind}}, Then: form, Else: document}
		}
	}
	documents := m.define("Document", func() *schema { return document })
	return &schema{
		If: &schema{Type: "array"}, Then: &schema{Items: documents},
		Else: &schema{If: &schema{Type: "object", AnyOf: hasList}, Then: m.of(bundle), Else: documents},
	}
}

// of follows decoder.fill.
func (m *schemaMaker) of(t reflect.Type) *schema {
	if special := m.special(t); special != nil {
		return special
	}
	switch t.Kind() {
	case reflect.Pointer:
		return m.of(t.Elem())
	case reflect.Struct:
		if key, hasBare := bareKeys[t]; hasBare {
			fields := fieldsOf(t)
			return anyOf(m.structure(t), m.of(t.FieldByIndex(fields[fieldIndex(fields, key)].index).Type))
		}
		return m.structure(t)
	case reflect.Slice:
		return oneOrList(m.of(t.Elem()))
	case reflect.Map:
		return &schema{Type: "object", OtherKeys: anyOf(m.of(t.Elem()), &schema{Type: "null"})}
	case reflect.Bool:
		return m.define("Switch", func() *schema {
			return anyOf(&schema{Type: "boolean"}, &schema{Enum: []string{"yes", "no", "on", "off"}})
		})
	case reflect.Int:
		return &schema{Type: "integer"}
	case reflect.Float64:
		return &schema{Type: "number"}
	default:
		if allowed := words[t]; allowed != nil {
			return &schema{Enum: allowed}
		}
		return m.text()
	}
}

// text takes any single value, since 007 and true are text where text is wanted.
func (m *schemaMaker) text() *schema {
	return m.define("Text", func() *schema {
		return anyOf(&schema{Type: "string"}, &schema{Type: "number"}, &schema{Type: "boolean"})
	})
}

// special follows decoder.special. It returns nil for a type with no form of its own.
func (m *schemaMaker) special(t reflect.Type) *schema {
	switch t {
	case reflect.TypeFor[Duration]():
		return m.define("Duration", func() *schema {
			return anyOf(&schema{Type: "string", Pattern: `^ *(0|([0-9.]+ *([uµmM]?[sS]|[mMhHdD]) *)+)$`}, &schema{Type: "integer", Maximum: new(0)})
		})
	case reflect.TypeFor[Command](), reflect.TypeFor[Items]():
		return oneOrList(m.text())
	case reflect.TypeFor[ExitCodes]():
		return anyOf(&schema{Enum: []string{"any"}}, oneOrList(&schema{Type: "integer"}))
	case reflect.TypeFor[KeySet]():
		return oneOrList(&schema{Enum: clearable})
	case reflect.TypeFor[Assignments]():
		return &schema{Type: "object", OtherKeys: m.text()}
	case reflect.TypeFor[Trigger]():
		return oneOrList(anyOf(m.structure(t), m.text()))
	case reflect.TypeFor[Param](), reflect.TypeFor[Variable]():
		return anyOf(m.structure(t), m.text())
	}
	return nil
}

func (m *schemaMaker) structure(t reflect.Type) *schema {
	return m.define(t.Name(), func() *schema {
		s := &schema{Type: "object", Properties: map[string]*schema{}, OtherKeys: false}
		for _, f := range fieldsOf(t) {
			form := m.of(t.FieldByIndex(f.index).Type)
			if t == reflect.TypeFor[Workflow]() && f.key == "deadline" {
				form = anyOf(form, m.of(reflect.TypeFor[Deadlines]()))
			}
			s.Properties[f.key] = described(form, m.describe(t, f))
			if !f.optional && f.key != "dates" { // a calendar may consist of its weekend
				s.Required = append(s.Required, f.key)
			}
		}
		if t == reflect.TypeFor[Task]() {
			for _, kind := range taskkind.All {
				s.OneOf = append(s.OneOf, &schema{Required: []string{kind.Name}})
			}
		}
		return s
	})
}

// describe looks a key up under the type that declares it, which may be an embedded one.
func (m *schemaMaker) describe(t reflect.Type, f field) string {
	if depth := len(f.index) - 1; depth > 0 {
		t = t.FieldByIndex(f.index[:depth]).Type
	}
	if t == reflect.TypeFor[Defaults]() {
		t = reflect.TypeFor[Task]()
	}
	text := m.descriptions[t.Name()][f.key]
	if kinds := m.kindsByKey[f.key]; t == reflect.TypeFor[Task]() && text != "" && kinds != nil {
		text += " For these kinds of task: " + strings.Join(kinds, ", ") + "."
	}
	return text
}

func described(form *schema, text string) *schema {
	if form.Ref != "" { // whose neighbours draft 7 ignores
		form = &schema{AllOf: []*schema{form}}
	}
	form.Description = text
	return form
}
