// Package nearest suggests the name that a misspelt one was meant to be.
package nearest

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// comparisons bounds the pairs of letters that one search compares.
const comparisons = 1 << 20

// Name returns the known name that is most like name, or "" if none is close. The
// answer does not depend on the order of known.
func Name(name string, known iter.Seq[string]) string {
	name = strings.ToLower(name)
	allowed := min(max(2, len(name)/3), (len(name)+1)/2)
	best, least := "", allowed+1
	for _, candidate := range likeliest(name, known, allowed) {
		distance := levenshtein.ComputeDistance(name, strings.ToLower(candidate.name))
		if distance < least || distance == least && candidate.name < best {
			best, least = candidate.name, distance
		}
	}
	return best
}

type candidate struct {
	name string
	// shared counts the letters at either end that it has in common with the name sought.
	shared int
}

// likeliest returns the names of about the right length or, if there are too many to
// compare, those that begin and end most like name.
func likeliest(name string, known iter.Seq[string], allowed int) (candidates []candidate) {
	for other := range known {
		if max(len(other)-len(name), len(name)-len(other)) <= allowed {
			candidates = append(candidates, candidate{other, sharedEnds(name, strings.ToLower(other))})
		}
	}
	most := comparisons / max(1, len(name)) / max(1, len(name))
	if len(candidates) <= most {
		return candidates
	}
	slices.SortFunc(candidates, func(a, b candidate) int {
		if a.shared != b.shared {
			return b.shared - a.shared
		}
		return cmp.Compare(a.name, b.name)
	})
	return candidates[:most]
}

func sharedEnds(a, b string) int {
	shorter, start, end := min(len(a), len(b)), 0, 0
	for start < shorter && a[start] == b[start] {
		start++
	}
	for start+end < shorter && a[len(a)-1-end] == b[len(b)-1-end] {
		end++
	}
	return start + end
}

// Hint returns `; did you mean "x"?` for the end of a message, or "".
func Hint(name string, known iter.Seq[string]) string {
	if best := Name(name, known); best != "" {
		return fmt.Sprintf("; did you mean %q?", best)
	}
	return ""
}
