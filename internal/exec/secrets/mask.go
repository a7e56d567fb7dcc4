package secrets

import (
	"bytes"
	"net/url"
	"slices"
	"strings"

	"github.com/reprise/reprise/internal/lang/template"
)

// Mark stands in for a secret.
const Mark = "***"

// shortestMaskedLine keeps lines such as "{" in a JSON key file from being hidden everywhere.
const shortestMaskedLine = 6

// Masker replaces secret values with Mark. A nil Masker hides nothing.
type Masker struct {
	patterns [][]byte
}

// NewMasker returns a Masker for the values.
func NewMasker(values ...string) *Masker {
	var forms []string
	for _, value := range values {
		forms = append(forms, value, strings.TrimSpace(value),
			template.PercentEncode(value), url.QueryEscape(value), template.EscapeJSON(value))
		for line := range strings.Lines(value) {
			line = strings.TrimSpace(line)
			if len(line) >= shortestMaskedLine {
				forms = append(forms, line)
			}
		}
	}
	slices.Sort(forms)
	masker := &Masker{}
	for _, form := range slices.Compact(forms) {
		if form != "" {
			masker.patterns = append(masker.patterns, []byte(form))
		}
	}
	return masker
}

// Mask returns text with the secrets hidden.
func (m *Masker) Mask(text string) string {
	if m == nil {
		return text
	}
	stream := m.Stream()
	return string(stream.Last([]byte(text)))
}

// Stream masks text that arrives in pieces, wherever the pieces are cut.
func (m *Masker) Stream() Stream { return Stream{masker: m} }

// Stream holds back the end of each piece for as long as it could begin a secret.
type Stream struct {
	masker *Masker
	Withheld
}

// Withheld is where a Stream stands. Another, with the same secrets, can go on from it.
type Withheld struct {
	Text   []byte
	Hidden []bool // for each byte of Text, whether it is part of a secret
	InMark bool   // the last byte released was hidden
}

// Next takes a piece and returns the text that is now safe to show.
func (s *Stream) Next(piece []byte) []byte { return s.release(piece, false) }

// Last takes the final piece and returns all the remaining text.
func (s *Stream) Last(piece []byte) []byte { return s.release(piece, true) }

func (s *Stream) release(piece []byte, last bool) []byte {
	if s.masker == nil {
		return piece
	}
	s.Text = append(s.Text, piece...)
	s.Hidden = append(s.Hidden, make([]bool, len(piece))...)
	safe := len(s.Text)
	for _, pattern := range s.masker.patterns {
		s.hide(pattern)
		if !last {
			safe = min(safe, unfinishedMatch(s.Text, pattern))
		}
	}
	out := make([]byte, 0, safe)
	for i, c := range s.Text[:safe] {
		if !s.Hidden[i] {
			out = append(out, c)
		} else if !s.InMark {
			out = append(out, Mark...)
		}
		s.InMark = s.Hidden[i]
	}
	s.Text = slices.Delete(s.Text, 0, safe)
	s.Hidden = slices.Delete(s.Hidden, 0, safe)
	return out
}

// hide flags every match, so that secrets that overlap leave no part showing.
func (s *Stream) hide(pattern []byte) {
	for start, flagged := 0, 0; ; start++ {
		skipped := bytes.Index(s.Text[start:], pattern)
		if skipped < 0 {
			return
		}
		start += skipped
		for flagged = max(flagged, start); flagged < start+len(pattern); flagged++ {
			s.Hidden[flagged] = true
		}
	}
}

// unfinishedMatch returns where a match starts that runs past the end of text, or len(text).
func unfinishedMatch(text, pattern []byte) int {
	for start := max(0, len(text)-len(pattern)+1); start < len(text); start++ {
		if text[start] == pattern[0] && bytes.HasPrefix(pattern, text[start:]) {
			return start
		}
	}
	return len(text)
}
