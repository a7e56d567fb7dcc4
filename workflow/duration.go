package workflow

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/reprise/reprise/internal/limits"
)

// Duration is written as in "90s", "1h30m" or "7d". It is a whole number of
// milliseconds, and a day is 24 hours.
type Duration time.Duration

const durationDay = 24 * time.Hour

// String returns the duration in its largest units, as in "1d12h" or "1m30s".
func (d Duration) String() string {
	rest := time.Duration(d)
	if rest < time.Minute {
		return rest.String()
	}
	var text string
	for _, unit := range [...]struct {
		size   time.Duration
		letter string
	}{{durationDay, "d"}, {time.Hour, "h"}, {time.Minute, "m"}} {
		if rest >= unit.size {
			text += strconv.FormatInt(int64(rest/unit.size), 10) + unit.letter
			rest %= unit.size
		}
	}
	if rest > 0 {
		text += rest.String()
	}
	return text
}

// MarshalText implements encoding.TextMarshaler.
func (d Duration) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

var leadingDays = regexp.MustCompile(`^(\d+(?:\.\d+)?)d(\d.*)?$`)

// UnmarshalText implements encoding.TextUnmarshaler. It ignores spaces and letter case.
func (d *Duration) UnmarshalText(text []byte) error {
	rest := strings.ToLower(strings.Join(strings.Fields(string(text)), ""))
	var days float64
	if match := leadingDays.FindStringSubmatch(rest); match != nil {
		days, _ = strconv.ParseFloat(match[1], 64) // too many digits give +Inf, refused below
		rest = "0s" + match[2]
	}
	parsed, err := time.ParseDuration(rest)
	if err != nil {
		return fmt.Errorf("%.40q is not a duration; write a number and a unit (ms, s, m, h, d), as in 90s or 1h30m", text)
	}
	if days*float64(durationDay)+float64(parsed) > float64(limits.LongestDuration) {
		return fmt.Errorf("%.40q is longer than the limit of %v", text, Duration(limits.LongestDuration))
	}
	total := Duration(parsed + time.Duration(days*float64(durationDay)).Round(time.Millisecond))
	if err := total.check(); err != nil {
		return err
	}
	*d = total
	return nil
}

func (d Duration) check() error {
	switch value := time.Duration(d); {
	case value < 0:
		return fmt.Errorf("%v is negative", d)
	case value > limits.LongestDuration:
		return fmt.Errorf("%v is longer than the limit of %v", d, Duration(limits.LongestDuration))
	case value%time.Millisecond != 0:
		return fmt.Errorf("%v is not a whole number of milliseconds", d)
	}
	return nil
}
