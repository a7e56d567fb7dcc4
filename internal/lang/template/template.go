// Package template fills in ${NAME} references.
//
// "$${" stands for a literal "${". Any other "$" is literal too, so prices and
// regular expressions need no escaping. Values are inserted as they are and
// never expanded again.
package template

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/reprise/reprise/internal/limits"
)

// Names lists the names that text refers to, each once, in order of first use.
func Names(text string) ([]string, error) {
	var names []string
	seen := map[string]bool{}
	_, err := Expand(text, func(name string) (string, bool) {
		if !seen[name] {
			seen[name] = true
			names = append(names, name)
		}
		return "", true
	}, nil)
	if err != nil {
		return nil, err
	}
	return slices.Clip(names), nil
}

// Expand replaces each ${NAME} in text with its value from lookup, passed
// through escape unless that is nil. A name that lookup lacks is an error.
func Expand(text string, lookup func(name string) (string, bool), escape func(string) string) (string, error) {
	return ExpandUpTo(limits.TemplateBytes, text, lookup, escape)
}

// ExpandUpTo is Expand with a limit on the result, at which it stops.
func ExpandUpTo(limit int, text string, lookup func(name string) (string, bool), escape func(string) string) (string, error) {
	if len(text) <= limit && !strings.Contains(text, "${") {
		return text, nil
	}
	var out strings.Builder
	for {
		before, after, found := strings.Cut(text, "${")
		if out.Len()+len(before) > limit {
			return "", fmt.Errorf("a template expands to more than the limit of %d bytes", limit)
		}
		out.WriteString(before)
		if !found {
			return out.String(), nil
		}
		if strings.HasSuffix(before, "$") {
			out.WriteByte('{')
			text = after
			continue
		}
		name, rest, closed := strings.Cut(after, "}")
		if !closed {
			return "", fmt.Errorf("%.40q has no closing }; write $${ for a literal ${", "${"+after)
		}
		if !IsName(name) {
			return "", fmt.Errorf("%.40q is not a name: use letters, digits and _, or write $${ for a literal ${", "${"+name+"}")
		}
		value, known := lookup(name)
		if !known {
			return "", fmt.Errorf("${%s} is not defined", name)
		}
		if escape != nil {
			value = escape(value)
		}
		out.WriteString(value)
		text = rest
	}
}

// IsName reports whether name can stand in ${...}: ASCII letters, digits and
// underscores, not starting with a digit, as in a shell.
func IsName(name string) bool {
	for i, c := range []byte(name) {
		letter := c == '_' || 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z'
		if !letter && (i == 0 || c < '0' || c > '9') {
			return false
		}
	}
	return name != ""
}

// EscapeJSON escapes value for use between the quotes of a JSON string.
func EscapeJSON(value string) string {
	var quoted strings.Builder
	encoder := json.NewEncoder(&quoted)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // a string always encodes
	return strings.TrimSuffix(quoted.String()[1:], "\"\n")
}
