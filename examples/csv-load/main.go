// Command csv-load is a mapping runner. It loads a CSV file into a SQLite table, and after
// an interruption goes on from the first row that the database does not hold.
package main

import (
	"errors"
	"fmt"
	"os"
	"strconv"

	"github.com/spf13/pflag"
)

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "csv-load:", err)
		os.Exit(1)
	}
}

func run() error {
	l := load{key: os.Getenv("REPRISE_IDEMPOTENCY_KEY"), table: os.Getenv("REPRISE_MAPPING")}
	pflag.IntVar(&l.batch, "batch", 1000, "rows in one transaction")
	pflag.DurationVar(&l.pause, "pause", 0, "rest after each transaction")
	delimiter := pflag.String("delimiter", ",", "the character between fields")
	pflag.Parse()
	if pflag.NArg() != 2 || l.batch < 1 || len([]rune(*delimiter)) != 1 {
		return errors.New("usage: csv-load [--batch ROWS] [--pause DURATION] [--delimiter CHARACTER] FILE DATABASE")
	}
	l.file, l.database, l.delimiter = pflag.Arg(0), pflag.Arg(1), []rune(*delimiter)[0]
	var err error
	l.token, err = strconv.ParseInt(os.Getenv("REPRISE_FENCING_TOKEN"), 10, 64)
	if err != nil {
		return errors.New("REPRISE_FENCING_TOKEN is not a number: run this as the runner of a mapping task")
	}
	if saved := os.Getenv("REPRISE_CHECKPOINT"); saved != "" {
		l.checkpoint, err = strconv.Atoi(saved)
		if err != nil {
			return fmt.Errorf("the checkpoint %q is not a count of rows", saved)
		}
	}
	l.save = func(rows int) error { return appendTo("REPRISE_CHECKPOINT_FILE", fmt.Sprintln(rows)) }
	before, after, err := l.run()
	if err != nil {
		return err
	}
	fmt.Printf("%s holds all %d rows of %s; this attempt loaded %d\n", l.table, after, l.file, after-before)
	return appendTo("REPRISE_OUTPUT", fmt.Sprintf("rows=%d\nresumed_at=%d\n", after, before))
}

// appendTo adds text to the file that an environment variable names.
func appendTo(variable, text string) error {
	file, err := os.OpenFile(os.Getenv(variable), os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return fmt.Errorf("%s: %w", variable, err)
	}
	_, err = file.WriteString(text)
	return errors.Join(err, file.Close())
}
