package workflow

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/reprise/reprise/internal/lang/expression"
	"github.com/reprise/reprise/internal/lang/nearest"
	"github.com/reprise/reprise/internal/limits"
)

// A decoder fills the types of this package from nodes. It follows the types, and takes no
// list of triggers within another, so it never goes deeper than they do. An empty list or map is nil.
type decoder struct {
	walker
	// lenient passes over unknown keys and words, which a newer server may send.
	lenient bool
}

func (d *decoder) decode(node *yaml.Node, out reflect.Value) {
	node = d.reach(node)
	if node != nil {
		d.fill(node, out)
	}
}

func (d *decoder) fill(node *yaml.Node, out reflect.Value) {
	if d.special(node, out) {
		return
	}
	switch out.Kind() {
	case reflect.Pointer:
		out.Set(reflect.New(out.Type().Elem()))
		d.fill(node, out.Elem())
	case reflect.Struct:
		d.structure(node, out)
	case reflect.Slice:
		d.list(node, out)
	case reflect.Map:
		d.table(node, out)
	default:
		d.scalar(node, out)
	}
}

// special reads the forms that belong to one type, and reports whether it did.
func (d *decoder) special(node *yaml.Node, out reflect.Value) bool {
	bare := node.Kind == yaml.ScalarNode
	switch target := out.Addr().Interface().(type) {
	case *Command:
		if node.Kind == yaml.SequenceNode {
			d.list(node, reflect.ValueOf(&target.Args).Elem())
		} else {
			d.scalar(node, reflect.ValueOf(&target.Shell).Elem())
		}
		return true
	case *ForEach:
		d.forEach(node, out)
		return true
	case *Items:
		if node.Kind == yaml.SequenceNode {
			d.list(node, reflect.ValueOf(&target.List).Elem())
		} else if d.scalar(node, reflect.ValueOf(&target.Expression).Elem()); bare && target.Expression == "" {
			d.failf(node, "the expression is empty")
		}
		return true
	case *ExitCodes:
		target.Any = bare && strings.EqualFold(node.Value, "any")
		if !target.Any {
			d.list(node, reflect.ValueOf(&target.Codes).Elem())
		}
		return true
	case *KeySet:
		d.keySet(node, target)
		return true
	case *Weekend:
		d.list(node, out)
		if len(*target) == 0 { // which would be stored as the default
			*target = Weekend{NoWeekend}
		}
		return true
	case *Assignments:
		for _, e := range d.mapping(node, "variable: expression") {
			assignment := Assignment{Variable: e.key.Value}
			d.push(step{key: e.key.Value})
			d.decode(e.value, reflect.ValueOf(&assignment.Expression).Elem())
			d.pop()
			*target = append(*target, assignment)
		}
		return true
	case *Trigger:
		if node.Kind == yaml.SequenceNode {
			target.List = d.triggers(node.Content)
		}
		return target.List != nil
	case *Terminate:
		if node.Tag == tagBool && strings.EqualFold(node.Value, "false") {
			d.failf(node, "false is not allowed; to turn the task off, write disabled: true")
		}
		return node.Tag == tagBool
	case *Param:
		if bare {
			*target = Param{Type: impliedType(node), Default: node.Value}
		}
		return bare
	case *Variable:
		if bare {
			*target = Variable{Type: impliedType(node), Default: node.Value}
		}
		return bare
	}
	return false
}

// keySet adds to the keys that were written as zero.
func (d *decoder) keySet(node *yaml.Node, set *KeySet) {
	var keys []string
	d.list(node, reflect.ValueOf(&keys).Elem())
	for _, key := range keys {
		if *set = set.With(key); !set.Has(key) && !d.lenient {
			d.failf(node, "%.40q cannot be cleared; these can: %s", key, strings.Join(clearable, ", "))
			return
		}
	}
}

