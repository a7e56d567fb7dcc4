package powercenter

import (
	"regexp"
	"strings"

	"github.com/reprise/reprise/internal/migrate/importer"
)

var (
	referenceAhead = regexp.MustCompile(`^\$(?:\$\$?[\pL_]|\pL)[\pL\d_]*`)
	windowsCommand = regexp.MustCompile(`(?i)\b[a-z]:\\|\$PM\w+\\\w|\.(bat|cmd|exe)\b`)
)

// referenceAt returns the PowerCenter value whose name begins text, and the name's length.
// Shell variables and a bare $$ give nil.
func (u *unit) referenceAt(text string, at *node) (v *value, length int) {
	name := referenceAhead.FindString(text)
	switch {
	case strings.HasPrefix(name, "$$"):
		// A declared name may run straight into other text, as in $$Day_final.csv.
		for end := min(len(name), u.longestName); end > 2 && !at.mentions(name); end-- {
			if known := u.values[fold(name[:end])]; known != nil && known.declared {
				return u.value(name[:end], at), end
			}
		}
	case !isServiceName(name) && (name == "" || at.kind != kindSession || sessionParameter.FindString(name) != name):
		return nil, 0
	}
	return u.value(name, at), len(name)
}

func (u *unit) spelled(v *value, at *node) string {
	if v.kind == asTime {
		u.notef(importer.Changed, at, "the date %s is spelled as RFC 3339 in UTC, not as MM/DD/YYYY", v.source)
	}
	return v.name
}

// template turns text with PowerCenter variables into a template.
func (u *unit) template(text string, at *node) string {
	var out strings.Builder
	for text = at.sessionFacts(text); len(text) > 0; {
		v, length := (*value)(nil), 1
		if text[0] == '$' {
			v, length = u.referenceAt(text, at)
		}
		switch {
		case v != nil:
			out.WriteString("${" + u.spelled(v, at) + "}")
		case strings.HasPrefix(text, "${"):
			out.WriteString("$$")
		default:
			out.WriteByte(text[0])
		}
		text = text[max(length, 1):]
	}
	u.size += out.Len()
	return out.String()
}

// quoting holds the quotes and brackets that are open at a point in a command.
type quoting []byte

func (q quoting) innermost() byte {
	if len(q) == 0 {
		return 0
	}
	return q[len(q)-1]
}

// after returns what is open after a character that is not escaped.
func (q quoting) after(previous, c byte) quoting {
	switch open := q.innermost(); {
	case open == '(' && c == ')', open != '(' && open != 0 && c == open:
		return q[:len(q)-1]
	case open == '\'' || open == '\n':
		return q
	case c == '`', c == '(' && previous == '$':
		return append(q, c)
	case open == '"':
		return q
	case c == '"' || c == '\'' || c == '(':
		return append(q, c)
	case c == '#' && strings.IndexByte(" \t\n;", previous) >= 0:
		return append(q, '\n')
	case c == ')' && open == 0: // a pattern of case, or a mistake
		return append(q, '(')
	}
	return q
}

// shell replaces PowerCenter's variables, which it pasted into a command before the
// shell saw it, with references to the environment. It reports whether the command
// closes all that it opens.
func (u *unit) shell(command string, at *node) (text string, closed bool) {
	var out strings.Builder
	var open quoting
	previous, escaped := byte(' '), false
	for i := 0; i < len(command); i++ {
		c := command[i]
		if c == '$' {
			if v, length := u.referenceAt(command[i:], at); v != nil {
				u.checkPlace(command, i, at)
				out.WriteString(u.expansion(v, at, open.innermost(), escaped))
				i, previous, escaped = i+length-1, '}', false
				continue
			}
		}
		out.WriteByte(c)
		if !escaped {
			open = open.after(previous, c)
		}
		previous, escaped = c, c == '\\' && !escaped && open.innermost() != '\''
	}
	u.size += out.Len()
	return out.String(), len(open) == 0 && !escaped
}

func (u *unit) expansion(v *value, at *node, quote byte, escaped bool) string {
	reference := "${" + u.spelled(v, at) + "}"
	if v.essential { // or "rm -r $ParamDir/*" would begin at the root
		reference = "${" + v.name + ":?}"
	}
	switch {
	case quote == '\'':
		return `'"` + reference + `"'`
	case escaped: // the backslash must not take the dollar sign
		return `\` + reference
	}
	return reference
}

func (u *unit) checkPlace(command string, offset int, at *node) {
	if offset == 0 && strings.HasPrefix(command, "$$") && !strings.Contains(command, "/") {
		u.notef(importer.Changed, at, "a command begins with a variable, whose value is split into words but not read as shell syntax")
	}
}

// checkCommand reports what will not work as it did. Unless the task is strict, nothing else would.
func (u *unit) checkCommand(number int, command string, shell importer.Shell, at *node) {
	switch {
	case windowsCommand.MatchString(command):
		u.notef(importer.ToDo, at, "command %d looks written for Windows, and will be run by /bin/sh", number)
	case shell.Malformed:
		u.notef(importer.ToDo, at, "a shell cannot read command %d; look for a quote or bracket that is not closed", number)
	case shell.Calls("print", "whence"):
		u.notef(importer.ToDo, at, "command %d looks written for ksh, and will not be run by it", number)
	}
	if shell.NeedsBash {
		u.notef(importer.ToDo, at, "command %d needs bash, and is run by it; the nodes must have it", number)
	}
	if shell.Background {
		u.notef(importer.ToDo, at, "what command %d starts with & is ended soon after the task; remove the &, or add wait", number)
	}
	if shell.Calls("pmcmd") {
		u.notef(importer.ToDo, at, "command %d calls pmcmd: link that name to reprise on the nodes, and set REPRISE_SERVER and a token in the command", number)
	}
	if shell.Calls("pmrep", "infacmd", "infacmd.sh", "pmpasswd") {
		u.notef(importer.ToDo, at, "command %d calls a tool of PowerCenter that Reprise does not replace", number)
	}
}

// script joins commands so that each has a shell of its own. Unless it is strict, all run
// and the script succeeds.
func (u *unit) script(commands valuePairs, strict bool, at *node) string {
	var lines []string
	for i, pair := range commands {
		command := at.sessionFacts(strings.TrimSpace(pair.Value))
		text, closed := u.shell(command, at)
		shell := importer.InspectShell(text)
		u.checkCommand(i+1, command, shell, at)
		hereDocument := strings.Contains(command, "<<")
		if hereDocument && text != command {
			u.notef(importer.ToDo, at, "command %d has variables and a here-document; check their quoting", i+1)
		}
		switch {
		case shell.NeedsBash: // which sh is on many of PowerCenter's hosts
			text = "bash -c " + importer.QuoteShell(text)
		case strict && len(commands) == 1:
			return text
		case closed && !hereDocument:
			text = "( " + text + " )"
		default:
			text = "/bin/sh -c " + importer.QuoteShell(text)
		}
		if strict {
			lines = append(lines, text+" || exit")
		} else {
			lines = append(lines, text+" || true")
		}
	}
	if len(lines) == 0 {
		return "true"
	}
	return strings.Join(lines, "\n")
}
