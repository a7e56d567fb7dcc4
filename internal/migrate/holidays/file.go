package holidays

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode"

	ics "github.com/arran4/golang-ical"
	encoding "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/reprise/reprise/internal/lang/calendar"
	"github.com/reprise/reprise/internal/limits"
)

func parse(data []byte) (*ics.Calendar, error) {
	if len(data) > limits.HolidayFileBytes {
		return nil, fmt.Errorf("the file is larger than the limit of %d MiB", limits.HolidayFileBytes>>20)
	}
	text, _, err := transform.Bytes(encoding.BOMOverride(encoding.UTF8.NewDecoder()), data)
	if err != nil {
		return nil, err
	}
	text = bytes.TrimSpace(text)
	if !bytes.ContainsRune(text, '\n') { // the library ends a line only at LF
		text = bytes.ReplaceAll(text, []byte("\r"), []byte("\n"))
	}
	upper := bytes.ToUpper(text)
	switch {
	case !bytes.HasPrefix(upper, []byte("BEGIN:VCALENDAR")):
		return nil, errors.New("this is not an iCalendar file, which begins with BEGIN:VCALENDAR")
	case !bytes.HasSuffix(upper, []byte("END:VCALENDAR")):
		// The library takes a file that stops between two events for a whole one.
		return nil, errors.New("the file does not end with END:VCALENDAR, so it may have been cut short")
	}
	// A file may hold several calendars, one after the other, and the library reads only one.
	whole, from := &ics.Calendar{}, 0
	for _, end := range calendarEnd.FindAllIndex(text, -1) {
		part, err := ics.ParseCalendarWithOptions(bytes.NewReader(bytes.TrimSpace(text[from:end[1]])),
			ics.WithPropertyParser(parseLine), ics.WithUnknownPropertyHandler(ics.AcceptUnknownPropertyHandler))
		if err != nil {
			return nil, err
		}
		whole.CalendarProperties = append(whole.CalendarProperties, part.CalendarProperties...)
		whole.Components, from = append(whole.Components, part.Components...), end[1]
	}
	return whole, nil
}

var calendarEnd = regexp.MustCompile(`(?i)[\r\n]END:VCALENDAR`)

var parseProperty = ics.FallbackParser(ics.LooseParser)

// parseLine puts names in capitals: the format allows any case, and the library only that.
func parseLine(line ics.ContentLine) (*ics.BaseProperty, error) {
	property, err := parseProperty(line)
	if property == nil {
		return nil, err
	}
	property.IANAToken, property.Value = strings.ToUpper(property.IANAToken), strings.TrimSpace(property.Value)
	if property.IANAToken == "BEGIN" || property.IANAToken == "END" {
		property.Value = strings.ToUpper(property.Value)
	}
	return property, err
}

func (r *reader) readHeading(file *ics.Calendar) {
	for _, p := range file.CalendarProperties {
		switch {
		case p.IANAToken == string(ics.PropertyXWRCalName):
			r.Calendar.Description = oneLine(p.Value)
		case p.IANAToken == string(ics.PropertyXWRTimezone) && r.Zone == nil:
			r.Zone, _ = calendar.Zone(p.Value) // without it, an event that needs one is reported
		}
	}
}

func valueOf(e *ics.VEvent, name ics.ComponentProperty) string {
	if p := e.GetProperty(name); p != nil {
		return p.Value
	}
	return ""
}

func titleOf(e *ics.VEvent) string { return oneLine(valueOf(e, ics.ComponentPropertySummary)) }

func oneLine(text string) string {
	words := strings.FieldsFunc(text, func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) })
	return fmt.Sprintf("%.120s", strings.Join(words, " "))
}
