package workflow

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/reprise/reprise/internal/limits"
)

// A position counts lines and characters from 1.
type position struct{ line, column int }

func positionOf(node *yaml.Node) position { return position{node.Line, node.Column} }

// A cursor turns offsets, which must not go back, into positions.
type cursor struct {
	text          []byte
	offset        int
	lines, passed int
}

func (c *cursor) at(offset int) position {
	for ; c.offset < min(offset, len(c.text)); c.offset++ {
		if b := c.text[c.offset]; b == '\n' {
			c.lines, c.passed = c.lines+1, 0
		} else if utf8.RuneStart(b) {
			c.passed++
		}
	}
	return position{c.lines + 1, c.passed + 1}
}

// A syntaxError is a fault that keeps a file from being read at all.
type syntaxError struct {
	position
	message string
}

func (e *syntaxError) Error() string { return e.message }

var (
	tooDeep = fmt.Sprintf("values are nested more than %d deep", limits.DocumentNesting)
	tooMany = fmt.Sprintf("there are more than %d values, counting each use of an alias; split the file", limits.DocumentValues)
)

// decodeText returns the UTF-8 text of a file that is within the limits.
func decodeText(data []byte) ([]byte, *syntaxError) {
	if len(data) > limits.FileBytes {
		return nil, &syntaxError{message: fmt.Sprintf("the file is larger than the limit of %d bytes", limits.FileBytes)}
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return nil, &syntaxError{message: err.Error()}
	}
	// A parsed value takes over a hundred bytes, so a flood of them is refused unparsed.
	separators := 0
	for offset := 0; offset < len(text); {
		r, size := utf8.DecodeRune(text[offset:])
		switch {
		case r == 0 || r == utf8.RuneError && size == 1:
			return nil, &syntaxError{(&cursor{text: text}).at(offset), "this is not UTF-8 text; save the file as UTF-8"}
		case r == ',' || r == ':' || r == '[' || r == '{' || r == '-' || r == '?':
			separators++
		}
		offset += size
	}
	if separators > 2*limits.DocumentValues {
		return nil, &syntaxError{message: tooMany}
	}
	return text, nil
}

var (
	likeJSON     = regexp.MustCompile(`^[\s\[]*(\{\s*"|(\{\s*)?/[/*])`)
	slashComment = regexp.MustCompile(`^\s*/[/*]`)
)

const noSlashComments = "a comment cannot begin with // or /*; remove it, or begin it with #"

// eachDocument hands over the documents of a text until visit returns false. JSON has a
// reader of its own, since YAML's does not take all of it: surrogate pairs, for one.
func eachDocument(text []byte, visit func(*yaml.Node) bool) *syntaxError {
	if !likeJSON.Match(text) {
		return eachYAML(text, visit)
	}
	documents, notJSON := readJSON(text)
	if notJSON != nil {
		// YAML would take the comment for a part of the key or value that follows it.
		if notJSON.message == noSlashComments || eachYAML(text, visit) != nil {
			return notJSON
		}
		return nil
	}
	for _, document := range documents {
		if !visit(document) {
			break
		}
	}
	return nil
}

