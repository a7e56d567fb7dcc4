package main

import (
	"database/sql"
	"errors"
	"fmt"
	"io"
	"net/url"
	"strings"
	"time"

	_ "modernc.org/sqlite" // registers the driver
)

var errSuperseded = errors.New("a later attempt has taken over this load")

// load is one attempt at loading a file.
type load struct {
	file, database, table string
	delimiter             rune
	batch                 int
	pause                 time.Duration
	// key is the same for every attempt, and token is higher for each.
	key   string
	token int64
	// checkpoint is the last count of rows that an earlier attempt gave to save.
	checkpoint int
	save       func(rows int) error
}

// run returns how many of the file's rows the database held before and after.
func (l *load) run() (before, after int, err error) {
	source, err := openSource(l.file, l.delimiter)
	if err != nil {
		return 0, 0, err
	}
	defer source.file.Close()
	db, err := sql.Open("sqlite", "file:"+url.PathEscape(l.database)+"?_pragma=busy_timeout(60000)&_txlock=immediate")
	if err != nil {
		return 0, 0, err
	}
	defer db.Close()
	before, err = l.claim(db, source)
	if err != nil {
		return 0, 0, err
	}
	for range before {
		if _, err := source.next(); err != nil {
			return 0, 0, err
		}
	}
	for after = before; ; time.Sleep(l.pause) {
		added, err := l.commitBatch(db, source)
		if err != nil || added == 0 {
			return before, after, err
		}
		after += added
		if err := l.save(after); err != nil {
			return before, after, err
		}
	}
}

// claim shuts out earlier attempts, and returns the count of rows that they committed.
// The database is the authority: a crash after a commit leaves the checkpoint behind it.
func (l *load) claim(db *sql.DB, source *source) (rows int, err error) {
	_, err = db.Exec(`CREATE TABLE IF NOT EXISTS csv_loads (key TEXT PRIMARY KEY, digest TEXT, token INTEGER, loaded INTEGER)`)
	if err != nil {
		return 0, fmt.Errorf("%s: %w", l.database, err)
	}
	var digest string
	err = db.QueryRow(`INSERT INTO csv_loads VALUES (?, ?, ?, 0)
		ON CONFLICT (key) DO UPDATE SET token = excluded.token, digest = iif(loaded = 0, excluded.digest, digest)
		WHERE token <= excluded.token RETURNING loaded, digest`, l.key, source.digest, l.token).Scan(&rows, &digest)
	switch {
	case errors.Is(err, sql.ErrNoRows):
		return 0, errSuperseded
	case err != nil:
		return 0, err
	case digest != source.digest:
		return 0, fmt.Errorf("%s has changed since %d of its rows were loaded; delete those, then restart with --cold", l.file, rows)
	case rows < l.checkpoint:
		return 0, fmt.Errorf("%s holds %d rows of this load, but %d were committed: is it the same database?", l.database, rows, l.checkpoint)
	}
	_, err = db.Exec(fmt.Sprintf("CREATE TABLE IF NOT EXISTS %s (%s)", quote(l.table), quote(source.columns...)))
	return rows, err
}

// commitBatch stores rows and their count in one transaction, if this attempt still has the claim.
func (l *load) commitBatch(db *sql.DB, source *source) (added int, err error) {
	tx, err := db.Begin()
	if err != nil {
		return 0, err
	}
	defer func() { _ = tx.Rollback() }() // it does nothing after a commit
	insert, err := tx.Prepare(fmt.Sprintf("INSERT INTO %s (%s) VALUES (?%s)",
		quote(l.table), quote(source.columns...), strings.Repeat(", ?", len(source.columns)-1)))
	if err != nil {
		return 0, err
	}
	values := make([]any, len(source.columns))
	for ; added < l.batch; added++ {
		record, err := source.next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return 0, err
		}
		for i, field := range record {
			values[i] = field
		}
		if _, err := insert.Exec(values...); err != nil {
			return 0, err
		}
	}
	err = tx.QueryRow(`UPDATE csv_loads SET loaded = loaded + ? WHERE key = ? AND token = ? RETURNING loaded`, added, l.key, l.token).Scan(new(int))
	if errors.Is(err, sql.ErrNoRows) {
		return 0, errSuperseded
	} else if err != nil {
		return 0, err
	}
	return added, tx.Commit()
}

// quote returns a list of SQL identifiers.
func quote(names ...string) string {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
	}
	return strings.Join(quoted, ", ")
}
