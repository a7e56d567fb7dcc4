package cli

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/pflag"
	"go.yaml.in/yaml/v4"

	"github.com/reprise/reprise/internal/lang/nearest"
	"github.com/reprise/reprise/internal/server/peertls"
)

// readConfigFile sets, from a YAML file, the flags that neither the command line nor the
// environment has set.
func readConfigFile(path string, flags *pflag.FlagSet) error {
	text, err := peertls.ReadText(path)
	if err != nil {
		return err
	}
	settings, err := onlyDocument(text)
	if fault, ok := errors.AsType[*yaml.LoadError](err); ok {
		return fmt.Errorf("%s:%d:%d: invalid YAML: %s%s", path, fault.Mark.Line, fault.Mark.Column, fault.Message, pastingHint(text))
	} else if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	} else if settings == nil {
		return nil
	}
	var known []string
	flags.VisitAll(func(flag *pflag.Flag) {
		if flag.Annotations[envAnnotation] != nil && flag.Name != "config" {
			known = append(known, flag.Name)
		}
	})
	var failures []error
	fail := func(at *yaml.Node, format string, args ...any) {
		failures = append(failures, fmt.Errorf("%s:%d:%d: %s", path, at.Line, at.Column, fmt.Sprintf(format, args...)))
	}
	seen := map[string]bool{}
	for pair := range slices.Chunk(settings.Content, 2) {
		key, value := pair[0], pair[1]
		name := strings.ReplaceAll(strings.ToLower(key.Value), "_", "-")
		switch {
		case !slices.Contains(known, name):
			fail(key, "unknown key %.80q%s", key.Value, nearest.Hint(name, slices.Values(known)))
		case seen[name]:
			fail(key, "%s is given twice", name)
		case !flags.Changed(name):
			if err := setFromYAML(flags.Lookup(name).Value, value); err != nil {
				fail(value, "%s: %v", name, err)
			}
		}
		seen[name] = true
	}
	return errors.Join(failures...)
}

// pastingHint names what pasting brings in, and the parser's message does not.
func pastingHint(text []byte) string {
	switch {
	case bytes.Contains(text, []byte("```")):
		return "; remove the Markdown fence"
	case bytes.ContainsAny(text, "\t\u00a0"):
		return "; replace tabs and no-break spaces with plain spaces"
	}
	return ""
}

// onlyDocument returns the file's mapping, or nil if the file is empty.
func onlyDocument(text []byte) (settings *yaml.Node, err error) {
	loader, err := yaml.NewLoader(bytes.NewReader(text))
	for err == nil {
		var document yaml.Node
		err = loader.Load(&document)
		if err != nil || len(document.Content) == 0 || document.Content[0].ShortTag() == "!!null" {
			continue
		}
		if settings != nil {
			return nil, errors.New("there is more than one YAML document")
		}
		settings = document.Content[0]
		if settings.Kind != yaml.MappingNode {
			return nil, errors.New("write the settings as lines of key: value, as in data-dir: /var/lib/reprise")
		}
	}
	if errors.Is(err, io.EOF) {
		return settings, nil
	}
	return nil, err
}

func setFromYAML(flag pflag.Value, value *yaml.Node) error {
	value = unaliased(value)
	pairs, takesPairs := flag.(*pairsFlag)
	_, takesList := flag.(pflag.SliceValue)
	switch {
	case value.ShortTag() == "!!null":
		return nil
	case value.Kind == yaml.ScalarNode:
		return setScalar(flag, value)
	case value.Kind == yaml.SequenceNode && (takesList || takesPairs):
		for _, item := range value.Content {
			item = unaliased(item)
			if item.Kind != yaml.ScalarNode {
				return errors.New("each item must be a single value")
			}
			if err := flag.Set(item.Value); err != nil {
				return err
			}
		}
	case value.Kind == yaml.MappingNode && takesPairs:
		for pair := range slices.Chunk(value.Content, 2) {
			item := unaliased(pair[1])
			if item.Kind != yaml.ScalarNode {
				return fmt.Errorf("%s must have a single value", pair[0].Value)
			}
			if err := pairs.add(pair[0].Value, item.Value); err != nil {
				return err
			}
		}
	default:
		return errors.New("it takes a single value")
	}
	return nil
}

func setScalar(flag pflag.Value, value *yaml.Node) error {
	text := value.Value
	if on := false; flag.Type() == "bool" && value.Decode(&on) == nil {
		text = fmt.Sprint(on) // YAML also has yes and no
	}
	err := flag.Set(text)
	if wanted := typeWords[flag.Type()]; err != nil && wanted != "" {
		return fmt.Errorf("%.80q is not %s", text, wanted)
	}
	return err
}

var typeWords = map[string]string{
	"bool": "true or false", "int": "a whole number", "uint64": "a whole number", "duration": "a duration such as 30s or 5m",
}

func unaliased(node *yaml.Node) *yaml.Node {
	if node.Alias != nil {
		return node.Alias
	}
	return node
}
