package main

import (
	"database/sql"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

var errCrash = errors.New("crash")

func newLoad(t *testing.T, text string) load {
	t.Helper()
	dir := t.TempDir()
	l := load{
		file: filepath.Join(dir, "in.csv"), database: filepath.Join(dir, "out ?.db"), table: "t",
		delimiter: ',', batch: 2, key: "k", token: 1, save: func(int) error { return nil },
	}
	if err := os.WriteFile(l.file, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return l
}

func wantIDs(t *testing.T, l load, want string) {
	t.Helper()
	db, err := sql.Open("sqlite", "file:"+strings.ReplaceAll(l.database, "?", "%3F"))
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	var got string
	if err := db.QueryRow("SELECT group_concat(id) FROM t").Scan(&got); err != nil || got != want {
		t.Errorf("the table holds %s (%v), want %s", got, err, want)
	}
}

func TestCrashBetweenCommitAndCheckpoint(t *testing.T) {
	first := newLoad(t, "\ufeffid\r\n1\r\n2\r\n\r\n3\r\n4\r\n5")
	second := first
	first.save, second.token = func(int) error { return errCrash }, 2
	if _, _, err := first.run(); !errors.Is(err, errCrash) {
		t.Fatal(err)
	}
	if before, after, err := second.run(); before != 2 || after != 5 || err != nil {
		t.Errorf("went from %d to %d: %v", before, after, err)
	}
	wantIDs(t, second, "1,2,3,4,5")
}

func TestStaleAttemptIsShutOut(t *testing.T) {
	first := newLoad(t, "id\n1\n2\n3\n4\n5\n")
	second := first
	second.token = 2
	first.save = func(int) error { _, _, err := second.run(); return err }
	for _, when := range []string{"in mid-file", "at its start"} {
		if _, _, err := first.run(); !errors.Is(err, errSuperseded) {
			t.Errorf("the stale attempt, %s: %v", when, err)
		}
	}
	wantIDs(t, second, "1,2,3,4,5")
}

func TestRefusals(t *testing.T) {
	for text, want := range map[string]string{
		"":                "is empty",
		"id;name\n1;a\n":  "set --delimiter",
		"id,name\n1\n":    "in.csv:2: 1 fields",
		"id\ncaf\xe9\n":   "not UTF-8",
		"Orders,\nid,a\n": "must be the header",
	} {
		l := newLoad(t, text)
		if _, _, err := l.run(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %v, want %q", text, err, want)
		}
	}
	l := newLoad(t, "id\n1\n")
	if _, _, err := l.run(); err != nil {
		t.Fatal(err)
	}
	l.checkpoint = 2
	if _, _, err := l.run(); err == nil || !strings.Contains(err.Error(), "same database") {
		t.Errorf("a database behind the checkpoint: %v", err)
	}
	l.file = newLoad(t, "id\n2\n3\n").file
	if _, _, err := l.run(); err == nil || !strings.Contains(err.Error(), "has changed") {
		t.Errorf("another file: %v", err)
	}
}
