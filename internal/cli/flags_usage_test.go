package cli

import (
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/reprise/reprise/internal/verify/localcluster"
)

func TestBadUsageExitsWith2AndSaysWhy(t *testing.T) {
	term := terminalWithNode(t)
	for line, want := range map[string]string{
		"lst":                          `did you mean "list"`,
		"cluster stats":                `did you mean "status"`,
		"status":                       "RUN is missing",
		"status 1 2":                   `unexpected argument "2"`,
		"list --nope":                  "unknown flag",
		"list -o xml":                  "text and json",
		"list --server ftp://x":        "is not a URL",
		"apply":                        "name a file",
		"start a --param x":            "name=value",
		"start a -p x=1 -p x=2":        "given twice",
		"restart 1 --cold --from a":    "not both",
		"backfill a --from 2026-01-01": "both --from and --to",
		"next":                         "either NAME, -f or --cron",
		"next a -n 0":                  "from 1 to",
		"logs 1 --attempt 1":           "needs a TASK",
	} {
		term.fails(exitUsage, strings.Fields(line)...).stderr.shows(want, "--help")
	}
}

func TestAMissingServerIsAFailureWithAdvice(t *testing.T) {
	t.Parallel()
	port, err := localcluster.ReservePort(0)
	if err != nil {
		t.Fatal(err)
	}
	defer port.Release()
	(&terminal{t: t}).fails(exitFailure, "list", "--server", port.Address()).stderr.shows("cannot reach", "reprise server")
}

func TestAFlagWinsOverItsVariable(t *testing.T) {
	term := &terminal{t: t}
	t.Setenv("REPRISE_SERVER", "ftp://variable")
	term.fails(exitUsage, "list").stderr.shows("ftp://variable")
	term.fails(exitUsage, "list", "--server", "ftp://flag").stderr.shows("ftp://flag")
	t.Setenv("REPRISE_SLOTS", "many")
	term.fails(exitUsage, "server").stderr.shows("REPRISE_SLOTS", "many")
}

func TestNoFlagMayBeBoundToATaskVariable(t *testing.T) {
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.String("run-id", "", "")
	defer func() {
		if recover() == nil {
			t.Error("--run-id was given a variable")
		}
	}()
	bindEnv(flags)
}

func TestEveryHelpHasAnExample(t *testing.T) {
	walk(newRootCommand(), func(cmd *cobra.Command) {
		if !cmd.Hidden && !cmd.HasSubCommands() && (cmd.Short == "" || cmd.Example == "") {
			t.Errorf("%s lacks a summary or an example", cmd.CommandPath())
		}
	})
}

func TestNextNeedsNoServer(t *testing.T) {
	term := &terminal{t: t}
	args := []string{"next", "--cron", "30 2 * * *", "--timezone", "Europe/Berlin", "--after", "2027-03-27", "-n", "2"}
	got := decoded[[]string](term.ok(append(args, "-o", "json")...))
	if want := []string{"2027-03-27T01:30:00Z", "2027-03-28T01:00:00Z"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	term.ok(args...).shows("Sat 2027-03-27 02:30:00 CET", "Sun 2027-03-28 03:00:00 CEST")
	term.fails(exitFailure, "next", "--cron", "0 0 30 2 *").stderr.shows("--cron: .*never")
}

func TestTablesAlignAndEscapeUsersText(t *testing.T) {
	rows := newTable()
	rows.addText("日本", "a")
	rows.addText("e\u0301", "b")
	rows.add(cell{"\x1b[2J", red}, plain("c\n\u009b\u202e"))
	var text strings.Builder
	printerTo(&text).table(rows)
	if want := "日本     a\ne\u0301        b\n" + `\x1b[2J  c\n\u009b\u202e` + "\n"; text.String() != want {
		t.Errorf("got\n%s\nwant\n%s", &text, want)
	}
}
