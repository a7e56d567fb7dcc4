package webhook

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strconv"
)

// formField begins a body that GitHub sends as a form, as it does by default.
const formField = "payload="

var pathStep = regexp.MustCompile(`[\w-]+`)

// Values returns the text at each path, such as body.commits[0].id, in a JSON body.
// It leaves out those that are missing or null.
func Values(paths map[string]string, body []byte) (map[string]string, error) {
	if len(paths) == 0 {
		return nil, nil
	}
	if bytes.HasPrefix(body, []byte(formField)) {
		form, err := url.ParseQuery(string(body))
		if err != nil {
			return nil, fmt.Errorf("the body is not a form: %w", err)
		}
		body = []byte(form.Get("payload"))
	}
	var root part
	if err := json.Unmarshal(bytes.TrimPrefix(body, []byte("\ufeff")), &root.raw); err != nil {
		return nil, fmt.Errorf("the body is not JSON: %w", err)
	}
	values := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(paths)) {
		found := &root
		for _, step := range pathStep.FindAllString(paths[name], -1)[1:] {
			found = found.child(step)
		}
		if found == nil || string(found.raw) == "null" {
			continue
		}
		var text string
		if json.Unmarshal(found.raw, &text) != nil {
			text = string(found.raw) // a number keeps its digits, and an object stays JSON
		}
		values[name] = text
	}
	return values, nil
}

// part is a JSON value, which is taken apart once, when a path first leads into it.
type part struct {
	raw      json.RawMessage
	children map[string]*part
}

func (p *part) child(step string) *part {
	if p == nil {
		return nil
	}
	if p.children == nil {
		var fields map[string]json.RawMessage
		var items []json.RawMessage
		if json.Unmarshal(p.raw, &fields) != nil {
			_ = json.Unmarshal(p.raw, &items) // any other value has no parts
		}
		p.children = make(map[string]*part, len(fields)+len(items))
		for name, raw := range fields {
			p.children[name] = &part{raw: raw}
		}
		for i, raw := range items {
			p.children[strconv.Itoa(i)] = &part{raw: raw}
		}
	}
	return p.children[step]
}
