package watch

import (
	"path/filepath"
	"strings"
)

// Pattern names files in two ways: as a glob, and as the exact path that is spelt like it.
type Pattern struct{ exact, glob string }

// Escape makes text stand for itself in a glob.
var Escape = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`).Replace

// NewPattern takes both spellings of a path, which may be relative to dir.
func NewPattern(dir, exact, glob string) Pattern {
	if filepath.IsAbs(exact) {
		return Pattern{exact, glob}
	}
	return Pattern{filepath.Join(dir, exact), filepath.Join(Escape(dir), glob)}
}

func (p Pattern) String() string { return p.exact }

// split returns the folder above the first wildcard, and the parts of the glob below that folder.
// A glob that names only the exact path has no parts.
func (p Pattern) split() (folder string, parts []string) {
	folder, parts = "/", strings.FieldsFunc(p.glob, func(r rune) bool { return r == '/' })
	for ; len(parts) > 0; parts = parts[1:] {
		name, plain := plainName(parts[0])
		// The author's escapes make the glob name another file than the exact path does.
		if !plain || len(parts) == 1 && filepath.Join(folder, name) != filepath.Clean(p.exact) {
			return folder, parts
		}
		folder = filepath.Join(folder, name)
	}
	return filepath.Dir(p.exact), nil
}

// plainName returns the one name that a part of a glob matches, unless it has a wildcard.
func plainName(part string) (_ string, plain bool) {
	var name []byte
	for i := 0; i < len(part); i++ {
		switch c := part[i]; {
		case c == '*' || c == '?' || c == '[':
			return "", false
		case c == '\\' && i+1 < len(part):
			i++
		}
		name = append(name, part[i])
	}
	return string(name), true
}

// matches is the shell's rule, by which no wildcard matches a leading dot. Many senders write under such a name.
func matches(part, name string) bool {
	found, _ := filepath.Match(part, name) // a malformed glob leaves only the exact path
	return found && (name[0] != '.' || part[0] == '.')
}
