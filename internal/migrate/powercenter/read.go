package powercenter

import (
	"bufio"
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/html/charset"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/reprise/reprise/internal/limits"
)

// keptChildren lists, for each element, the children that describe workflows. Sources,
// targets and transformations, which are most of an export, are passed over unstored.
var keptChildren = func() map[string][]string {
	graph := "SCHEDULER TASK SESSION WORKLET TASKINSTANCE WORKFLOWLINK WORKFLOWVARIABLE ATTRIBUTE CONWFRUNINFO METADATAEXTENSION"
	kept := map[string][]string{}
	for parent, children := range map[string]string{
		"": "POWERMART", "POWERMART": "REPOSITORY", "REPOSITORY": "FOLDER",
		"FOLDER":   "SCHEDULER TASK SESSION WORKLET WORKFLOW MAPPING CONFIG",
		"WORKFLOW": graph, "WORKLET": graph,
		"MAPPING": "MAPPINGVARIABLE", "CONFIG": "ATTRIBUTE", "CONFIGREFERENCE": "ATTRIBUTE",
		"SESSION":          "ATTRIBUTE SESSIONCOMPONENT CONFIGREFERENCE",
		"SESSIONCOMPONENT": "TASK VALUEPAIR ATTRIBUTE",
		"TASKINSTANCE":     "ATTRIBUTE VALUEPAIR SESSIONCOMPONENT CONFIGREFERENCE",
		"TASK":             "ATTRIBUTE VALUEPAIR TIMER", "TIMER": "STARTOPTIONS RECURRING",
		"SCHEDULER": "SCHEDULEINFO", "SCHEDULEINFO": "STARTOPTIONS SCHEDULEOPTIONS ENDOPTIONS",
		"SCHEDULEOPTIONS": "RECURRING CUSTOM", "CUSTOM": "DAILYFREQUENCY REPEAT", "REPEAT": "FILTER",
	} {
		kept[parent] = strings.Fields(children)
	}
	return kept
}()

const sessionParameterPattern = `\$(?:Param|(?:DB|App|FTP|Queue|Loader)Connection|(?:Input|Output|Lookup|Bad)File)\w*`

var (
	sessionParameter = regexp.MustCompile(sessionParameterPattern)
	lineEnds         = strings.NewReplacer("\r\n", "\n", "\r", "\n")
)

// elementBytes is about what a kept element costs beside its text.
const elementBytes = 256

// A elementFilter passes on the tokens that matter. encoding/xml reads no DTD and knows only
// the predefined entities, so nothing is ever fetched or expanded.
type elementFilter struct {
	decoder *xml.Decoder
	input   *meter
	kept    *int
	// open holds the kept elements that have not ended, and skipped counts the others.
	open    []string
	skipped int
	// parameters are the session parameters that the open session or instance mentions.
	parameters map[string]bool
	queue      []xml.Token
}

// readExport adds the size of what it keeps to kept.
func readExport(source io.Reader, kept *int) (*export, error) {
	input := &meter{source: source}
	buffered := bufio.NewReader(input)
	head, _ := buffered.Peek(2) // an error comes again with the first read
	marked := slices.ContainsFunc([]string{"\xef\xbb", "\xff\xfe", "\xfe\xff"}, func(mark string) bool { return string(head) == mark })
	if bytes.IndexByte(head, 0) >= 0 {
		return nil, errors.New("this is not XML, or it is UTF-16 without a byte order mark; save it as UTF-8")
	}
	decoder := xml.NewDecoder(transform.NewReader(buffered, unicode.BOMOverride(transform.Nop)))
	decoder.CharsetReader = func(label string, text io.Reader) (io.Reader, error) {
		if marked || strings.HasPrefix(fold(label), "utf-16") { // an editor kept the old declaration
			return text, nil
		}
		return charset.NewReaderLabel(label, text)
	}
	s := &elementFilter{decoder: decoder, input: input, kept: kept, parameters: map[string]bool{}}
	var all export
	for sifted, found := xml.NewTokenDecoder(s), false; ; found = true {
		err := sifted.Decode(&all)
		syntax, malformed := errors.AsType[*xml.SyntaxError](err)
		switch line, _ := decoder.InputPos(); {
		case err == nil:
		case errors.Is(err, io.EOF) && found:
			return &all, nil
		case errors.Is(err, io.EOF):
			return nil, errors.New("this is not a PowerCenter export: it has no POWERMART element")
		case malformed && strings.Contains(syntax.Msg, "entity"): // the message would quote the text
			return nil, fmt.Errorf("line %d: an & begins no entity that XML predefines", line)
		case malformed:
			return nil, fmt.Errorf("line %d: malformed XML: %.200s", line, syntax.Msg)
		default:
			return nil, fmt.Errorf("line %d: %w", line, err)
		}
	}
}

