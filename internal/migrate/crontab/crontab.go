// Package crontab turns a crontab, as crontab(5) defines it, into workflows.
package crontab

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/reprise/reprise/internal/lang/calendar"
	"github.com/reprise/reprise/internal/lang/template"
	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/migrate/importer"
	"github.com/reprise/reprise/workflow"
)

// converter holds the settings that are in force at one line.
type converter struct {
	options importer.Options
	system  bool
	result  importer.Result
	names   map[string]int

	file, where string
	env         map[string]string
	zone        *time.Location
	jitter      workflow.Duration
	mailTo      []string
	// unusedSetting is the place of the first setting below the latest job.
	unusedSetting string
}

// Import converts the crontab in data. A system crontab has a user after each job's times.
// Neither its errors nor its report quote a command.
func Import(file string, data []byte, system bool, options importer.Options) (*importer.Result, error) {
	if len(data) > limits.CrontabBytes {
		return nil, fmt.Errorf("%s is larger than the limit of %d bytes", file, limits.CrontabBytes)
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	c := &converter{options: options, system: system, names: map[string]int{}, file: file, env: map[string]string{}, zone: options.Zone}
	var comment string
	lines := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(text))
	for i, line := range strings.Split(lines, "\n") {
		c.where = fmt.Sprintf("%s:%d", file, i+1)
		line = strings.TrimLeft(line, " \t")
		if remark, isComment := strings.CutPrefix(line, "#"); isComment {
			comment = describe(remark)
			continue
		}
		if err := c.read(line, comment); err != nil {
			return nil, fmt.Errorf("%s: %w", c.where, err)
		}
		comment = ""
	}
	if c.unusedSetting != "" {
		c.result.Report.Addf(importer.Dropped, c.unusedSetting, "the settings from here on, since a setting holds only for the jobs below it")
	}
	return &c.result, nil
}

// describe makes the comment above a job its description, unless it is a job or a column heading.
func describe(remark string) string {
	remark = strings.TrimSpace(strings.TrimLeft(remark, "#"))
	if _, err := parseEntry(remark, false); err == nil || strings.Contains(remark, "dom mon dow") {
		return ""
	}
	return strings.ToValidUTF8(remark, "\uFFFD")
}

func (c *converter) read(line, comment string) error {
	switch {
	case strings.TrimSpace(line) == "":
		return nil
	case !utf8.ValidString(line) || strings.ContainsRune(line, 0):
		return errors.New("the line is not UTF-8 text; convert the file, as with iconv")
	case len(c.result.Workflows) >= limits.CrontabJobs || len(c.env) > limits.CrontabSettings:
		return fmt.Errorf("a crontab has at most %d jobs and %d settings", limits.CrontabJobs, limits.CrontabSettings)
	}
	if name, value, isSetting := parseSetting(line); isSetting {
		c.checkSetting(value)
		c.unusedSetting = cmp.Or(c.unusedSetting, c.where)
		return c.set(name, unquote(value))
	}
	e, err := parseEntry(line, c.system)
	if err != nil {
		return err
	}
	c.unusedSetting = ""
	return c.addJob(e, comment)
}

func (c *converter) set(name, value string) (err error) {
	switch name {
	case "CRON_TZ":
		c.zone = c.options.Zone
		if value != "" {
			c.zone, err = calendar.Zone(value)
		}
		return err
	case "MAILTO":
		c.setMailTo(value)
	case "RANDOM_DELAY":
		minutes, err := strconv.ParseUint(value, 10, 16)
		if err != nil {
			return errors.New("RANDOM_DELAY must be a number of minutes")
		}
		c.jitter = workflow.Duration(time.Duration(minutes) * time.Minute)
		c.note(importer.Changed, "RANDOM_DELAY is now jitter, which differs for each run")
	case "MAILFROM", "CONTENT_TYPE", "CONTENT_TRANSFER_ENCODING":
		c.note(importer.Dropped, "%s: mail is plain text from the node's --smtp-from", name)
	case "LOGNAME":
		c.note(importer.Dropped, "LOGNAME cannot be set in a crontab")
	default:
		if !template.IsName(name) || strings.HasPrefix(name, "REPRISE_") {
			c.note(importer.Dropped, "a setting whose name is reserved, or which a shell cannot read")
			return nil
		}
		c.env[name] = value
		if name == "TZ" {
			c.note(importer.ToDo, "TZ reaches the commands and, as in most crons, does not move their times; if it did in yours, give --timezone")
		}
	}
	return nil
}

func (c *converter) note(effect importer.Effect, format string, args ...any) {
	c.result.Report.Addf(effect, c.where, format, args...)
}

// noteOnce is for what concerns the whole file.
func (c *converter) noteOnce(effect importer.Effect, text string) {
	c.result.Report.Addf(effect, c.file, "%s", text)
}
