package crontab

import (
	"errors"
	"regexp"
	"strings"
)

// No error here quotes a line: a field too few would put part of a command in its place.

var (
	setting = regexp.MustCompile(`^("[^"=]*"|'[^'=]*'|[^\s=]+)[ \t]*=[ \t]*(.*)$`)
	// timeField accepts what any cron might, so that a form that Reprise lacks is reported as such.
	timeField = regexp.MustCompile(`(?i)^([\d*?,/~#LW-]|(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec|sun|mon|tue|wed|thu|fri|sat)[a-z]{0,6})+$`)
	shorthand = regexp.MustCompile(`(?i)^@(reboot|yearly|annually|monthly|weekly|daily|midnight|hourly)$`)
	userName  = regexp.MustCompile(`^\w[\w.@-]{0,63}\$?$`)
)

// parseSetting reads "name = value", either of which may be quoted to keep its blanks.
// The value is returned with its quotes.
func parseSetting(line string) (name, value string, ok bool) {
	parts := setting.FindStringSubmatch(line)
	if parts == nil {
		return "", "", false
	}
	return unquote(parts[1]), strings.TrimRight(parts[2], " \t"), true
}

func unquote(text string) string {
	if n := len(text); n >= 2 && text[0] == text[n-1] && (text[0] == '"' || text[0] == '\'') {
		return text[1 : n-1]
	}
	return text
}

// entry is a line that schedules a command.
type entry struct {
	times, user string
	command     string
	// input is what follows the first bare %.
	input        string
	cutAtPercent bool
}

func parseEntry(line string, system bool) (e entry, err error) {
	// In cronie a leading - keeps the job out of syslog, and -n mails only on failure.
	rest := strings.TrimPrefix(line, "-")
	var fields []string
	for len(fields) < 5 {
		var field string
		field, rest = cutField(rest)
		fields = append(fields, field)
		if len(fields) == 1 && shorthand.MatchString(field) {
			break
		}
		if !timeField.MatchString(field) {
			return e, errors.New("expected NAME=value, or five time fields or a shorthand such as @daily before the command")
		}
	}
	e.times = strings.Join(fields, " ")
	if system {
		e.user, rest = cutField(rest)
		if !userName.MatchString(e.user) {
			return e, errors.New("expected a user name after the times; leave out --system for a user's crontab")
		}
	}
	e.command, e.input, e.cutAtPercent = splitAtPercent(strings.TrimPrefix(rest, "-n "))
	e.command = strings.TrimSpace(e.command)
	switch {
	case e.command == "":
		return e, errors.New("there is no command")
	case strings.HasPrefix(e.command, "*"):
		return e, errors.New("there are more than five time fields")
	}
	return e, nil
}

func cutField(text string) (field, rest string) {
	end := strings.IndexAny(text, " \t")
	if end < 0 {
		return text, ""
	}
	return text[:end], strings.TrimLeft(text[end:], " \t")
}

// splitAtPercent applies cron's rule: a bare % is a newline, the first ends the command,
// and \% is a percent sign. Quotes mean nothing to it.
func splitAtPercent(text string) (command, input string, cut bool) {
	var out strings.Builder
	for i := 0; i < len(text); i++ {
		switch {
		case strings.HasPrefix(text[i:], `\%`):
			out.WriteByte('%')
			i++
		case strings.HasPrefix(text[i:], `\\`):
			out.WriteString(`\\`)
			i++
		case text[i] == '%':
			out.WriteByte('\n')
		default:
			out.WriteByte(text[i])
		}
	}
	command, input, cut = strings.Cut(out.String(), "\n")
	if input != "" && !strings.HasSuffix(input, "\n") {
		input += "\n"
	}
	return command, input, cut
}