func (s *elementFilter) Token() (xml.Token, error) {
	for len(s.queue) == 0 {
		s.input.inTag = 0
		token, err := s.decoder.Token()
		switch token := token.(type) {
		case xml.StartElement:
			err = s.enter(token)
		case xml.EndElement:
			s.leave(token)
		}
		if err != nil {
			return nil, err
		}
	}
	token := s.queue[0]
	s.queue = s.queue[1:]
	return token, nil
}

func (s *elementFilter) enter(element xml.StartElement) error {
	if len(s.open)+s.skipped >= limits.ExportNesting {
		return fmt.Errorf("elements are nested more than %d deep", limits.ExportNesting)
	}
	if len(s.open) == 0 && element.Name.Local != "POWERMART" {
		return fmt.Errorf("this is not a PowerCenter export: it begins with <%.40s>, not <POWERMART>", element.Name.Local)
	}
	if element.Name.Local != "VALUEPAIR" && slices.ContainsFunc(s.open, isSession) {
		s.collectParameters(element)
	}
	if s.skipped > 0 || !s.wants(element) {
		s.skipped++
	} else {
		*s.kept += elementBytes
		for i, attr := range element.Attr {
			element.Attr[i].Value = lineEnds.Replace(attr.Value)
			*s.kept += len(attr.Value)
		}
		s.open, s.queue = append(s.open, element.Name.Local), append(s.queue, element)
	}
	if *s.kept > limits.ExportKeptBytes {
		return fmt.Errorf("the workflows take more than %d MiB; import fewer at a time", limits.ExportKeptBytes>>20)
	}
	return nil
}

func isSession(element string) bool { return element == "SESSION" || element == "TASKINSTANCE" }

func (s *elementFilter) collectParameters(element xml.StartElement) {
	for _, attr := range element.Attr {
		if !strings.Contains(attr.Value, "$") {
			continue
		}
		for _, name := range sessionParameter.FindAllString(attr.Value, limits.ValuesPerWorkflow) {
			s.parameters[strings.Clone(name)] = true
			*s.kept += len(name) + elementBytes
		}
	}
}

func (s *elementFilter) wants(element xml.StartElement) bool {
	parent := ""
	if len(s.open) > 0 {
		parent = s.open[len(s.open)-1]
	}
	value := func(name string) string {
		if i := slices.IndexFunc(element.Attr, func(a xml.Attr) bool { return a.Name.Local == name }); i >= 0 {
			return element.Attr[i].Value
		}
		return ""
	}
	switch name := element.Name.Local; {
	case !slices.Contains(keptChildren[parent], name):
		return false
	case name == "ATTRIBUTE":
		return keptAttributes[attribute(fold(value("NAME")))]
	case name == "WORKFLOWVARIABLE":
		return flag(value("USERDEFINED")).yes()
	}
	return true
}

// leave gives a session its parameters in the form in which a mapping declares its own.
func (s *elementFilter) leave(element xml.EndElement) {
	if s.skipped > 0 {
		s.skipped--
		return
	}
	if isSession(element.Name.Local) {
		for _, name := range slices.Sorted(maps.Keys(s.parameters)) {
			start := xml.StartElement{Name: xml.Name{Local: "MAPPINGVARIABLE"}, Attr: []xml.Attr{{Name: xml.Name{Local: "NAME"}, Value: name}}}
			s.queue = append(s.queue, start, start.End())
		}
		clear(s.parameters)
	}
	s.open, s.queue = s.open[:len(s.open)-1], append(s.queue, element)
}

// A meter bounds a file, and each token, which the decoder holds whole.
type meter struct {
	source       io.Reader
	total, inTag int64
}

func (m *meter) Read(p []byte) (int, error) {
	switch {
	case m.total > limits.ExportBytes:
		return 0, fmt.Errorf("the file has more than %d GiB", limits.ExportBytes>>30)
	case m.inTag > limits.ExportTagBytes:
		return 0, fmt.Errorf("one tag or text has more than %d MiB", limits.ExportTagBytes>>20)
	}
	n, err := m.source.Read(p)
	m.total, m.inTag = m.total+int64(n), m.inTag+int64(n)
	return n, err
}
