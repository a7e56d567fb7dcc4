package runner

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/reprise/reprise/internal/exec/secrets"
	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/store/output"
)

// transcript masks what an attempt prints, stores it, and remembers its end.
type transcript struct {
	writer *output.Writer
	mask   secrets.Stream
	// last is stored by end. Output that is given whole, here, can share a file.
	last   []byte
	recent []byte
}

func (t *transcript) add(text []byte) {
	text = t.mask.Next(text)
	t.writer.Append(text)
	t.remember(text)
}

// Write makes a transcript an io.Writer that never fails.
func (t *transcript) Write(text []byte) (int, error) {
	t.add(text)
	return len(text), nil
}

func (t *transcript) end() error {
	t.last = t.mask.Last(t.last)
	return t.writer.End(t.last)
}

func (t *transcript) remember(text []byte) {
	t.recent = append(t.recent, text[max(0, len(text)-limits.TailBytes):]...)
	t.recent = slices.Delete(t.recent, 0, max(0, len(t.recent)-limits.TailBytes))
}

// tail is called once, after end.
func (t *transcript) tail() string {
	t.remember(t.last)
	text := t.recent
	for len(text) > 0 && !utf8.RuneStart(text[0]) {
		text = text[1:]
	}
	// A one-byte replacement keeps the tail within its limit.
	return strings.ToValidUTF8(string(text), "?")
}
