package cli

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/internal/lang/nearest"
)

// longestLogLine is where a line with no end is broken.
const longestLogLine = 64 << 10

func newLogsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "logs RUN [TASK]",
		Short: "Print the output of a run's tasks",
		Long: `Print the output of a run's tasks, from whichever node holds it or a copy.

With TASK it prints that task's latest attempt, byte for byte unless to a terminal.
TASK may be an item, as in 'load[3]'; a for_each task stands for all its items.
Without, it prints every attempt of every task, each line behind its task's name.
With -o json each line of output is one object. It exits with 1 if some output is gone.`,
		Example: `  reprise logs 42 -f
  reprise logs 42 extract
  reprise logs 42 extract --attempt 1 > first-try.log`,
		Args:              positional("RUN", "[TASK]"),
		ValidArgsFunction: completeArgs(runsIn(), taskNames),
	}
	follow := cmd.Flags().BoolP("follow", "f", false, "go on, through retries, until the task or the run ends")
	attempt := cmd.Flags().Int("attempt", 0, "the attempt of TASK with this `number`, from 1")
	return clientCommand(cmd, func(ctx context.Context, api *client.Client, out *printer, args []string) error {
		logs := &logReader{api: api, out: out, run: client.RunID(args[0]), task: optional(args, 1), follow: *follow}
		logs.single, logs.items = logs.task != "", itemFollower{api: api, from: map[string]int{}}
		if !cmd.Flags().Changed("attempt") {
			return cmp.Or(logs.copyAll(ctx), logs.lossError())
		}
		if logs.task == "" || *attempt < 1 {
			return usagef("--attempt needs a TASK, and counts from 1")
		}
		return cmp.Or(logs.copy(ctx, logSource{Task: logs.task, Attempt: *attempt}, ""), logs.lossError())
	})
}

// logSource is one attempt that has output.
type logSource struct {
	Task    string `json:"task"`
	Attempt int    `json:"attempt"`
}

type logReader struct {
	api *client.Client
	run client.RunID
	// task is empty for all of them.
	task   string
	follow bool
	// single is set unless the output of several tasks or items is wanted.
	single bool
	items  itemFollower

	mu  sync.Mutex // guards the rest
	out *printer
	// lost names the tasks whose output could not be given whole.
	lost []string
}

func (l *logReader) lossError() error {
	if len(l.lost) == 0 {
		return nil
	}
	slices.Sort(l.lost)
	return fmt.Errorf("output of %s is gone, or on a node that is down", someOf(slices.Compact(l.lost)))
}

// copyAll copies the attempts that the run has and, when following, those that come.
func (l *logReader) copyAll(ctx context.Context) error {
	run, err := l.api.Run(ctx, l.run)
	if err != nil {
		return err
	}
	// An attempt is known by its fencing token, which is unique within a task.
	type attemptKey struct {
		task  string
		token uint64
	}
	begun := map[attemptKey]bool{}
	if l.task != "" {
		task, err := l.findTask(ctx, run)
		if err != nil {
			return err
		}
		for _, earlier := range task.Attempts[:max(0, len(task.Attempts)-1)] {
			begun[attemptKey{task.Name, earlier.Token}] = true
		}
	}
	passedOver := len(begun)

	copies, ctx := errgroup.WithContext(ctx)
	watching, stopWatching := context.WithCancel(ctx)
	defer stopWatching()
	var failure error
	var tasks []client.Task
	finished := false
	visit := func(latest *client.Run) {
		run = latest
		if failure == nil {
			tasks, failure = l.wantedTasks(ctx, run)
		}
		for _, found := range labelAttempts(tasks) {
			key := attemptKey{found.task, found.Token}
			if begun[key] || failure != nil {
				continue
			}
			begun[key] = true
			source := logSource{found.task, found.Number}
			if l.follow && !l.single && found.EndedAt.IsZero() {
				copies.Go(func() error { return l.copy(ctx, source, found.label) })
			} else {
				failure = l.copy(ctx, source, found.label)
			}
		}
		finished = l.finished(run, tasks)
		if failure != nil || finished {
			stopWatching()
		}
	}
	visit(run)
	if l.follow && watching.Err() == nil {
		_, err = l.api.WaitRun(watching, l.run, &client.WaitOptions{Progress: visit})
		if failure == nil && !finished {
			failure = err
		}
	}
	if failure != nil {
		copies.Go(func() error { return failure }) // this also ends the other copies
	}
	if err := copies.Wait(); err != nil {
		return err
	}
	l.explainGaps(tasks, len(begun) > passedOver)
	return nil
}

// findTask returns the task or the item that was asked for.
func (l *logReader) findTask(ctx context.Context, run *client.Run) (*client.Task, error) {
	if strings.Contains(l.task, "[") {
		return l.api.Task(ctx, run.ID, l.task)
	}
	var names []string
	for _, task := range run.Tasks {
		if task.Name == l.task {
			return &task, nil
		}
		names = append(names, task.Name)
	}
	return nil, fmt.Errorf("run %s has no task %q%s", run.ID, l.task, nearest.Hint(l.task, slices.Values(names)))
}

