package watch

import (
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"
)

func FuzzEscapedTextMatchesOnlyItselfAndNoWildcardMatchesADot(f *testing.F) {
	f.Add("a[1]*.csv", "a1x.csv")
	f.Add(`?\.`, ".x")
	f.Add("*.csv", ".partial.csv")
	f.Fuzz(func(t *testing.T, text, name string) {
		if text == "" || name == "" || strings.Contains(text+name, "/") {
			return // no folder lists such a name
		}
		if got := matches(Escape(text), name); got != (text == name) && utf8.ValidString(text) {
			t.Errorf("escaped, %q matches %q: %v", text, name, got)
		}
		if name[0] == '.' && text[0] != '.' && matches(text, name) {
			t.Errorf("%q matches %q", text, name)
		}
		dir := filepath.Join("/in", name)
		if folder, parts := NewPattern(dir, text, Escape(text)).split(); len(parts) > 0 || folder != filepath.Dir(filepath.Join(dir, text)) {
			t.Errorf("escaped, %q in %q is the glob %q in %q", text, dir, parts, folder)
		}
	})
}
