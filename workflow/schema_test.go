package workflow

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v4"
)

func compileSchema(t *testing.T) *jsonschema.Schema {
	t.Helper()
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(Schema()))
	if err != nil {
		t.Fatal(err)
	}
	compiler := jsonschema.NewCompiler()
	if err := compiler.AddResource("file.json", document); err != nil {
		t.Fatal(err)
	}
	return compiler.MustCompile("file.json")
}

// asEditorReads returns a file's documents as JSON values, in which a date is text.
func asEditorReads(text string) (documents []any, err error) {
	var datesAsText func(*yaml.Node)
	datesAsText = func(node *yaml.Node) {
		if node.Tag == tagTime {
			node.Tag = tagString
		}
		for _, child := range node.Content {
			datesAsText(child)
		}
	}
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		var node yaml.Node
		if err := decoder.Decode(&node); errors.Is(err, io.EOF) {
			return documents, nil
		} else if err != nil {
			return nil, err
		}
		datesAsText(&node)
		var document any
		if err := node.Decode(&document); err != nil {
			return nil, err
		}
		documents = append(documents, document)
	}
}

var yamlBlock = regexp.MustCompile("(?ms)^```yaml\n(.*?)^```")

// writtenDocuments returns every example and every workflow in the manual, by its place. A part
// of a workflow is made whole.
func writtenDocuments(t *testing.T) map[string]any {
	t.Helper()
	found := map[string]any{}
	for _, pattern := range []string{"testdata/everything.yaml", "../examples/*.yaml", "../examples/*/*.yaml", "../README.md", "../docs/*.md"} {
		paths, _ := filepath.Glob(pattern)
		if len(paths) == 0 {
			t.Fatalf("no file matches %s", pattern)
		}
		for _, path := range paths {
			data, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			blocks := [][]string{{"", string(data)}}
			if filepath.Ext(path) == ".md" {
				blocks = yamlBlock.FindAllStringSubmatch(string(data), -1)
			}
			for i, block := range blocks {
				documents, err := asEditorReads(block[1])
				if err != nil {
					t.Errorf("%s, block %d: %v", path, i+1, err)
				}
				for j, document := range documents {
					if whole := madeWhole(document); whole != nil {
						found[fmt.Sprintf("%s, block %d, document %d", path, i+1, j+1)] = whole
					}
				}
			}
		}
	}
	return found
}

// madeWhole returns nil for YAML that has none of our keys, such as a server's settings.
func madeWhole(document any) any {
	whole := map[string]any{"name": "part", "tasks": map[string]any{"name": "part", "command": "true"}}
	has := func(keys map[string]any, of reflect.Type) bool {
		return slices.ContainsFunc(fieldsOf(of), func(f field) bool { return keys[f.key] != nil })
	}
	switch part := document.(type) {
	case []any:
		if first, _ := part[0].(map[string]any); first["name"] != nil {
			whole["tasks"] = part
			return whole
		}
	case map[string]any:
		switch {
		case part["apiVersion"] != nil:
		case part["kind"] != nil:
			return part
		case has(part, reflect.TypeFor[Workflow]()):
			maps.Copy(whole, part)
			return whole
		}
	}
	return nil
}

func TestSchemaAcceptsTheExamplesAndTheManual(t *testing.T) {
	schema := compileSchema(t)
	for place, document := range writtenDocuments(t) {
		if err := schema.Validate(document); err != nil {
			t.Errorf("%s: %v", place, err)
		}
	}
}

// misspell changes each key in turn, at any depth, and calls try meanwhile.
func misspell(value any, try func(key string)) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			misspell(item, try)
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			held := value[key]
			delete(value, key)
			value[key+"x"] = held
			try(key + "x")
			delete(value, key+"x")
			value[key] = held
			misspell(held, try)
		}
	}
}

func TestSchemaRefusesTheKeysThatTheParserRefuses(t *testing.T) {
	schema, refused := compileSchema(t), 0
	for place, document := range writtenDocuments(t) {
		misspell(document, func(key string) {
			text, _ := json.Marshal(document)
			_, err := Parse("", text)
			unknown := err != nil && strings.Contains(err.Error(), "unknown key")
			if invalid := schema.Validate(document) != nil; invalid != unknown {
				t.Errorf("%s, with the key %q: the schema refuses it: %t; the parser says: %v", place, key, invalid, err)
			} else if invalid {
				refused++
			}
		})
	}
	if refused < 500 {
		t.Errorf("only %d misspelt keys were refused", refused)
	}
}

func TestSchemaAgreesWithTheParserOnForms(t *testing.T) {
	schema := compileSchema(t)
	const task = "tasks: {name: a, command: x}"
	for text, valid := range map[string]bool{
		"{name: w, deadline: 1h 30m, " + task + "}":                          true,
		"{name: w, deadline: {success_within: 1.5d}, " + task + "}":          true,
		"{name: w, deadlines: {success_within: 26h}, " + task + "}":          true,
		"{name: w, spread: yes, env: {A: 007, B: }, " + task + "}":           true,
		"{name: w, schedule: {every: 1m, grace: 0}, " + task + "}":           true,
		"{name: w, trigger: [other, {file: /in/*}], " + task + "}":           true,
		"[{name: w, " + task + "}, {kind: calendar, name: c, weekend: sun}]": true,
		"{workflows: [{name: w, " + task + "}], pools: {name: p, limit: 1}}": true,
		"{name: w, deadline: soon, " + task + "}":                            false,
		"{name: w, deadline: 90, " + task + "}":                              false,
		"{name: w, recovery: always, " + task + "}":                          false,
		"{name: w, spread: maybe, " + task + "}":                             false,
		"{name: w, trigger: [[other]], " + task + "}":                        false,
		"{name: w, kind: job, " + task + "}":                                 false,
		"{name: w, tasks: {name: a}}":                                        false,
		"{name: w, tasks: {name: a, command: x, wait: 1s}}":                  false,
		"{name: w, tasks: {name: a, command: x, retries: many}}":             false,
		"{name: w}":             false,
		"{kind: pool, name: p}": false,
	} {
		documents, err := asEditorReads(text)
		if err != nil {
			t.Fatal(err)
		}
		_, err = Parse("", []byte(text))
		if invalid := schema.Validate(documents[0]); (err == nil) != valid || (invalid == nil) != valid {
			t.Errorf("%s should be valid: %t\nthe parser says: %v\nthe schema says: %v", text, valid, err, invalid)
		}
	}
}

func TestSchemaDescribesEveryKey(t *testing.T) {
	var root schema
	var written map[string]map[string]string
	if err := errors.Join(json.Unmarshal(Schema(), &root), yaml.Unmarshal(descriptionsFile, &written)); err != nil {
		t.Fatal(err)
	}
	for name, definition := range root.Definitions {
		for key, property := range definition.Properties {
			if property.Description == "" {
				t.Errorf("schema_descriptions.yaml lacks the key %s of %s", key, name)
			}
		}
	}
	text := string(Schema())
	for name, keys := range written {
		for key, description := range keys {
			if quoted, _ := json.Marshal(description); !strings.Contains(text, strings.TrimSuffix(string(quoted), `"`)) {
				t.Errorf("schema_descriptions.yaml has the key %s of %s, which no file has", key, name)
			}
		}
	}
}
