package output

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

var small = bounds{attemptBytes: 100, folderBytes: 8000, packBytes: 200, files: 200, age: time.Hour}

func openStore(t *testing.T, dir string, b bounds) *Store {
	t.Helper()
	s, err := open(Config{Dir: dir}, b)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { s.Close() })
	return s
}

func read(t *testing.T, s *Store, token uint64, offset int64) string {
	t.Helper()
	var text strings.Builder
	if err := s.Copy(t.Context(), &text, token, offset, false); err != nil {
		t.Fatal(err)
	}
	return text.String()
}

func store(t *testing.T, s *Store, token uint64, streamed, last string) {
	t.Helper()
	w := s.Begin(token)
	w.Append([]byte(streamed))
	if err := w.End([]byte(last)); err != nil {
		t.Fatal(err)
	}
}

func usage(t *testing.T, dir string) (files int, bytes int64) {
	t.Helper()
	entries, err := os.ReadDir(dir)
	if err != nil {
		t.Fatal(err)
	}
	for _, entry := range entries {
		info, err := entry.Info()
		if err != nil {
			t.Fatal(err)
		}
		bytes += info.Size()
	}
	return len(entries), bytes
}

func TestBeginningAndEndAreKeptAtEveryMoment(t *testing.T) {
	s := openStore(t, t.TempDir(), small)
	random := rand.New(rand.NewPCG(1, 2))
	for token := range uint64(50) {
		w, all := s.Begin(token), ""
		for range 12 {
			piece := make([]byte, random.IntN(1+int(token)*4))
			for i := range piece {
				piece[i] = byte('a' + random.IntN(26))
			}
			w.Append(piece)
			all += string(piece)
			want := all
			if len(all) > 100 {
				want = fmt.Sprintf("%s\n[... %d bytes left out ...]\n%s", all[:50], len(all)-100, all[len(all)-50:])
			}
			if got := read(t, s, token, 0); got != want {
				t.Fatalf("got %q, want %q", got, want)
			}
			offset := max(0, len(all)-random.IntN(50))
			if got := read(t, s, token, int64(offset)); got != all[offset:] {
				t.Fatalf("from %d: got %q, want %q", offset, got, all[offset:])
			}
		}
		if err := w.End(nil); err != nil {
			t.Fatal(err)
		}
	}
}

func TestFollowSeesEachWriteAndEndsWithTheAttempt(t *testing.T) {
	s := openStore(t, t.TempDir(), small)
	w := s.Begin(1)
	reading, writing := io.Pipe()
	go func() { writing.CloseWithError(s.Copy(t.Context(), writing, 1, 0, true)) }()
	for i := range 40 { // well past the cap
		line := fmt.Sprintf("line %d\n", i)
		w.Append([]byte(line))
		got := make([]byte, len(line))
		if _, err := io.ReadFull(reading, got); err != nil || string(got) != line {
			t.Fatalf("got %q, %v; want %q", got, err, line)
		}
	}
	canceled, cancel := context.WithCancel(t.Context())
	cancel()
	if err := s.Copy(canceled, io.Discard, 1, 0, true); !errors.Is(err, context.Canceled) {
		t.Errorf("a canceled follower got %v", err)
	}
	if err := w.End([]byte("bye")); err != nil {
		t.Fatal(err)
	}
	if rest, err := io.ReadAll(reading); string(rest) != "bye" || err != nil {
		t.Errorf("got %q, %v", rest, err)
	}
}

func TestSilentAndShortOutputsCostNoFileEach(t *testing.T) {
	dir := t.TempDir()
	s := openStore(t, dir, small)
	store(t, s, 100, "", "")
	if files, _ := usage(t, dir); files != 0 || read(t, s, 100, 0)+read(t, s, 101, 0) != "" {
		t.Fatalf("silence left %d files, or some output", files)
	}
	for token := range uint64(30) {
		store(t, s, token, "", fmt.Sprint("ok ", token))
	}
	if files, _ := usage(t, dir); files != 3 {
		t.Errorf("30 short outputs made %d files", files)
	}
	s.Begin(50).Append([]byte("cut off"))
	afterCrash := openStore(t, dir, small)
	for token := range uint64(30) {
		if got := read(t, afterCrash, token, 1); got != fmt.Sprint("k ", token) {
			t.Errorf("output %d is %q", token, got)
		}
	}
	if got := read(t, afterCrash, 50, 0); got != "cut off" {
		t.Errorf("the interrupted attempt's output is %q", got)
	}
}

func TestOldestGoFirst(t *testing.T) {
	for name, text := range map[string]string{"bytes": strings.Repeat("x", 100), "files": "x"} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			s := openStore(t, dir, small)
			for token := range uint64(300) {
				store(t, s, token, text, "")
			}
			if files, _ := usage(t, dir); files > small.files {
				t.Errorf("%d files", files)
			}
			for token := range uint64(500) {
				store(t, s, 1000+token, "", "a flood of responses")
			}
			if _, bytes := usage(t, dir); bytes > small.folderBytes {
				t.Errorf("%d bytes", bytes)
			}
			if read(t, s, 0, 0) != "" || read(t, s, 1000, 0) != "" || read(t, s, 299, 0) != text || read(t, s, 1499, 0) == "" {
				t.Error("the wrong outputs were deleted")
			}
		})
	}
}

func TestOldOutputsExpire(t *testing.T) {
	dir := t.TempDir()
	s := openStore(t, dir, small)
	store(t, s, 1, "old", "")
	store(t, s, 2, "new", "")
	if err := os.Chtimes(filepath.Join(dir, logName(1)), time.Time{}, time.Now().Add(-2*small.age)); err != nil {
		t.Fatal(err)
	}
	s = openStore(t, dir, small)
	if got := read(t, s, 1, 0) + read(t, s, 2, 0); got != "new" {
		t.Errorf("got %q", got)
	}
}