// wantedTasks returns the tasks and items whose output was asked for.
func (l *logReader) wantedTasks(ctx context.Context, run *client.Run) ([]client.Task, error) {
	tasks := run.Tasks
	if l.task != "" {
		task, err := l.findTask(ctx, run)
		if err != nil {
			return nil, err
		}
		if task.Items != nil && l.single {
			l.single = false
		}
		tasks = []client.Task{*task}
	}
	wanted := slices.Clone(tasks)
	for _, task := range tasks {
		if task.Items == nil {
			continue
		}
		items, err := l.items.read(ctx, run, task)
		if err != nil {
			return nil, err
		}
		wanted = append(wanted, items...)
	}
	return wanted, nil
}

// finished reports whether no further attempt is to be expected.
func (l *logReader) finished(run *client.Run, tasks []client.Task) bool {
	return run.State.Settled() || slices.ContainsFunc(tasks, func(task client.Task) bool {
		return task.Name == l.task &&
			(task.State == client.TaskSucceeded || task.State == client.TaskSkipped || task.State == client.TaskFailed && run.State != client.RunRecovering)
	})
}

type labelledAttempt struct {
	client.Attempt
	task, label string
}

// labelAttempts returns the attempts that ran on a node, in the order in which they began.
func labelAttempts(tasks []client.Task) []labelledAttempt {
	width := 0
	for _, task := range tasks {
		width = max(width, len(task.Name+"#2"))
	}
	var found []labelledAttempt
	for _, task := range tasks {
		for _, attempt := range task.Attempts {
			if attempt.Node == "" {
				continue
			}
			label := task.Name
			if attempt.Number > 1 {
				label += fmt.Sprintf("#%d", attempt.Number)
			}
			found = append(found, labelledAttempt{attempt, task.Name, fmt.Sprintf("%-*s | ", width, label)})
		}
	}
	slices.SortStableFunc(found, func(a, b labelledAttempt) int { return a.StartedAt.Compare(b.StartedAt) })
	return found
}

// explainGaps says where output is that the user may have expected here.
func (l *logReader) explainGaps(tasks []client.Task, copied bool) {
	for _, task := range tasks {
		switch {
		case task.Child != "":
			l.out.notes.linef("Task %s is a child run: reprise logs %s", task.Name, task.Child)
		case l.task == task.Name && !copied:
			l.out.notes.linef("Task %s (%s) has no output in this run.", task.Name, task.State)
		}
	}
}

func (l *logReader) copy(ctx context.Context, source logSource, label string) error {
	if l.single {
		if !l.out.json && !isTerminal(l.out.w) {
			return l.copyTo(ctx, l.out.w, source)
		}
		label = ""
	}
	lines := &lineWriter{emit: func(line string) error { return l.printLine(source, label, line) }}
	return cmp.Or(l.copyTo(ctx, lines, source), lines.flush())
}

func (l *logReader) copyTo(ctx context.Context, w io.Writer, source logSource) error {
	result, err := l.api.Logs(ctx, w, l.run, source.Task, &client.LogsOptions{Attempt: source.Attempt, Follow: l.follow})
	if err == nil && (result.TailOnly || result.Missing > 0) {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.lost = append(l.lost, source.Task)
	}
	return err
}

func (l *logReader) printLine(source logSource, label, line string) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.out.json {
		return json.NewEncoder(l.out.w).Encode(struct {
			logSource
			Line string `json:"line"`
		}{source, line})
	}
	// A progress bar redraws itself after a carriage return; each drawing gets a line.
	for _, part := range splitLines(strings.ReplaceAll(withoutColours(line), "\r", "\n")) {
		l.out.line(cell{label, cyan}, plain(part))
	}
	return l.out.failure
}

var colourSequence = regexp.MustCompile("\x1b\\[[0-9;]*[mK]")

// withoutColours drops the sequences that tools commonly print, which would be noise once escaped.
func withoutColours(text string) string { return colourSequence.ReplaceAllString(text, "") }

// lineWriter hands what is written to it to emit, in lines without their ends.
type lineWriter struct {
	emit    func(line string) error
	partial []byte
}

func (w *lineWriter) Write(p []byte) (int, error) {
	for piece := range bytes.Lines(p) {
		w.partial = append(w.partial, piece...)
		if piece[len(piece)-1] == '\n' || len(w.partial) >= longestLogLine {
			if err := w.flush(); err != nil {
				return 0, err
			}
		}
	}
	return len(p), nil
}

func (w *lineWriter) flush() error {
	if len(w.partial) == 0 {
		return nil
	}
	line := strings.TrimSuffix(string(w.partial), "\n")
	w.partial = w.partial[:0]
	return w.emit(line)
}
