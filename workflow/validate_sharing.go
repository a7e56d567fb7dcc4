package workflow

import (
	"maps"
	"regexp"
	"strings"

	"github.com/reprise/reprise/internal/lang/nearest"
	"github.com/reprise/reprise/internal/limits"
)

// This file checks the keys by which runs and tasks share what there is too little of.

// An overlap key is worked out in the state machine, which evaluates no expressions. So it is
// a sum of parameters and quoted texts, of which only the parameters can tell two runs apart.
const overlapTerm = `(?:params\.(\w+)|"[^"\\]*"|'[^'\\]*')`

var (
	overlapTerms = regexp.MustCompile(overlapTerm)
	overlapSum   = regexp.MustCompile(`^\s*` + overlapTerm + `(?:\s*\+\s*` + overlapTerm + `)*\s*$`)
)

// OverlapParams returns the names of the parameters in OverlapKey.
func (s *Schedule) OverlapParams() (names []string) {
	if s.OverlapKey == "" {
		return nil
	}
	for _, term := range overlapTerms.FindAllStringSubmatch(s.OverlapKey, -1) {
		if term[1] != "" {
			names = append(names, term[1])
		}
	}
	return names
}

func (v *validator) checkOverlapKey() {
	s, at := v.w.Schedule, placeOf("schedule", "overlap_key")
	if s == nil || s.OverlapKey == "" || !v.atMost(at, len(s.OverlapKey), limits.OverlapKeyBytes, "bytes") {
		return
	}
	names := s.OverlapParams()
	switch {
	case len(names) == 0 || !overlapSum.MatchString(s.OverlapKey):
		v.failf(at, "write a parameter, as in params.customer, or several, as in params.customer + params.region")
		return
	case s.Overlap == OverlapAllow:
		v.failf(at, "`overlap: allow` compares no runs, so it has no use for a key")
	case s.Continuous:
		v.failf(at, "a continuous workflow never runs twice at once")
	}
	for _, name := range names {
		if _, declared := v.w.Params[name]; !declared {
			v.failf(at, "%.130q is not declared in `params`%s", name, nearest.Hint(name, maps.Keys(v.w.Params)))
		}
	}
}

func (v *validator) checkPriority(at place, priority int) {
	v.between(at, priority, -limits.Priority, limits.Priority)
}

func (v *validator) checkSharing(at place, t *Task) {
	if t.Priority != nil {
		v.checkPriority(at.key("priority"), *t.Priority)
	}
	if t.Lock == "" {
		return
	}
	if strings.TrimSpace(t.Lock) == "" {
		v.failf(at.key("lock"), "the name is empty")
	}
	v.atMost(at.key("lock"), len(t.Lock), limits.LockNameBytes, "bytes")
	v.checkTemplate(at.key("lock"), t.Lock, templateNames{task: t}) // with no secrets, since the name is stored and shown
}