// triggers reads a list of them, in which it takes no list.
func (d *decoder) triggers(items []*yaml.Node) *[]Trigger {
	var list []Trigger
	for i := 0; i < len(items) && !d.stopped(); i++ {
		list = append(list, Trigger{})
		d.push(step{index: i})
		if item := d.reach(items[i]); item != nil {
			d.structure(item, reflect.ValueOf(&list[i]).Elem())
		}
		d.pop()
	}
	return &list
}

// forEach insists on the key items, since the type cannot tell a list that is missing from an empty one.
func (d *decoder) forEach(node *yaml.Node, out reflect.Value) {
	entries, before := d.mapping(node, "such as {items: [a, b]}"), len(d.problems)
	d.fields(entries, out)
	hasItems := slices.ContainsFunc(entries, func(e entry) bool { return e.key.Value == "items" && e.value.Tag != tagNull })
	if node.Kind == yaml.MappingNode && !hasItems && len(d.problems) == before {
		d.failf(node, "give `items`: a list, or an expression that gives one")
	}
}

func (d *decoder) mapping(node *yaml.Node, example string) []entry {
	if node.Kind != yaml.MappingNode {
		d.failf(node, "expected a mapping (%s), found %s", example, describeNode(node))
		return nil
	}
	return d.entries(node)
}

func (d *decoder) structure(node *yaml.Node, out reflect.Value) {
	fields := fieldsOf(out.Type())
	key, hasBare := bareKeys[out.Type()]
	switch {
	case node.Kind == yaml.MappingNode:
		d.fields(d.entries(node), out)
	case node.Kind == yaml.ScalarNode && hasBare:
		d.field(node, out, fields[fieldIndex(fields, key)])
	default:
		d.mapping(node, "with keys such as "+strings.Join(keysOf(fields[:min(3, len(fields))]), ", "))
	}
}

func keysOf(fields []field) []string {
	keys := make([]string, len(fields))
	for i, f := range fields {
		keys[i] = f.key
	}
	return keys
}

func (d *decoder) fields(entries []entry, out reflect.Value) {
	fields := fieldsOf(out.Type())
	for _, e := range entries {
		i := fieldIndex(fields, e.key.Value)
		if i < 0 {
			if !d.lenient && !d.stopped() {
				d.failf(e.key, "unknown key %.40q%s", e.key.Value, keyHint(e.key.Value, out.Type()))
			}
			continue
		}
		d.push(step{key: e.key.Value})
		if value := d.reach(e.value); value != nil {
			d.field(value, out, fields[i])
		}
		d.pop()
	}
}

// synonyms holds what other schedulers call our keys.
var synonyms = map[string]string{
	"depends_on": "needs", "depends": "needs", "dependencies": "needs", "after": "needs", "requires": "needs",
	"run": "command", "cmd": "command", "script": "command", "shell": "command", "if": "when", "condition": "when",
	"steps": "tasks", "jobs": "tasks", "parameters": "params", "vars": "variables", "environment": "env",
	"retry": "retries", "tz": "timezone", "zone": "timezone", "interval": "every", "cwd": "dir", "id": "name",
	"foreach": "for_each", "matrix": "for_each", "with_items": "for_each", "loop": "for_each", "parallel": "limit", "concurrency": "limit",
}

func keyHint(key string, within reflect.Type) string {
	if slashComment.MatchString(key) {
		return "; " + noSlashComments
	}
	keys := keysOf(fieldsOf(within))
	if slices.Contains(keys, synonyms[key]) {
		key = synonyms[key]
	}
	if within == reflect.TypeFor[Workflow]() && !slices.Contains(keys, key) {
		if fieldIndex(fieldsOf(reflect.TypeFor[Schedule]()), key) >= 0 {
			return `; it belongs under "schedule"`
		}
		if fieldIndex(fieldsOf(reflect.TypeFor[Task]()), key) >= 0 {
			return `; it belongs in one of the "tasks"`
		}
	}
	return cmp.Or(nearest.Hint(key, slices.Values(keys)), "; the keys here are "+strings.Join(keys, ", "))
}

