// Package nearest suggests the name that a misspelt one was meant to be.
package nearest

import (
	"fmt"
	"iter"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Name returns the known name that is most like name, or "" if none is close. The
// answer does not depend on the order of known.
func Name(name string, known iter.Seq[string]) string {
	name = strings.ToLower(name)
	allowed := min(max(2, len(name)/3), (len(name)+1)/2)
	best, least := "", allowed+1
	for candidate := range known {
		if max(len(candidate)-len(name), len(name)-len(candidate)) > allowed {
			continue
		}
		distance := levenshtein.ComputeDistance(name, strings.ToLower(candidate))
		if distance < least || distance == least && candidate < best {
			best, least = candidate, distance
		}
	}
	return best
}

// Hint returns `; did you mean "x"?` for the end of a message, or "".
func Hint(name string, known iter.Seq[string]) string {
	if best := Name(name, known); best != "" {
		return fmt.Sprintf("; did you mean %q?", best)
	}
	return ""
}
