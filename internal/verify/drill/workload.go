package drill

import (
	"fmt"
	"time"

	"github.com/reprise/reprise/internal/exec/watch"
	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/verify/drill/judge"
)

// The canaries that the drill itself starts or times.
const (
	tickName    = "every-250ms"
	receiptName = "receipt"
	longName    = "long-task"
)

// canary is a workflow in two forms: for the judge, and as the keys of a file.
type canary struct {
	judge.Spec
	schedule string
	tasks    []task
}

// task is a command that works for a duration (zero: until released), or else an HTTP request.
type task struct {
	name     string
	command  bool
	duration time.Duration
}

var oneRequest = []task{{name: "report"}}

func stamp(t time.Time) string { return t.UTC().Format(time.RFC3339Nano) }

func every(name string, first time.Time, interval time.Duration, missed judge.MissedPolicy) canary {
	return canary{
		Spec:     judge.Spec{Name: name, Kind: judge.Repeating, First: first, Interval: interval, Missed: missed},
		schedule: fmt.Sprintf("every: %s, start: %q, missed: %s", interval, stamp(first), missed),
		tasks:    oneRequest,
	}
}

// requestCanaries need nothing of a node but that it reaches the witness.
func requestCanaries(now time.Time) []canary {
	first := now.Truncate(time.Second)
	return []canary{
		every(tickName, first, 250*time.Millisecond, judge.SkipMissed),
		every("missed-latest", first, 700*time.Millisecond, judge.RunLatest),
		{
			Spec:     judge.Spec{Name: "cron-missed-all", Kind: judge.Repeating, First: first, Interval: time.Second, Missed: judge.RunAll},
			schedule: `cron: "* * * * * *", missed: all`, tasks: oneRequest,
		},
		{Spec: judge.Spec{Name: receiptName}, tasks: oneRequest},
	}
}

// commandCanaries run the binary with which the nodes began.
func commandCanaries(now time.Time) []canary {
	pipeline := every("three-tasks", now.Truncate(time.Second), 1500*time.Millisecond, judge.SkipMissed)
	pipeline.Exclusive = true
	pipeline.tasks = []task{{"extract", true, 200 * time.Millisecond}, {"transform", true, 400 * time.Millisecond}, {name: "load"}}
	return []canary{
		pipeline,
		{
			Spec:     judge.Spec{Name: "continuous", Kind: judge.Continuous, Exclusive: true},
			schedule: "continuous: true", tasks: []task{{"work", true, time.Second}},
		},
		{Spec: judge.Spec{Name: longName}, tasks: []task{{name: "work", command: true}}},
	}
}

// fanOutCanary has a first task that stands for its items.
func fanOutCanary(now time.Time) canary {
	c := every("fan-out", now.Truncate(time.Second), 1750*time.Millisecond, judge.SkipMissed)
	c.Exclusive, c.Items = true, []string{"each[0]", "each[1]", "each[2]"}
	c.tasks = []task{{"each", true, 400 * time.Millisecond}, {name: "sum"}}
	return c
}

// faultCanaries are stored just before a fault, so that it strikes with a count half made
// and a run-once workflow about to fall due.
func faultCanaries(number int, now time.Time) []canary {
	now = now.Truncate(time.Millisecond)
	counted := every(fmt.Sprint("counted-", number), now.Add(100*time.Millisecond), 300*time.Millisecond, judge.SkipMissed)
	counted.Times = 5
	counted.schedule += fmt.Sprint(", times: ", counted.Times)
	at := now.Add(leadIn + 150*time.Millisecond)
	return []canary{counted, {
		Spec:     judge.Spec{Name: fmt.Sprint("once-", number), Kind: judge.Once, First: at},
		schedule: fmt.Sprintf("at: %q", stamp(at)), tasks: oneRequest,
	}}
}

// document returns the canary as YAML.
func (t *trial) document(c canary) string {
	var text string
	if c.Pooled {
		text = "---\nkind: pool\nname: " + c.Name + "\nlimit: 1\n"
	}
	text += fmt.Sprintf("---\nname: %s\nfolder: %s\ndescription: A canary of reprise drill\nspread: %t\nhistory: {runs: %d, age: 1d}\n",
		c.Name, t.folder, c.Kind != judge.EachFile, limits.HistoryRuns)
	switch {
	case c.Kind == judge.OnDemand:
		text += "params: {serial: 0}\nschedule: {overlap: allow}\n"
	case c.Kind == judge.EachFile:
		text += fmt.Sprintf("trigger: {file: %q, stable: 100ms}\nschedule: {overlap: allow}\n", watch.Escape(t.inbox)+"/*.csv")
	case c.Kind == judge.EachDelivery:
		text += "params: {serial: 0}\ntrigger: {webhook: {secret: " + hookSecretName + ", params: {serial: body.serial}}}\nschedule: {overlap: allow}\n"
	case c.Exclusive:
		text += "schedule: {" + c.schedule + "}\n"
	default:
		text += "schedule: {" + c.schedule + ", overlap: allow}\n"
	}
	if c.Kind == judge.Continuous {
		text += "recovery: off\n"
	} else {
		text += fmt.Sprintf("recovery: auto\nrecovery_delay: 50ms\nmax_recoveries: %d\n", limits.Recoveries)
	}
	trigger, waits, firstNeeds := c.dependencies()
	text += trigger + "tasks:\n" + waits
	for i, task := range c.tasks {
		text += "  - name: " + task.name + "\n"
		if i == 0 && len(c.Items) > 0 {
			text += fmt.Sprintf("    for_each: {items: 1..%d, limit: 2}\n", len(c.Items))
		}
		if i > 0 {
			text += "    needs: " + c.tasks[i-1].name + "\n"
		} else {
			text += firstNeeds
		}
		if c.Pooled {
			text += "    pool: " + c.Name + "\n"
		}
		lastly := "echo done"
		if c.Keeps && i == 0 {
			text, lastly = text+"    keep: ["+keptName+"]\n", writeKept
		} else if c.Keeps {
			lastly = readKept
		}
		if task.command {
			// Under a shell that has more to do, the work is not in the command's first process.
			text += fmt.Sprintf("    command: [/bin/sh, -c, '\"$@\" && %s', sh, %q, drill, task, %q, %q]\n", lastly, t.binary, t.witness.URL, task.duration)
		} else {
			text += fmt.Sprintf("    http: {url: %q, method: POST}\n    timeout: 10s\n", t.witness.URL)
		}
	}
	return text
}
