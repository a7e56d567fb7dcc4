package cli

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/internal/lang/nearest"
	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/verify/drill"
	"github.com/reprise/reprise/internal/verify/drill/witness"
)

type drillFlags struct {
	drill.Options
	scenarios       []string
	html, witness   string
	list, live, yes bool
}

func newDrillCommand() *cobra.Command {
	var f drillFlags
	cmd := &cobra.Command{
		Use:   "drill",
		Short: "Inject faults and check that no run is lost or doubled",
		Long: `Start a throwaway cluster of three processes, load it with workflows, inject faults, and
check the promises against what the tasks report to a witness. Any violation exits with 1.

With --server it drills that cluster instead, with canary workflows and one transfer of
leadership. REPRISE_SERVER alone never does that.`,
		Example: `  reprise drill                                  # each kind of fault once, in about four minutes
  reprise drill --scenario leader-kill --faults 10 --html drill.html
  reprise drill --scenario random --seed 7 --duration 10m
  reprise drill --server http://127.0.0.1:7421`,
		Args: positional(),
		// This takes the place of the root's, to tell the flag from its variable.
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error {
			f.live = cmd.Flags().Changed("server")
			return readEnv(cmd.Flags())
		},
		RunE: func(cmd *cobra.Command, _ []string) error { return f.run(cmd) },
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringSliceVar(&f.scenarios, "scenario", nil, "the `names` of the faults to inject, in turn (default: each kind)")
	flags.IntVar(&f.Faults, "faults", 0, "stop after this many faults")
	flags.DurationVar(&f.Duration, "duration", 0, "inject faults for this long")
	flags.Uint64Var(&f.Seed, "seed", 0, "repeat the choices of an earlier drill (default: a random one)")
	flags.StringVar(&f.Binary, "binary", "", "the reprise `file` that the nodes run, such as another release (default: this one)")
	flags.BoolVar(&f.list, "list", false, "list the scenarios")
	flags.StringVar(&f.html, "html", "", "also write the report, with a timeline, to this `file`")
	flags.BoolVar(&f.yes, "yes", false, "with --server: do not ask for confirmation")
	flags.StringVar(&f.witness, "witness", "127.0.0.1:0", "with --server: the `host:port` of this machine that the nodes report to")
	completeFlag(cmd, "scenario", cobra.FixedCompletions(scenarioNames(), cobra.ShellCompDirectiveNoFileComp))
	cmd.AddCommand(&cobra.Command{
		Use: "task URL DURATION", Short: "Be a task of a drill", Hidden: true, Args: positional("URL", "DURATION"),
		RunE: func(cmd *cobra.Command, args []string) error {
			duration, err := time.ParseDuration(args[1])
			if err != nil {
				return usageError{err}
			}
			return witness.Work(cmd.Context(), args[0], duration)
		},
	})
	return cmd
}

func scenarioNames() (names []string) {
	for _, scenario := range drill.Scenarios() {
		names = append(names, scenario.Name)
	}
	return names
}

func (f *drillFlags) run(cmd *cobra.Command) error {
	out := newPrinter(cmd)
	if f.list {
		return out.result(client.Page[drill.Scenario]{Items: drill.Scenarios()}, func() {
			t := newTable("SCENARIO", "FAULT")
			for _, scenario := range drill.Scenarios() {
				t.addText(scenario.Name, scenario.Description)
			}
			out.table(t)
		})
	}
	if err := f.check(cmd); err != nil {
		return err
	}
	perform := f.drillLocal
	if f.live {
		perform = f.drillLive
	}
	report, err := perform(cmd, out.notes)
	if report == nil {
		return err
	}
	err = errors.Join(err, out.result(report, func() { printDrill(out, report) }), f.writePage(report))
	if err == nil && !report.Passed {
		return exitWith(exitFailure)
	}
	return err
}

func (f *drillFlags) check(cmd *cobra.Command) error {
	given := cmd.Flags().Changed
	for _, name := range []string{"scenario", "faults", "duration", "seed", "binary"} {
		if f.live && given(name) {
			return usagef("--%s does not go with --server: a live drill only transfers leadership, once", name)
		}
	}
	host, _, err := net.SplitHostPort(f.witness)
	switch {
	case f.live && strings.Trim(cmd.Flag("server").Value.String(), ", ") == "":
		return usagef("--server is empty")
	case !f.live && given("witness"):
		return usagef("--witness needs --server")
	case err != nil || host == "" || net.ParseIP(host).IsUnspecified():
		return usagef("--witness %q is not a host:port that a node could dial", f.witness)
	case given("faults") && (f.Faults < 1 || f.Faults > limits.DrillFaults):
		return usagef("--faults must be from 1 to %d", limits.DrillFaults)
	case given("duration") && (f.Duration <= 0 || f.Duration > limits.DrillDuration):
		return usagef("--duration must be above zero and at most %s", limits.DrillDuration)
	}
	if folder, err := os.Stat(filepath.Dir(f.html)); err != nil || !folder.IsDir() {
		return usagef("--html: there is no folder %s", filepath.Dir(f.html))
	}
	if f.Binary != "" && !f.live {
		f.Binary, err = exec.LookPath(f.Binary)
		if err != nil {
			return usagef("--binary: %v", err)
		}
	}
	if !given("seed") {
		f.Seed = rand.Uint64N(1_000_000)
	}
	return f.chooseScenarios()
}

func (f *drillFlags) chooseScenarios() error {
	all, names := drill.Scenarios(), scenarioNames()
	for _, name := range f.scenarios {
		i := slices.Index(names, strings.ToLower(strings.TrimSpace(name)))
		if i < 0 {
			return usagef("unknown scenario %q%s", name, nearest.Hint(name, slices.Values(names)))
		}
		f.Scenarios = append(f.Scenarios, all[i])
	}
	switch {
	case len(f.Scenarios) == 0:
		f.Scenarios = slices.DeleteFunc(all, func(s drill.Scenario) bool { return s.Name == drill.RandomName })
	case len(f.Scenarios) == 1 && f.Scenarios[0].Name == drill.RandomName && f.Faults == 0 && f.Duration == 0:
		f.Faults = drill.RandomFaults
	}
	return nil
}

func (f *drillFlags) drillLocal(cmd *cobra.Command, notes *printer) (*drill.Report, error) {
	notes.linef("Drilling a throwaway cluster of three nodes, with seed %d.", f.Seed)
	f.Progress = func(fault drill.Fault) {
		notes.linef("%3d  %-16s  %-8s  new leader %-6s next firing %-6s takeover %s",
			fault.Number, fault.Scenario, strings.Join(fault.Nodes, ","), fault.NewLeader, fault.NextFiring, fault.Takeover)
	}
	return drill.Run(cmd.Context(), f.Options)
}

func (f *drillFlags) drillLive(cmd *cobra.Command, notes *printer) (*drill.Report, error) {
	api, err := connect(cmd)
	if err != nil {
		return nil, err
	}
	defer api.Close()
	return drill.RunLive(cmd.Context(), api, drill.LiveOptions{Witness: f.witness, Confirm: func(cluster *client.Cluster, folder string) error {
		notes.linef("This drills the live cluster %s. It stores canary workflows in folder %s,", cluster.ID, folder)
		notes.linef("transfers leadership away from %s, and deletes the canaries.", cluster.Leader)
		if f.yes {
			return nil
		}
		notes.linef("Go on? [y/N]")
		answered := make(chan string, 1)
		go func() {
			answer, _ := bufio.NewReader(cmd.InOrStdin()).ReadString('\n') // no input is a no
			answered <- strings.ToLower(strings.TrimSpace(answer))
		}()
		select {
		case <-cmd.Context().Done():
			return cmd.Context().Err()
		case answer := <-answered:
			if answer != "y" && answer != "yes" {
				return errors.New("not confirmed, so nothing was changed; a script can pass --yes")
			}
			return nil
		}
	}})
}

func (f *drillFlags) writePage(report *drill.Report) error {
	if f.html == "" {
		return nil
	}
	var page bytes.Buffer
	if err := report.WriteHTML(&page); err != nil {
		return err
	}
	return os.WriteFile(f.html, page.Bytes(), 0o644)
}

func printDrill(out *printer, report *drill.Report) {
	const violationsShown = 20
	t := newTable("#", "FAULT", "NODES", "NEW LEADER", "NEXT FIRING", "TAKEOVER", "EXPECTED", "MADE", "MISSED", "OVERLAP", "LOST", "DOUBLED")
	for _, f := range report.Faults {
		row := []string{strconv.Itoa(f.Number), f.Scenario, strings.Join(f.Nodes, ","), f.NewLeader.String(), f.NextFiring.String(), f.Takeover.String()}
		for _, n := range []int{f.Runs.Expected, f.Runs.Made, f.Runs.Missed, f.Runs.Skipped, f.Runs.Lost, f.Runs.Doubled} {
			row = append(row, strconv.Itoa(n))
		}
		t.addText(row...)
	}
	out.line()
	out.table(t)
	out.line()
	out.linef("%s", report.Summary())
	if report.Passed {
		out.line(cell{"PASSED", green}, plain(fmt.Sprintf(": no violation in %s.", counted(len(report.Faults), "fault"))))
		return
	}
	for _, v := range report.Violations[:min(len(report.Violations), violationsShown)] {
		for _, line := range splitLines(fmt.Sprintf("%s  %s  %s: %s", v.At.UTC().Format("15:04:05.000Z"), v.Workflow, v.Rule, v.Detail)) {
			out.linef("  %s", line)
		}
	}
	out.line(cell{"FAILED", red}, plain(fmt.Sprintf(": %s.", counted(len(report.Violations), "violation"))))
	if report.Folder != "" {
		out.linef("The nodes' logs and data are kept in %s. The seed was %d.", report.Folder, report.Seed)
	}
}
