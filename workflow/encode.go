package workflow

import (
	"bytes"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v4"
)

// YAML returns the bundle as a file that Parse reads back the same.
func (b *Bundle) YAML() ([]byte, error) {
	var out bytes.Buffer
	for i, doc := range b.documents() {
		if i > 0 {
			out.WriteString("---\n")
		}
		text, err := yaml.Dump(documentNode(doc), yaml.WithIndent(2), yaml.WithCompactSeqIndent(false), yaml.WithLineWidth(-1))
		if err != nil {
			return nil, fmt.Errorf("write %s: %w", doc.subject(), err)
		}
		out.Write(text)
	}
	return out.Bytes(), nil
}

func documentNode(doc document) *yaml.Node {
	if w, ok := doc.(*Workflow); ok {
		tidy := *w
		if tidy.Folder == DefaultFolder {
			tidy.Folder = ""
		}
		return spellDeadlines(w, fileForm(reflect.ValueOf(tidy)))
	}
	kind := documentCalendar
	switch doc.(type) {
	case *Pool:
		kind = documentPool
	case *Folder:
		kind = documentFolder
	}
	node := fileForm(reflect.ValueOf(doc).Elem())
	node.Content = slices.Insert(node.Content, 0, textNode("kind"), textNode(kind))
	return node
}

// fileForm returns the shortest form that says the same as value.
func fileForm(value reflect.Value) *yaml.Node {
	if node := specialForm(value); node != nil {
		return node
	}
	switch value.Kind() {
	case reflect.Pointer:
		return fileForm(value.Elem())
	case reflect.Struct:
		return structForm(value)
	case reflect.Slice:
		return listForm(value)
	case reflect.Map:
		node := &yaml.Node{Kind: yaml.MappingNode}
		for _, key := range sortedMapKeys(value) {
			node.Content = append(node.Content, textNode(key.String()), fileForm(value.MapIndex(key)))
		}
		return node
	case reflect.Bool:
		return scalarNode(tagBool, strconv.FormatBool(value.Bool()))
	case reflect.Int:
		return scalarNode(tagInt, strconv.FormatInt(value.Int(), 10))
	case reflect.Float64:
		if whole := int(value.Float()); float64(whole) == value.Float() {
			return fileForm(reflect.ValueOf(whole))
		}
		return scalarNode(tagFloat, strconv.FormatFloat(value.Float(), 'f', -1, 64))
	}
	return textNode(value.String())
}

func specialForm(value reflect.Value) *yaml.Node {
	switch v := value.Interface().(type) {
	case Duration:
		return textNode(v.String())
	case Command:
		if len(v.Args) > 0 {
			return listForm(reflect.ValueOf(v.Args))
		}
		return textNode(v.Shell)
	case Items:
		if v.Expression != "" {
			return textNode(v.Expression)
		}
		return listForm(reflect.ValueOf(v.List))
	case ExitCodes:
		if v.Any {
			return textNode("any")
		}
		return listForm(reflect.ValueOf(v.Codes))
	case Assignments:
		node := &yaml.Node{Kind: yaml.MappingNode}
		for _, assignment := range v {
			node.Content = append(node.Content, textNode(assignment.Variable), textNode(assignment.Expression))
		}
		return node
	case Trigger:
		if v.List != nil {
			return listForm(reflect.ValueOf(*v.List))
		}
	case Terminate:
		if v.Message == "" {
			return scalarNode(tagBool, "true")
		}
	case Param:
		if !v.Required && len(v.Choices) == 0 && v.Description == "" {
			return bareDefault(v.Type, v.Default)
		}
	case Variable:
		if !v.Persistent && v.Description == "" {
			return bareDefault(v.Type, v.Default)
		}
	}
	return nil
}

// bareDefault returns a value that implies its type, or nil. Long and fractional numbers
// keep the long form, since a client that reads JSON numbers as floats would respell them.
func bareDefault(kind ValueType, text string) *yaml.Node {
	switch {
	case kind == "":
		return textNode(text)
	case kind == TypeBool && (text == "true" || text == "false"):
		return scalarNode(tagBool, text)
	case kind == TypeInt && len(text) <= 15 && impliedType(scalarNode(tagInt, text)) == TypeInt:
		return scalarNode(tagInt, text)
	}
	return nil
}

func structForm(value reflect.Value) *yaml.Node {
	node := &yaml.Node{Kind: yaml.MappingNode}
	var cleared KeySet
	if set := clearedIn(value); set.IsValid() {
		cleared = KeySet(set.Uint())
	}
	for _, f := range fieldsOf(value.Type()) {
		if item := value.FieldByIndex(f.index); f.key != clearedKey && (!f.optional || !isEmpty(item) || cleared.Has(f.key)) {
			node.Content = append(node.Content, textNode(f.key), fileForm(item))
		}
	}
	if len(node.Content) == 2 && node.Content[0].Value == bareKeys[value.Type()] {
		return node.Content[1]
	}
	return node
}

func isEmpty(value reflect.Value) bool {
	if value.Kind() == reflect.Slice || value.Kind() == reflect.Map {
		return value.Len() == 0
	}
	return value.IsZero()
}

// flowWidth is the most text that a list on one line holds.
const flowWidth = 80

func listForm(value reflect.Value) *yaml.Node {
	node := &yaml.Node{Kind: yaml.SequenceNode, Style: yaml.FlowStyle}
	width := 0
	for i := range value.Len() {
		item := fileForm(value.Index(i))
		width += len(item.Value) + len(", ")
		if item.Kind != yaml.ScalarNode || item.Style == yaml.LiteralStyle || width > flowWidth {
			node.Style = 0
		}
		node.Content = append(node.Content, item)
	}
	return node
}

func scalarNode(tag, value string) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: tag, Value: value}
}

func textNode(text string) *yaml.Node {
	node := scalarNode(tagString, text)
	unusual := strings.ContainsFunc(text, func(r rune) bool { return r != '\n' && r != '\t' && !unicode.IsPrint(r) })
	switch {
	case unusual || text == "<<" || strings.TrimLeft(text, " \t\n") != text:
		node.Style = yaml.DoubleQuotedStyle
	case strings.Contains(text, "\n"):
		node.Style = yaml.LiteralStyle
	}
	return node
}