func eachYAML(text []byte, visit func(*yaml.Node) bool) *syntaxError {
	loader, err := yaml.NewLoader(bytes.NewReader(text))
	for err == nil {
		var document yaml.Node
		err = loader.Load(&document)
		if err == nil && len(document.Content) > 0 && !visit(document.Content[0]) {
			return nil
		}
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	fault, ok := errors.AsType[*yaml.LoadError](err)
	if !ok {
		return &syntaxError{message: "invalid YAML: " + err.Error()}
	}
	at, message := position{fault.Mark.Line, fault.Mark.Column}, "invalid YAML: "+fault.Message
	if fault.ContextMsg != "" && fault.ContextMark.Line != at.line {
		message += fmt.Sprintf(" (%s that begins on line %d)", fault.ContextMsg, fault.ContextMark.Line)
	}
	rest := text
	for range fault.Mark.Index { // it counts characters, not bytes
		_, size := utf8.DecodeRune(rest)
		rest = rest[size:]
	}
	switch {
	case bytes.HasPrefix(rest, []byte("\t")):
		message += "; indent with spaces, not tabs"
	case slices.ContainsFunc(linesUpTo(text, at.line), slashComment.Match):
		message += "; " + noSlashComments
	case bytes.HasPrefix(rest, []byte("```")):
		message += "; remove the Markdown fence"
	case slices.ContainsFunc(linesUpTo(text, at.line), noBreakSpace.Match):
		message += "; there is a no-break space, as in text copied from a web page: type an ordinary one"
	case strings.Contains(fault.ContextMsg, "scanning an alias"):
		message += `; put text that begins with "*", such as a cron expression, in quotes`
	case strings.HasPrefix(fault.Message, "mapping values are not allowed"):
		message += `; check the indentation, and put text that holds ": " in quotes`
	}
	return &syntaxError{at, message}
}

// noBreakSpace finds U+00A0 where YAML needs a space: in the indentation, or after a key or a dash.
var noBreakSpace = regexp.MustCompile(`^[ -]*([\w.-]+:)?\x{A0}`)

// linesUpTo returns a line, counted from 1, and the two before it.
func linesUpTo(text []byte, last int) (lines [][]byte) {
	for line := range bytes.Lines(text) {
		last--
		if last < 0 {
			break
		} else if last < 3 {
			lines = append(lines, line)
		}
	}
	return lines
}

// bareTags finds each lone "!". Before a value YAML drops it without a trace, which
// would turn "when: ! done" into its opposite.
func bareTags(text []byte) map[position]bool {
	found, where := map[position]bool{}, cursor{text: text}
	for offset := 0; len(found) < limits.DocumentValues; offset++ {
		next := bytes.Index(text[offset:], []byte("! "))
		if next < 0 {
			break
		}
		offset += next
		found[where.at(offset)] = true
	}
	return found
}

// A jsonReader builds the same nodes from JSON as the YAML loader does from YAML.
type jsonReader struct {
	tokens *json.Decoder
	cursor
}

func readJSON(text []byte) ([]*yaml.Node, *syntaxError) {
	r := jsonReader{json.NewDecoder(bytes.NewReader(text)), cursor{text: text}}
	r.tokens.UseNumber()
	var documents []*yaml.Node
	for len(bytes.TrimLeft(text[r.tokens.InputOffset():], " \t\r\n")) > 0 {
		node, err := r.value(0)
		if errors.Is(err, io.EOF) {
			err = io.ErrUnexpectedEOF
		}
		if err != nil {
			at := r.next()
			if slashComment.Match(text[r.offset:]) {
				return nil, &syntaxError{at, noSlashComments}
			}
			return nil, &syntaxError{at, "invalid JSON: " + err.Error()}
		}
		documents = append(documents, node)
	}
	return documents, nil
}

// next returns the position of the coming token.
func (r *jsonReader) next() position {
	return r.at(len(r.text) - len(bytes.TrimLeft(r.text[r.tokens.InputOffset():], " \t\r\n,:")))
}

func (r *jsonReader) value(depth int) (*yaml.Node, error) {
	if depth > limits.DocumentNesting {
		return nil, errors.New(tooDeep)
	}
	at := r.next()
	token, err := r.tokens.Token()
	if err != nil {
		return nil, err
	}
	node := &yaml.Node{Kind: yaml.ScalarNode, Line: at.line, Column: at.column}
	switch token := token.(type) {
	case string:
		node.Tag, node.Value = tagString, token
	case bool:
		node.Tag, node.Value = tagBool, strconv.FormatBool(token)
	case json.Number:
		node.Tag, node.Value = tagInt, string(token)
		if strings.ContainsAny(node.Value, ".eE") {
			node.Tag = tagFloat
		}
	case json.Delim:
		node.Kind = yaml.SequenceNode
		if token == '{' {
			node.Kind = yaml.MappingNode
		}
		for r.tokens.More() {
			child, err := r.value(depth + 1)
			if err != nil {
				return nil, err
			}
			node.Content = append(node.Content, child)
		}
		_, err = r.tokens.Token()
	default:
		node.Tag, node.Value = tagNull, "null"
	}
	return node, err
}
