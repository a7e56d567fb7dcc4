package calendar

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/robfig/cron/v3"
)

// cronField describes one position of a cron expression.
type cronField struct {
	name      string
	low, high int
	// cycle is how many distinct values the field has, and so its widest step.
	cycle int
	named func(word string) (int, bool)
	usage string
}

var (
	secondField = cronField{name: "second", high: 59, cycle: 60, usage: "0-59"}
	minuteField = cronField{name: "minute", high: 59, cycle: 60, usage: "0-59"}
	hourField   = cronField{name: "hour", high: 23, cycle: 24, usage: "0-23"}
	dateField   = cronField{name: "day of the month", low: 1, high: 31, cycle: 31, usage: "1-31, L, L-2, 15W or LW"}
	monthField  = cronField{name: "month", low: 1, high: 12, cycle: 12, usage: "1-12 or JAN-DEC",
		named: func(word string) (int, bool) { month, ok := monthNamed(word); return int(month), ok }}
	weekdayField = cronField{name: "weekday", high: 7, cycle: 7, usage: "0-7, SUN-SAT, 5#3 or 5L",
		named: func(word string) (int, bool) { weekday, ok := weekdayNamed(word); return int(weekday), ok }}
)

// rangeParser expands a range and step. Its seconds field is wide enough for every
// other, weekday 7 included. It takes some malformed text silently and panics on
// other, so it is only given items that have been checked.
var rangeParser = cron.NewParser(cron.Second)

func (f *cronField) invalid(item string) error {
	return fmt.Errorf("%q is not a valid %s: use %s, or *, a range (a-b), a step (*/n) or a list", item, f.name, f.usage)
}

// value reads one number or name.
func (f *cronField) value(text string) (int, bool) {
	if n, err := strconv.ParseUint(text, 10, 8); err == nil {
		return int(n), f.low <= int(n) && int(n) <= f.high
	}
	if f.named == nil {
		return 0, false
	}
	return f.named(text)
}

// into returns a function that adds one item of a list to set.
func (f *cronField) into(set *bitSet) func(item string) error {
	return func(item string) error {
		span, stepText, stepped := strings.Cut(item, "/")
		low, high, ok := f.bounds(span, stepped)
		step := uint64(1)
		if stepped {
			var err error
			step, err = strconv.ParseUint(stepText, 10, 32)
			ok = ok && err == nil
		}
		switch {
		case !ok:
			return f.invalid(item)
		case step == 0:
			return fmt.Errorf("the step in %q is zero: it must be at least 1", item)
		case step > uint64(f.cycle):
			return fmt.Errorf("the step in %q is wider than the %s field, which has %d values: use `every` or `repeat` for such an interval",
				item, f.name, f.cycle)
		case low > high:
			return fmt.Errorf("the %s range %q is reversed: to wrap around, write %s", f.name, item, f.wrapped(low, high, int(step)))
		}
		parsed, err := rangeParser.Parse(fmt.Sprintf("%d-%d/%d", low, high, step))
		if err != nil {
			return fmt.Errorf("%s: %w", f.name, err)
		}
		*set |= bitSet(parsed.(*cron.SpecSchedule).Second)
		return nil
	}
}

// wrapped spells a range that runs past the end of the field as a list that means the same.
func (f *cronField) wrapped(low, high, step int) string {
	if step == 1 {
		return fmt.Sprintf("%d-%d,%d-%d", low, f.high, f.low, high)
	}
	var values []string
	for n := low; n <= high+f.cycle; n += step {
		values = append(values, strconv.Itoa(f.low+(n-f.low)%f.cycle))
	}
	return strings.Join(values, ",")
}

// bounds reads "*", "a" or "a-b". With a step, "a" runs to the end of the field.
func (f *cronField) bounds(span string, stepped bool) (low, high int, ok bool) {
	end := f.low + f.cycle - 1
	if span == "*" || span == "?" {
		return f.low, end, true
	}
	lowText, highText, ranged := strings.Cut(span, "-")
	low, ok = f.value(lowText)
	switch {
	case ok && ranged:
		high, ok = f.value(highText)
		if low > 0 && abbreviates(highText, "sunday") {
			high = 7 // as in MON-SUN
		}
		return low, high, ok
	case stepped:
		return low, max(low, end), ok
	}
	return low, low, ok
}
