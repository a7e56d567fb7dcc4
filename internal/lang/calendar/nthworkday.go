package calendar

import (
	"regexp"
	"slices"
)

var workdayEntry = regexp.MustCompile(`^(?:the )?(?:(\d\d?)(?:st|nd|rd|th)?|([a-z]+))(?:[ -](?:to[ -])?(last))? (?:work(?:ing)?|business) ?day$`)

var ordinalWords = []string{"first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth", "tenth"}

// nthWorkday is an entry of repeat.on such as "4th workday" or "2nd last workday".
type nthWorkday struct {
	n       int
	fromEnd bool
}

// readNthWorkday reads a tidy entry.
func readNthWorkday(entry string) (nthWorkday, bool) {
	match := workdayEntry.FindStringSubmatch(entry)
	if match == nil {
		return nthWorkday{}, false
	}
	number, word, fromEnd := match[1], match[2], match[3] != ""
	if word == "last" {
		return nthWorkday{1, true}, !fromEnd
	}
	n := max(digits(number), slices.Index(ordinalWords, word)+1)
	return nthWorkday{n, fromEnd}, 1 <= n && n <= 31
}

// NamesWorkday reports whether an entry of repeat.on counts working days.
func NamesWorkday(entry string) bool {
	_, ok := readNthWorkday(tidy(entry))
	return ok
}

func (n nthWorkday) String() string {
	switch {
	case !n.fromEnd:
		return "the " + ordinal(n.n) + " working day"
	case n.n == 1:
		return "the last working day"
	}
	return "the " + ordinal(n.n) + " last working day"
}

// workdayPlaces picks working days of a week or a month, counted from either end.
type workdayPlaces struct{ fromStart, fromEnd bitSet }

// add reports whether a tidy entry names a working day, of at most the given number.
func (p *workdayPlaces) add(entry string, most int) bool {
	nth, ok := readNthWorkday(entry)
	switch {
	case !ok || nth.n > most:
		return false
	case nth.fromEnd:
		p.fromEnd |= 1 << nth.n
	default:
		p.fromStart |= 1 << nth.n
	}
	return true
}

// has reports whether a working day is picked among the days from first to last. The
// working day at which the count runs out stands in for all the numbers beyond it.
func (p workdayPlaces) has(w *Workdays, day, first, last int64) bool {
	if p == (workdayPlaces{}) {
		return false
	}
	before, after := w.count(first, day-1), w.count(day+1, last)
	return p.fromStart.has(before+1) || after == 0 && p.fromStart>>(before+1) != 0 ||
		p.fromEnd.has(after+1) || before == 0 && p.fromEnd>>(after+1) != 0
}

func (w *Workdays) count(first, last int64) (n int) {
	for day := first; day <= last; day++ {
		if w.has(day) {
			n++
		}
	}
	return n
}

func (w weekly) hasWorkday(workdays *Workdays, day int64) bool {
	monday := 7*weekOf(day) - 3
	return (weekOf(day)-w.originWeek)%w.period == 0 && w.workdays.has(workdays, day, monday, monday+6)
}

func (m *monthly) hasWorkday(workdays *Workdays, day int64) bool {
	d := dateOf(day)
	first := day - int64(d.day-1)
	return (monthOf(d)-m.originMonth)%m.period == 0 && m.workdays.has(workdays, day, first, first+int64(d.monthLength()-1))
}
