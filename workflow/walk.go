package workflow

import (
	"fmt"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/reprise/reprise/internal/limits"
)

// A walker moves through the nodes of one file. It follows aliases and merge keys,
// charges every node that it reaches against the limits, and collects problems.
type walker struct {
	file     string
	problems Problems
	at       place
	bareTags map[position]bool

	values, bytes int
	exhausted     bool
}

func (w *walker) stopped() bool { return w.exhausted || w.problems.full() }

func (w *walker) failf(node *yaml.Node, format string, args ...any) {
	message := fmt.Sprintf(format, args...)
	if len(w.at) > 0 {
		message = w.at.String() + ": " + message
	}
	w.add(positionOf(node), w.at, message)
}

func (w *walker) add(where position, at place, message string) {
	if !w.stopped() {
		w.problems = append(w.problems, Problem{w.file, where.line, where.column, at.String(), message})
	}
}

func (w *walker) push(s step) { w.at = append(w.at, s) }
func (w *walker) pop()        { w.at = w.at[:len(w.at)-1] }

// reach returns the node that an alias stands for, or nil if it must not be read.
func (w *walker) reach(node *yaml.Node) *yaml.Node {
	target := node
	if node.Kind == yaml.AliasNode {
		target = node.Alias
	}
	w.values++
	w.bytes += len(target.Value)
	switch {
	case w.stopped():
	case w.values > 2*limits.DocumentValues: // a key and its value count as one
		w.exhaust(node, tooMany)
	case w.bytes > limits.FileBytes:
		w.exhaust(node, fmt.Sprintf("with its aliases written out, the file is larger than the limit of %d bytes", limits.FileBytes))
	case target.Style&yaml.TaggedStyle != 0 && !strings.HasPrefix(target.Tag, "!!"),
		target.Kind == yaml.ScalarNode && w.bareTags[positionOf(target)]:
		w.failf(target, `YAML reads a leading "!" as a tag; put the whole value in quotes`)
	default:
		return target
	}
	return nil
}

func (w *walker) exhaust(node *yaml.Node, message string) {
	w.failf(node, "%s", message)
	w.exhausted = true
}

// An entry is a key of a mapping, and its value, which has not been reached yet.
type entry struct{ key, value *yaml.Node }

// entries lists a mapping: its own keys, and then the merged ones that it lacks.
func (w *walker) entries(mapping *yaml.Node) []entry {
	return w.mergedEntries(mapping, 0)
}

func (w *walker) mergedEntries(mapping *yaml.Node, depth int) []entry {
	if depth > limits.DocumentNesting {
		w.exhaust(mapping, tooDeep)
		return nil
	}
	list := make([]entry, 0, len(mapping.Content)/2)
	lines := make(map[string]int)
	var merges []*yaml.Node
	for i := 0; i+1 < len(mapping.Content); i += 2 {
		key, value := w.reach(mapping.Content[i]), mapping.Content[i+1]
		if key == nil {
			continue
		}
		switch first, repeated := lines[key.Value]; {
		case key.Kind != yaml.ScalarNode || key.Value == "":
			w.failf(key, `a key must be a word; put text that begins with "{" in quotes`)
		case key.Tag == tagMerge:
			for _, item := range w.items(w.reach(value)) {
				item = w.reach(item)
				if item != nil {
					merges = append(merges, item)
				}
			}
		case repeated:
			w.failf(key, "the key %.40q is given twice, first on line %d", key.Value, first)
		default:
			lines[key.Value] = key.Line
			list = append(list, entry{key, value})
		}
	}
	for _, merge := range merges {
		if w.stopped() {
			break
		}
		if merge.Kind != yaml.MappingNode {
			w.failf(merge, `"<<" merges mappings, not %s`, describeNode(merge))
			continue
		}
		for _, merged := range w.mergedEntries(merge, depth+1) {
			if _, given := lines[merged.key.Value]; !given {
				lines[merged.key.Value] = merged.key.Line
				list = append(list, merged)
			}
		}
	}
	return list
}

// items lists a sequence. Any other node is a list of one.
func (w *walker) items(node *yaml.Node) []*yaml.Node {
	switch {
	case node == nil:
		return nil
	case node.Kind == yaml.SequenceNode:
		return node.Content
	}
	return []*yaml.Node{node}
}

// locate returns the position of a place in a document, or of the nearest thing around it.
func (w *walker) locate(node *yaml.Node, at place) position {
	where := positionOf(node)
	for _, step := range at {
		var found entry
		if node.Kind == yaml.MappingNode && step.key != "" {
			for _, e := range w.entries(node) {
				if e.key.Value == step.key {
					found = e
				}
			}
		} else if items := w.items(node); step.key == "" && step.index < len(items) {
			found = entry{items[step.index], items[step.index]}
		}
		if found.key == nil {
			break
		}
		where = positionOf(found.key)
		node = w.reach(found.value)
		if node == nil {
			break
		}
	}
	return where
}

func describeNode(node *yaml.Node) string {
	switch node.Kind {
	case yaml.MappingNode:
		return "a mapping"
	case yaml.SequenceNode:
		return "a list"
	}
	return fmt.Sprintf("%.40q", node.Value)
}
