package crontab

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/reprise/reprise/internal/migrate/importer"
)

// The checks here change no workflow. Each reports a line that is valid, and yet will
// hardly do what its author meant.

var (
	// accounts are users of system crontabs after whom no common program is named.
	accounts = []string{"root", "nobody", "www-data", "apache", "daemon", "postgres", "oracle", "munin", "ubuntu", "ec2-user"}
	programs = []string{"echo", "curl", "wget", "find", "rm", "cp", "mv", "tar", "rsync", "sudo", "docker", "run-parts", "date"}

	sixthField       = regexp.MustCompile(`(?i)^(\?|[\d,/-]+|(sun|mon|tue|wed|thu|fri|sat)([,-]\w{3})*)$`)
	secondAssignment = regexp.MustCompile(`[\s;][A-Z_][A-Z\d_]*=`)
	expansion        = regexp.MustCompile("\\$[A-Za-z_{(]|`|(^|:)~(/|:|$)")
	trailingComment  = regexp.MustCompile(`\s#`)
)

// checkSetting takes the value as it was written, with its quotes.
func (c *converter) checkSetting(written string) {
	value := unquote(written)
	if expansion.MatchString(value) {
		c.note(importer.ToDo, "a $NAME, ~ or `command` in a setting stays as text, as in cron; write the value out")
	}
	switch {
	case value != written && !strings.Contains(value, written[:1]): // one pair of quotes holds it all
	case secondAssignment.MatchString(written):
		c.note(importer.ToDo, "the line sets one name, and what looks like a second setting is part of its value, as in cron; give each a line")
	case trailingComment.MatchString(written):
		c.note(importer.ToDo, "what looks like a comment is part of the value, as in cron; give it a line of its own")
	case strings.IndexAny(written, `"'`) == 0:
		c.note(importer.ToDo, "the quotes do not enclose the whole value; check what it has become")
	}
}

func (c *converter) checkJob(e entry) {
	c.checkColumns(e)
	c.checkCommand(e)
	if fields := strings.Fields(e.times); len(fields) == 5 {
		c.checkTimes(fields[0], fields[1], fields[2], fields[4])
	}
}

func (c *converter) checkColumns(e entry) {
	first, rest := cutField(e.command)
	systemFile := strings.HasSuffix(c.file, "etc/crontab") || path.Base(path.Dir(c.file)) == "cron.d"
	switch {
	case c.system:
		if launchers.MatchString(e.user) || slices.Contains(preludes, e.user) || slices.Contains(programs, e.user) {
			c.note(importer.ToDo, "the user looks like the start of the command; leave out --system for a user's crontab")
		}
	case rest == "":
	case sixthField.MatchString(first):
		c.note(importer.ToDo, "the command begins with what looks like a sixth time field; a crontab has five, without seconds or years")
	case slices.Contains(accounts, first) || systemFile && userName.MatchString(first):
		c.note(importer.ToDo, "this looks like a system crontab, and the user's name would be run as the command; import it with --system")
	}
}

func (c *converter) checkCommand(e entry) {
	if e.cutAtPercent {
		c.note(importer.ToDo, `a bare %% ends the command and the rest is its input, as in cron; for a percent sign, as in a date's format, write \%%`)
	}
	shell, interpreter := importer.InspectShell(e.command), path.Base(cmp.Or(c.env["SHELL"], defaultShell))
	if shell.Malformed && !e.cutAtPercent && (interpreter == "sh" || interpreter == "bash") {
		c.note(importer.ToDo, "a shell cannot read the command; look for a quote or bracket that is not closed")
	}
	if shell.NeedsBash && interpreter == "sh" {
		c.note(importer.ToDo, "the command needs bash, which /bin/sh may not be; put SHELL=/bin/bash above it")
	}
	if shell.Background {
		c.note(importer.ToDo, "what the command starts with & is ended soon after the command itself; remove the &, or leave a server to the service manager")
	}
	if shell.Calls("flock", "run-one", "lockrun") {
		c.note(importer.ToDo, "the command's lock holds on one host, and the next run may be on another; set overlap: skip")
	}
	if strings.HasSuffix(e.command, `\`) {
		c.note(importer.ToDo, "a backslash does not continue a line of a crontab")
	}
}

func (c *converter) checkTimes(minute, hour, day, weekday string) {
	if minute == "*" && hour != "*" && !strings.Contains(hour, "-") {
		c.note(importer.ToDo, "the job runs in every minute of its hours, as in cron; for one run in each, give a minute")
	}
	if unevenStep(minute, 60) || unevenStep(hour, 24) {
		c.note(importer.ToDo, "the step begins afresh each hour or day, as in cron, so the gaps are uneven; `every` keeps them even")
	}
	if strings.IndexAny(day, "*?") != 0 && strings.IndexAny(weekday, "*?") != 0 {
		c.note(importer.ToDo, "the job runs on its days of the month and also on its weekdays, as in cron; the first Monday is * and MON#1")
	}
}

func unevenStep(field string, cycle int) bool {
	text, stepped := strings.CutPrefix(field, "*/")
	step, _ := strconv.Atoi(text)
	return stepped && step > 0 && cycle%step != 0
}
