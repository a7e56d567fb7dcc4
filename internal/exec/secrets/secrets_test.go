package secrets

import (
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/reprise/reprise/internal/limits"
)

func TestReadAcceptsFilesAsTheyAreSaved(t *testing.T) {
	dir := t.TempDir()
	// Kubernetes links each name to a file that it swaps.
	if err := os.Symlink("..data", filepath.Join(dir, "KEY")); err != nil {
		t.Fatal(err)
	}
	for content, want := range map[string]string{
		"plain": "plain", "unix\n": "unix", "\ufeffwindows\r\n": "windows", "two\nlines\t\n\n": "two\nlines\t",
	} {
		if err := os.WriteFile(filepath.Join(dir, "..data"), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		if got, err := Folder(dir).Read("KEY"); got != want || err != nil {
			t.Errorf("%q reads as %q, %v", content, got, err)
		}
	}
}

func TestReadNamesTheCause(t *testing.T) {
	dir := t.TempDir()
	if err := errors.Join(
		os.WriteFile(filepath.Join(dir, "BIG"), make([]byte, limits.SecretBytes+1), 0o600),
		syscall.Mkfifo(filepath.Join(dir, "PIPE"), 0o600),
	); err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]string{
		"GONE": "GONE is not in", "BIG": "larger than", "PIPE": "not a regular file",
		"../x": "cannot be a path", "..": "cannot be a path", "a/b": "cannot be a path", "": "cannot be a path",
	} {
		if _, err := Folder(dir).Read(name); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Read(%q): %v; want %q", name, err, want)
		}
	}
	if _, err := Folder("").Read("KEY"); err == nil || !strings.Contains(err.Error(), "--secrets-dir") {
		t.Errorf("without a folder: %v", err)
	}
}

func TestMask(t *testing.T) {
	masker := NewMasker(`p@ss "word"`, "{\nfirst-line\r\nsecond-line\n}", "abcd", "cdef", "")
	for text, want := range map[string]string{
		`a p@ss "word" b`:                   "a *** b",
		`p%40ss%20%22word%22 p@ss \"word\"`: "*** ***",
		"{\nfirst-line\r\nsecond-line\n}":   "***",
		"{ first-line second-line }":        "{ *** *** }",
		"xabcdefx abc":                      "x***x abc",
	} {
		if got := masker.Mask(text); got != want {
			t.Errorf("Mask(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestWhereTextIsCutMakesNoDifference(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	word := func(most int) string {
		letters := make([]byte, 1+random.IntN(most))
		for i := range letters {
			letters[i] = "abc"[random.IntN(3)]
		}
		return string(letters)
	}
	for range 5000 {
		first, second, text := word(4), word(7), word(50)
		masker := NewMasker(first, second)
		stream, got := masker.Stream(), ""
		for rest := text; rest != ""; {
			n := 1 + random.IntN(min(len(rest), 5))
			got, rest = got+string(stream.Next([]byte(rest[:n]))), rest[n:]
		}
		got += string(stream.Last(nil))
		if got != masker.Mask(text) || strings.Contains(got, first) || strings.Contains(got, second) {
			t.Fatalf("secrets %q and %q in %q: got %q in pieces, %q whole", first, second, text, got, masker.Mask(text))
		}
	}
}
