// Command bench measures a real three-node cluster from outside, with default settings
// and fsync on, and puts a Dkron through the same workloads if it is given one.
// docs/performance.md explains each figure.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/pflag"

	"github.com/reprise/reprise/internal/sleep"
)

type bench struct {
	binary, dkronBinary string
	dkronURLs, flags    []string
	hold, probe, soak   time.Duration
	faults              int
	sizes, nights       []int
	floodMB, keepMiB    int
	peak, agents        int
	plot, profiles      string

	witness *witness
	rows    []row
}

// row is one line of the result.
type row struct{ what, reprise, dkron string }

type workload struct {
	name string
	run  func(*bench, context.Context) error
	// long ones run only when asked for by name.
	long bool
}

var workloads = []workload{
	{name: "http", run: (*bench).sustainedHTTP},
	{name: "shell", run: (*bench).sustainedShell},
	{name: "burst", run: (*bench).burst},
	{name: "chain", run: (*bench).chain},
	{name: "apply", run: (*bench).bulkApply},
	{name: "api", run: (*bench).manualStarts},
	{name: "failover", run: (*bench).failover},
	{name: "distance", run: (*bench).distance, long: true},
	{name: "night", run: (*bench).night, long: true},
	{name: "scale", run: (*bench).scale, long: true},
	{name: "history", run: (*bench).history, long: true},
	{name: "outage", run: (*bench).outage, long: true},
	{name: "saturation", run: (*bench).saturation, long: true},
	{name: "overload", run: (*bench).overload, long: true},
	{name: "flood", run: (*bench).flood, long: true},
	{name: "keep", run: (*bench).keep, long: true},
	{name: "agents", run: (*bench).manyAgents, long: true},
	{name: "endurance", run: (*bench).endurance, long: true},
}

func main() {
	log.SetFlags(log.Ltime)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx)
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	b := &bench{}
	var names, short []string
	for _, w := range workloads {
		names = append(names, w.name)
		if !w.long {
			short = append(short, w.name)
		}
	}
	chosen := pflag.StringSlice("run", short, "workloads, of: "+strings.Join(names, ", "))
	pflag.StringVar(&b.binary, "reprise", "bin/reprise", "the binary to measure")
	pflag.StringArrayVar(&b.flags, "node-flag", nil, "a flag for every node, as in --node-flag=--archive=/mnt/archive; repeatable")
	dkron := pflag.String("dkron", "", "a Dkron binary, or the loopback URLs of a running Dkron, joined by commas")
	pflag.DurationVar(&b.hold, "hold", time.Minute, "how long a sustained rate must hold")
	pflag.DurationVar(&b.probe, "probe", 8*time.Second, "how long each rate is tried on the way up")
	pflag.DurationVar(&b.soak, "endurance", 20*time.Minute, "the length of the endurance run")
	pflag.IntVar(&b.faults, "faults", 20, "faults of each kind")
	pflag.IntSliceVar(&b.sizes, "sizes", []int{10_000, 100_000, 1_000_000}, "numbers of schedules for scale")
	pflag.IntSliceVar(&b.nights, "nights", []int{0, 7, 365}, "lengths of history, in nights of 1,000 runs")
	pflag.IntVar(&b.peak, "peak", 0, "the peak HTTP rate, for a run that does not measure it")
	pflag.IntVar(&b.agents, "agents", 500, "how many agents connect in agents")
	pflag.IntVar(&b.floodMB, "flood-mb", 100, "MB a second that the task of flood prints")
	pflag.IntVar(&b.keepMiB, "keep-mib", 2048, "MiB in the file of keep")
	pflag.StringVar(&b.plot, "plot", "", "write lateness against load to this SVG file")
	pflag.StringVar(&b.profiles, "profiles", "", "write the leader's CPU profile at each rate into this folder")
	pflag.Parse()
	b.dkronBinary = *dkron
	if strings.HasPrefix(*dkron, "http") {
		b.dkronBinary, b.dkronURLs = "", strings.Split(*dkron, ",")
	}
	for _, name := range *chosen {
		if !slices.Contains(names, name) {
			return fmt.Errorf("no workload %q; there are %s", name, strings.Join(names, ", "))
		}
	}

	var err error
	if b.witness, err = startWitness(); err != nil {
		return err
	}
	defer b.witness.close()
	var failures []error
	for _, w := range workloads {
		if slices.Contains(*chosen, w.name) && ctx.Err() == nil {
			log.Printf("== %s", w.name)
			if err := w.run(b, ctx); err != nil {
				failures = append(failures, fmt.Errorf("%s: %w", w.name, err))
			}
		}
	}
	fmt.Printf("\n%s/%s, %d cores\n\n| Workload | Reprise | Dkron |\n|---|---|---|\n", runtime.GOOS, runtime.GOARCH, runtime.NumCPU())
	for _, r := range b.rows {
		fmt.Printf("| %s | %s | %s |\n", r.what, r.reprise, r.dkron)
	}
	return errors.Join(failures...)
}

// report records one figure of one contender.
func (b *bench) report(who contender, what, format string, args ...any) {
	figure := fmt.Sprintf(format, args...)
	log.Printf("%s: %s: %s", who, what, figure)
	i := slices.IndexFunc(b.rows, func(r row) bool { return r.what == what })
	if i < 0 {
		i, b.rows = len(b.rows), append(b.rows, row{what: what})
	}
	if who == reprise {
		b.rows[i].reprise = figure
	} else {
		b.rows[i].dkron = figure
	}
}

// await polls a condition, and reports whether it came true in time.
func await(ctx context.Context, limit time.Duration, condition func() bool) bool {
	for deadline := time.Now().Add(limit); !condition(); {
		if time.Now().After(deadline) || sleep.For(ctx, 10*time.Millisecond) != nil {
			return false
		}
	}
	return true
}
