package workflow

import (
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/reprise/reprise/internal/limits"
)

func (v *validator) checkKeep(at place, patterns []string) {
	v.atMost(at, len(patterns), limits.KeepPatterns, "entries")
	for i, pattern := range patterns[:min(len(patterns), limits.KeepPatterns)] {
		switch {
		case len(pattern) > limits.KeepPatternBytes:
			v.atMost(at.item(i), len(pattern), limits.KeepPatternBytes, "bytes")
		case strings.TrimSpace(pattern) == "":
			v.failf(at.item(i), "name a file in $REPRISE_RUN_DIR")
		case path.IsAbs(pattern) || slices.Contains(strings.Split(pattern, "/"), ".."):
			v.failf(at.item(i), "%.130q leaves the run's folder; give a path inside $REPRISE_RUN_DIR, without ..", pattern)
		case strings.HasPrefix(pattern, "$") || strings.Contains(pattern, "${"):
			v.failf(at.item(i), "this is no template; give a path inside $REPRISE_RUN_DIR, with * for what varies")
		// Each pair of braces multiplies the work of a match.
		case strings.ContainsAny(pattern, "{}"):
			v.failf(at.item(i), "braces are not expanded; give each name as an entry of its own")
		case !doublestar.ValidatePattern(pattern):
			v.failf(at.item(i), "%.130q is no valid pattern; write \\[ for a plain [", pattern)
		}
	}
}
