package crontab

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/mail"
	"strings"

	"github.com/reprise/reprise/internal/lang/calendar"
	"github.com/reprise/reprise/internal/migrate/importer"
	"github.com/reprise/reprise/workflow"
)

const defaultShell = "/bin/sh"

func (c *converter) addJob(e entry, description string) error {
	schedule := c.schedule(e)
	if schedule == nil {
		return nil
	}
	c.checkJob(e)
	w := &workflow.Workflow{
		Name: c.unique(nameOf(e)), Folder: c.options.Folder, Description: description, Schedule: schedule,
		Env: maps.Clone(c.env), Tasks: []workflow.Task{{Name: "run", Command: c.command(e)}},
	}
	// Dir is a template, and cron expands nothing.
	w.Tasks[0].Dir = strings.ReplaceAll(c.env["HOME"], "${", "$${")
	if w.Tasks[0].Dir == "" {
		c.noteOnce(importer.Changed, "commands start in the node's --work-dir, not in the owner's home; set dir where one uses relative paths")
	}
	if len(c.mailTo) > 0 {
		w.Notifications = []workflow.Notification{{On: []workflow.Occasion{workflow.OccasionFailure}, Destination: workflow.Destination{Email: c.mailTo}}}
	}
	c.noteOnce(importer.Changed, "output is kept for `reprise logs` and is not mailed")
	c.noteOnce(importer.ToDo, "commands run on any one node, in its environment and, if they name no user, as its own; add run_on to a job that belongs to one host")
	w.Tasks[0].User = e.user
	if e.user != "" {
		c.note(importer.ToDo, "the job keeps its user, and waits for a node that allows it; start one with --allow-user %s=USER", cmp.Or(w.Folder, workflow.DefaultFolder))
	}
	// The reasons of a validation may quote the command.
	if w.Validate() != nil {
		return errors.New("the job makes no valid workflow: its command, a setting or its comment is too long or malformed")
	}
	c.result.Workflows = append(c.result.Workflows, w)
	return nil
}

// schedule returns nil, with a note, for times that Reprise does not take.
func (c *converter) schedule(e entry) *workflow.Schedule {
	// Cron starts a job whether or not its last run has ended.
	s := &workflow.Schedule{Overlap: workflow.OverlapAllow, Paused: !c.options.Active}
	if strings.EqualFold(e.times, "@reboot") {
		s.OnStart = true
		c.note(importer.Changed, "@reboot now means that the cluster has come up after all its nodes were down, not that one host has")
		return s
	}
	s.Cron, s.Timezone, s.Jitter = strings.ToLower(e.times), c.zone.String(), c.jitter
	if _, err := calendar.ParseCron(s.Cron, c.zone); err != nil {
		c.note(importer.Dropped, "the job's times cannot be carried over: %v", err)
		return nil
	}
	return s
}

func (c *converter) unique(name string) string {
	c.names[name]++
	if c.names[name] > 1 {
		return fmt.Sprintf("%s-%d", name, c.names[name])
	}
	return name
}

func (c *converter) command(e entry) *workflow.Command {
	shell := cmp.Or(c.env["SHELL"], defaultShell)
	if e.input == "" {
		if shell == defaultShell {
			return &workflow.Command{Shell: e.command}
		}
		return &workflow.Command{Args: []string{shell, "-c", e.command}}
	}
	end := "END"
	for strings.Contains(e.input, end) {
		end += "_"
	}
	// The quoted word keeps the input literal, and the braces give it to the whole command.
	reader := "{\n" + e.command + "\n}"
	if shell != defaultShell {
		reader = importer.QuoteShell(shell) + " -c " + importer.QuoteShell(e.command)
	}
	return &workflow.Command{Shell: fmt.Sprintf("%s <<'%s'\n%s%[2]s\n", reader, end, e.input)}
}

func (c *converter) setMailTo(value string) {
	c.mailTo = nil
	for recipient := range strings.FieldsFuncSeq(value, func(r rune) bool { return r == ',' || r == ' ' }) {
		// What follows is a comment or another setting, as checkSetting has reported.
		if strings.HasPrefix(recipient, "#") || secondAssignment.MatchString(" "+recipient) {
			break
		}
		if !strings.Contains(recipient, "@") {
			recipient += "@localhost"
			c.note(importer.ToDo, "MAILTO names a local user, who is now addressed at localhost; give a full address")
		}
		if _, err := mail.ParseAddress(recipient); err != nil || strings.Contains(recipient, "$") {
			c.note(importer.Dropped, "MAILTO holds something that is no address")
			continue
		}
		c.mailTo = append(c.mailTo, recipient)
	}
	if len(c.mailTo) > 0 {
		c.note(importer.Changed, "MAILTO now gets a message when a run fails, not whenever a job prints something; the nodes need --smtp-addr")
	}
}
