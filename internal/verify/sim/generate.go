package sim

import (
	"fmt"
	"strings"
	"time"

	"github.com/reprise/reprise/internal/state/command"
)

// A simulation's workflows. The scheduled ones may call the child, and the first triggers the follower.
var (
	scheduled    = []string{"w0", "w1"}
	allWorkflows = []string{"w0", "w1", "child", "follower"}
)

func pick[T any](s *simulation, choices ...T) T { return choices[s.random.IntN(len(choices))] }

// sometimes returns text one time in n.
func (s *simulation) sometimes(n int, text string) string {
	if s.random.IntN(n) == 0 {
		return text
	}
	return ""
}

func (s *simulation) workflowFile(name, tasks string) string {
	keys := pick(s, "", "", "recovery: off, ", "recovery: auto, max_recoveries: 2, ")
	if strings.Contains(tasks, "human") && strings.Contains(keys, "auto") {
		keys = ""
	}
	keys += s.sometimes(4, "suspend_on_error: true, ") + s.sometimes(3, "spread: true, ") +
		s.deadlineKeys()
	keys += "params: {k: a}, " + s.inFormat2(s.sometimes(4, "priority: 5, ")+s.sometimes(2, "metrics: true, "))
	switch name {
	case "child":
		keys += "schedule: {overlap: " + pick(s, "skip", "allow", "replace", "queue"+s.inFormat2(", overlap_key: params.k")) + "}, " + s.sometimes(4, "history: {runs: 2}, ")
	case "follower":
		keys += "trigger: {workflow: w0, on: " + pick(s, "success", "failure", "any") + "}, "
	default:
		keys += "schedule: {" + s.scheduleKeys() + "}, "
	}
	return fmt.Sprintf("{name: %s, %svariables: {v: {type: int, persistent: true}}, tasks: [%s]}\n", name, keys, tasks)
}

func (s *simulation) scheduleKeys() string {
	at := s.wall.Add(time.Duration(s.random.IntN(20)-4) * time.Second).Format(time.RFC3339)
	keys := pick(s, "every: 2s", "every: 3500ms", `cron: "*/3 * * * * *"`, `cron: "*/5 * * * * *", timezone: Asia/Kolkata`, "at: "+at, "continuous: true")
	if keys == "continuous: true" {
		return keys + ", times: " + pick(s, "3", "6")
	}
	if !strings.HasPrefix(keys, "at") {
		keys += s.sometimes(3, ", times: "+pick(s, "2", "5"))
	}
	return keys + pick(s, "", ", missed: all, missed_window: 15s", ", missed: latest", ", missed: skip") +
		", overlap: " + pick(s, "skip", "skip", "queue", "allow", "replace") +
		s.sometimes(4, ", jitter: 1500ms") + s.sometimes(5, ", grace: 0s") + s.sometimes(5, ", on_start: true") +
		s.sometimes(6, ", on_failure: hold") + s.sometimes(6, `, except: ["2027-03-01T00:00:08Z..2027-03-01T00:00:14Z"]`)
}

// tasks returns a random graph in which every task ends within seconds.
func (s *simulation) tasks(name string) string {
	count := 1 + s.random.IntN(5)
	if name == "follower" {
		count = 1
	}
	var tasks []string
	for i := range count {
		var needs []string
		for earlier := range i {
			if s.random.IntN(2) == 0 {
				needs = append(needs, fmt.Sprint("t", earlier))
			}
		}
		keys := s.taskKind(name) + s.sometimes(6, ", strategy: skip") + s.sometimes(8, ", allow_failure: true") + s.sometimes(15, ", disabled: true")
		if len(needs) > 0 {
			keys += ", needs: [" + strings.Join(needs, ", ") + "]" +
				s.sometimes(4, ", when: "+pick(s, "tasks."+needs[0]+".failed", "tasks."+needs[0]+".done", "vars.v % 2 == 0"))
		}
		if len(needs) > 1 {
			keys += s.sometimes(3, ", join: any")
		}
		tasks = append(tasks, fmt.Sprintf("{name: t%d, %s}", i, keys))
	}
	if s.random.IntN(8) == 0 {
		tasks = append(tasks, "{name: choose, needs: t0, decision: {branches: [{when: vars.v > 0, then: left}], default: right}}",
			"{name: left, needs: choose, command: ok}", "{name: right, needs: choose, command: 1s}")
	}
	return strings.Join(tasks, ", ")
}

func (s *simulation) taskKind(name string) string {
	switch s.random.IntN(16) {
	case 0, 1, 2:
		if name != "child" {
			return "workflow: {name: child, params: {k: " + pick(s, "a", "b") + "}}" + s.sometimes(3, ", timeout: 2s") + s.sometimes(3, s.forEachKey())
		}
	case 3:
		return "set: {v: vars.v + 1}"
	case 4:
		return pick(s, "wait: 1s", "wait: {event: e}, timeout: 2s", "wait: {file: 2s}, timeout: 3s")
	case 5:
		if name != "child" {
			return pick(s, "raise: e", "human: go on, timeout: 3s")
		}
		return "raise: e"
	case 6:
		return pick(s, "terminate: true", "command: bad then ok", `mapping: {runner: load, args: ["@1 2s flake then @2 1s"]}`)
	}
	act := func() string {
		return pick(s, "", "300ms ", "1s ", "2500ms ") + pick(s, "ok", "ok", "ok n=1", "fail", "flake")
	}
	keys := "command: " + act() + " then " + act() + " then " + pick(s, "1s ok", act()) +
		s.sometimes(3, ", retries: 1"+s.sometimes(2, ", retry_delay: 1s")) + s.sometimes(6, ", pool: "+s.pool) +
		s.sometimes(8, ", run_on: {name: n2}") + s.sometimes(4, s.forEachKey()) + s.sharingKeys() + s.claimKeys()
	if s.random.IntN(6) == 0 {
		return keys + ", timeout: 3s" + s.inFormat2(", poll: {every: 700ms"+s.sometimes(2, ", until: self.outputs.n == 1")+"}")
	}
	return keys + s.sometimes(8, ", timeout: 2s") + s.keepKey()
}

// forEachKey may give a list that would differ if it were worked out again.
func (s *simulation) forEachKey() string {
	return s.inFormat2(", for_each: {items: " + pick(s, "[a, b, c]", "[a, b]", "[]", `"0..(vars.v + now().Second()) % 4"`) + pick(s, "", ", limit: 1", ", limit: 2") + "}")
}

// inFormat2 returns keys wherever the format has a place for them.
func (s *simulation) inFormat2(keys string) string {
	if s.leader == nil || s.leader.machine.NextFormat(0) == command.FirstFormat {
		return ""
	}
	return keys
}

// keepKey gives every task a file.
func (s *simulation) keepKey() string { return s.inFormat2(", keep: f") }

func (s *simulation) sharingKeys() string {
	return s.inFormat2(s.sometimes(4, ", lock: "+pick(s, "db-a", `"db-${k}"`)) + s.sometimes(6, ", priority: "+pick(s, "-1", "9")))
}