func (d *decoder) field(node *yaml.Node, parent reflect.Value, f field) {
	if d.deadlines(node, parent, f) {
		return
	}
	out, before := parent.FieldByIndex(f.index), len(d.problems)
	if node.Tag != tagNull {
		d.fill(node, out)
	} else if node.Value != "" {
		return // an explicit null is the same as no key
	}
	if node.Tag != tagNull && isEmpty(out) {
		if cleared := clearedIn(parent); cleared.IsValid() {
			cleared.SetUint(uint64(KeySet(cleared.Uint()).With(f.key)))
		}
	}
	if out.IsZero() && len(d.problems) == before && slices.Contains(neverZero[parent.Type()], f.key) {
		if out.Kind() == reflect.String || node.Value == "" {
			d.failf(node, "the value is empty; give one, or leave the key out")
		} else {
			d.failf(node, "the value must be more than zero; or leave the key out")
		}
	}
}

func (d *decoder) list(node *yaml.Node, out reflect.Value) {
	items := d.items(node)
	out.Grow(min(len(items), limits.TasksPerWorkflow))
	for i := 0; i < len(items) && !d.stopped(); i++ {
		out.Grow(1)
		out.SetLen(i + 1)
		d.push(step{index: i})
		d.decode(items[i], out.Index(i))
		d.pop()
	}
}

func (d *decoder) table(node *yaml.Node, out reflect.Value) {
	for _, e := range d.mapping(node, "name: value") {
		if out.IsNil() {
			out.Set(reflect.MakeMap(out.Type()))
		}
		item := reflect.New(out.Type().Elem()).Elem()
		d.push(step{key: e.key.Value})
		if value := d.reach(e.value); value != nil && value.Tag != tagNull {
			d.fill(value, item)
		}
		d.pop()
		out.SetMapIndex(reflect.ValueOf(e.key.Value), item)
	}
}

func (d *decoder) scalar(node *yaml.Node, out reflect.Value) {
	if node.Kind != yaml.ScalarNode {
		hint := ""
		if out.Kind() == reflect.String {
			hint = `; put text that holds ": " or begins with a bracket in quotes`
		}
		d.failf(node, "expected a single value, found %s%s", describeNode(node), hint)
	} else if err := d.setScalar(node.Value, out); err != nil {
		d.failf(node, "%v", err)
	}
}

func (d *decoder) setScalar(text string, out reflect.Value) error {
	if duration, ok := out.Addr().Interface().(*Duration); ok {
		return duration.UnmarshalText([]byte(text))
	}
	switch out.Kind() {
	case reflect.Bool:
		truth, ok := expression.ParseBool(text)
		if !ok {
			return fmt.Errorf("%.40q is not true or false", text)
		}
		out.SetBool(truth)
	case reflect.Int:
		number, err := strconv.Atoi(strings.TrimSuffix(strings.TrimSpace(text), ".0"))
		if err != nil {
			return fmt.Errorf("%.40q is not a whole number", text)
		}
		out.SetInt(int64(number))
	case reflect.Float64:
		number, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
		if err != nil {
			return fmt.Errorf("%.40q is not a number such as 0.5", text)
		}
		out.SetFloat(number)
	default:
		if allowed := words[out.Type()]; allowed != nil {
			text = strings.ToLower(strings.TrimSpace(text))
			// Tools that follow YAML 1.1 rewrite a bare off as false.
			if text == "false" && out.Type() == reflect.TypeFor[Recovery]() {
				text = string(RecoveryOff)
			}
			if err := checkWord(text, allowed); err != nil && !d.lenient {
				return err
			}
		}
		out.SetString(text)
	}
	return nil
}

func checkWord(word string, allowed []string) error {
	if word == "" || slices.Contains(allowed, word) {
		return nil
	}
	return fmt.Errorf("%.40q is not one of %s%s", word, strings.Join(allowed, ", "), nearest.Hint(word, slices.Values(allowed)))
}
