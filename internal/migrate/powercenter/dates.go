package powercenter

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

const defaultDateFormat = "MM/DD/YYYY HH24:MI:SS"

var (
	formatPiece = regexp.MustCompile(`(?is)"[^"]*"|YYYY|YY|RR|MONTH|MON|MM|MI|DDD|DD|DAY|DY|HH24|HH12|HH|SSSSS|SS|\.[MUN]S|[AP]M|.`)
	layouts     = map[string]string{
		"YYYY": "2006", "YY": "06", "RR": "06", "MONTH": "January", "MON": "Jan", "MM": "01", "DDD": "002", "DD": "02",
		"DAY": "Monday", "DY": "Mon", "HH24": "15", "HH12": "03", "HH": "03", "MI": "04", "SS": "05", "AM": "PM", "PM": "PM",
		".MS": ".000", ".US": ".000000", ".NS": ".000000000",
	}
	// dateParts gives the method that reads each part, the layout that ends with it, and its length.
	dateParts = map[string]struct {
		method, layout string
		seconds        int
	}{
		"YY": {"Year", "2006", 0}, "MM": {"Month", "2006-01", 0}, "DD": {"Day", time.DateOnly, 86400},
		"HH": {"Hour", "2006-01-02 15", 3600}, "MI": {"Minute", "2006-01-02 15:04", 60}, "SS": {"Second", time.DateTime, 1},
	}
)

// local shows a time on the clock of the PowerCenter service.
func (t *translator) local(moment formula) string {
	code := moment.within(bindsWhole)
	if zone := t.u.options.Zone; zone != time.UTC {
		return fmt.Sprintf("%s.In(timezone(%q))", code, zone)
	}
	return code
}

func (t *translator) parseDate(text formula, layout string) formula {
	return whole(asTime, "date(%s, %q, %q)", text, layout, t.u.options.Zone)
}

// parseDefaultDate reads the default format, in which the time of day is optional.
func (t *translator) parseDefaultDate(text formula) formula {
	return whole(asTime, `date(%[1]s, len(%[1]s) > 10 ? "1/2/2006 15:04:05" : "1/2/2006", %q)`, text, t.u.options.Zone)
}

const dateSeparators = " -/,.;:_"

// layoutsOf returns Go's layouts for a format, with its quoted texts between them.
func (t *translator) layoutsOf(format string) []string {
	pieces := []string{""}
	for _, piece := range formatPiece.FindAllString(format, -1) {
		layout, found := layouts[strings.ToUpper(piece)]
		switch {
		case found:
			pieces[len(pieces)-1] += layout
		case len(piece) > 1 && piece[0] == '"':
			pieces = append(pieces, piece[1:len(piece)-1], "")
		case len(piece) == 1 && strings.IndexByte(dateSeparators, piece[0]) >= 0:
			pieces[len(pieces)-1] += piece
		default:
			t.failf("a date format has a part that is not supported")
		}
	}
	return pieces
}

func (t *translator) formatDate(moment formula, format string) formula {
	result := textOf("")
	for i, piece := range t.layoutsOf(format) {
		part := textOf(piece)
		if i%2 == 0 {
			part = whole(asText, "%s.Format(%q)", t.local(moment), piece)
		}
		if result.is(textOf("")) && piece != "" {
			result = part
		} else if piece != "" {
			result = t.bounded(certain(infix(asText, result, "+", part, bindsSum))).formula
		}
	}
	return result
}

func (t *translator) dateFunction(name string, args []operand) (result formula, found bool) {
	moment := func(i int) formula { return t.as(asTime, args[i]) }
	switch (signature{name, len(args)}) {
	case signature{"SYSTIMESTAMP", 0}, signature{"SYSTIMESTAMP", 1}:
		return whole(asTime, "now()"), true
	case signature{"TO_CHAR", 2}:
		return t.formatDate(moment(0), t.literal(args[1])), true
	case signature{"TO_DATE", 2}:
		return t.parseDate(t.as(asText, args[0]), strings.Join(t.layoutsOf(t.literal(args[1])), "")), true
	case signature{"ADD_TO_DATE", 3}:
		return t.addToDate(moment(0), t.datePart(args[1]), t.as(asInt, args[2])), true
	case signature{"GET_DATE_PART", 2}:
		return whole(asInt, "int(%s.%s())", t.local(moment(0)), dateParts[t.datePart(args[1])].method), true
	case signature{"LAST_DAY", 1}:
		return whole(asTime, "%[1]s.AddDate(0, 1, -%[1]s.Day())", t.local(moment(0))), true
	case signature{"DATE_COMPARE", 2}:
		return choose(compare(moment(0), "<", moment(1)), intOf(-1), choose(compare(moment(0), ">", moment(1)), intOf(1), intOf(0))), true
	case signature{"DATE_DIFF", 3}:
		// Both are read off the clock, so that a day is a day when the offset changes.
		reading := func(i int) string { return fmt.Sprintf("date(%s.Format(%q))", t.local(moment(i)), time.DateTime) }
		seconds := dateParts[t.datePart(args[2])].seconds
		return whole(asFloat, "(%s.Sub(%s).Seconds() / %d)", reading(0), reading(1), seconds), seconds > 0
	case signature{"TRUNC", 1}, signature{"TRUNC", 2}:
		if args[0].kind != asTime {
			break
		}
		layout := time.DateOnly
		if len(args) == 2 {
			layout = dateParts[t.datePart(args[1])].layout
		}
		return t.parseDate(whole(asText, "%s.Format(%q)", t.local(moment(0)), layout), layout), true
	}
	return formula{}, false
}

func (t *translator) addToDate(moment formula, part string, amount formula) formula {
	switch part {
	case "DD":
		return whole(asTime, "%s.AddDate(0, 0, %s)", t.local(moment), amount)
	case "YY":
		amount = infix(asInt, amount, "*", intOf(12), bindsProduct)
		fallthrough
	case "MM": // a date that the month lacks becomes its last day
		return whole(asTime, "min(%[1]s.AddDate(0, %[2]s, 0), %[1]s.AddDate(0, %[2]s + 1, -%[1]s.Day()))", t.local(moment), amount.within(bindsSum))
	}
	unit := strconv.Itoa(dateParts[part].seconds) + "s"
	return whole(asTime, "%s.Add(duration(%q) * %s)", moment.within(bindsWhole), unit, amount.within(bindsPrefix))
}
