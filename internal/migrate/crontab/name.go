package crontab

import (
	"fmt"
	"hash/crc32"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/reprise/reprise/internal/migrate/importer"
)

var (
	separator = regexp.MustCompile(`&&|\|\||;`)
	program   = regexp.MustCompile(`^[\w$~{}./-]*\w$`)
	script    = regexp.MustCompile(`^[\w$~{}./-]+\.(sh|py|pl|rb|php|js)$`)
	// preludes prepare for the real command.
	preludes = []string{"cd", "test", "[", ".", "source", "export", "sleep", "command", "umask"}
	// launchers say less about a job than the script that they are given.
	launchers = regexp.MustCompile(`^((ba|z|da)?sh|python[\d.]*|perl|ruby|php[\d.]*|node|env|nice|ionice|nohup|flock|timeout|chronic)$`)
)

// nameOf names a job after its program, never an argument, which may be a password. The
// hash tells apart the uses of one program without looking at other lines, so a name
// outlasts edits to the rest of the file and to the job's own times.
func nameOf(e entry) string {
	base := importer.Name(programOf(e.command))
	return fmt.Sprintf("%.40s-%04x", base, crc32.ChecksumIEEE([]byte(e.user+" "+e.command+e.input))&0xffff)
}

func programOf(command string) string {
	// Past a quote, a separator may be part of an argument.
	if quote := strings.IndexAny(command, `'"\`+"`"); quote >= 0 {
		command = command[:quote]
	}
	for _, part := range separator.Split(command, -1) {
		words := strings.Fields(strings.TrimLeft(part, " \t({"))
		for len(words) > 0 && strings.Contains(words[0], "=") {
			words = words[1:]
		}
		if len(words) == 0 || slices.Contains(preludes, words[0]) || !program.MatchString(words[0]) {
			continue
		}
		name := path.Base(words[0])
		if i := slices.IndexFunc(words, script.MatchString); i >= 0 && launchers.MatchString(name) {
			name = path.Base(words[i])
		}
		if script.MatchString(name) {
			name = strings.TrimSuffix(name, path.Ext(name))
		}
		return name
	}
	return "job"
}
