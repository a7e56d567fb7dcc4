package workflow

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/reprise/reprise/internal/limits"
)

func TestWorkflowKeysAreChecked(t *testing.T) {
	for keys, want := range map[string]string{
		"folder: a/b":                                               `holds "/"`,
		"folder: .x":                                                "must not begin",
		"owner: \"a\\nb\"":                                          "one line",
		"max_recoveries: -1":                                        "not between",
		"trigger: w":                                                "cannot trigger itself",
		"description: \"a\\0\"":                                     "NUL",
		"schedule: {every: 50ms}":                                   "schedule.every",
		"schedule: {every: 1s, cron: '@daily'}":                     "only one of every and cron",
		"schedule: {cron: '0 0 30 2 *'}":                            "never",
		"schedule: {at: 2027-02-30}":                                "schedule.at",
		"schedule: {at: 2027-02-03, times: 2}":                      "fires once",
		"schedule: {timezone: Mars/Base}":                           "schedule.timezone",
		"schedule: {times: 3}":                                      "this needs one of",
		"schedule: {repeat: {weeks: 1, on: x}}":                     "schedule.repeat.on",
		"schedule: {every: 1h, except: 2027-13-01}":                 "schedule.except[0]",
		"schedule: {every: 1h, start: 2027-02-01, end: 2027-01-01}": "before the start",
		"schedule: {on_start: true}\nparams: {p: {required: true}}": "cannot give a required",
		"trigger: x\nparams: {p: {required: true}}":                 "cannot give a required",
		"params: {PATH: x}":                                         "reserved",
		"variables: {LD_PRELOAD: x}":                                "reserved",
		"env: {REPRISE_TASK: x}":                                    "reserved",
		"params: {my-p: x}":                                         "cannot be part of an environment",
		"params: {p: x}\nvariables: {p: y}":                         "collides with the parameter",
		"variables: {p: x}\nenv: {p: y}":                            "collides with the variable",
		"params: {p: {type: int, default: x}}":                      "not a whole number",
		"params: {p: {default: x, choices: [a]}}":                   "not one of a",
		"params: {p: {choices: [a]}}":                               "give a default",
		"notifications: {email: a@example.com}":                     "give one or more",
		"notifications: {on: deadline, email: a@b.c}":               "no `deadline`",
		"notifications: {on: failure, email: nobody}":               "not one email address",
		"notifications: {on: failure, webhook: '${HOOK}'}":          "not listed in `secrets`",
	} {
		wantRefusal(t, "name: w\n"+oneTask+keys, want)
	}
	for _, keys := range []string{"schedule: {overlap: allow}", "schedule: {on_start: true}", "env: {PATH: /bin}", "params: {a_date: x}"} {
		mustParse(t, "name: w\n"+oneTask+keys)
	}
	wantRefusal(t, "name: w", "at least one task")
	wantRefusal(t, "{kind: pool, name: p}", "at least 1")
	wantRefusal(t, "{kind: calendar, name: c, dates: [soon]}", "dates[0]")
	wantRefusal(t, "{kind: calendar, name: 2027-01-01}", "read as a date")
}

func TestTasksAreChecked(t *testing.T) {
	const head = "name: w\nparams: {region: eu}\nvariables: {n: 0}\ntasks:\n- {name: my-a, command: x}\n- "
	for task, want := range map[string]string{
		`{name: b}`:                                                 "give one of command, http",
		`{name: b, command: x, wait: 1s}`:                           "only one of command and wait",
		`{name: my-a, command: x}`:                                  "two tasks have this name",
		`{name: my.a, command: x}`:                                  "both become my_a_<key>",
		`{name: LD, command: x}`:                                    "reserved",
		`{name: b, command: []}`:                                    "the command is empty",
		`{name: b, wait: 1s, retries: 2}`:                           "a wait task has no use for this",
		`{name: b, command: x, retries: 101}`:                       "not between",
		`{name: b, command: x, needs: b}`:                           "cycle: b needs b",
		`{name: b, command: x, join: any}`:                          "no needs to join",
		`{name: b, command: x, secrets: n}`:                         "collides",
		`{name: b, command: x, when: vars.n}`:                       "true or false",
		`{name: b, command: x, when: tasks.z.done}`:                 `unknown task "z"`,
		`{name: b, command: x, needs: [my-a, my-a]}`:                "listed twice",
		`{name: b, command: x, recoverable_exits: 0}`:               "not between",
		`{name: b, command: x, keep: [a, ../b]}`:                    "leaves the run's folder",
		`{name: b, command: x, keep: /etc/passwd}`:                  "leaves the run's folder",
		`{name: b, command: x, keep: $REPRISE_RUN_DIR/a}`:           "no template",
		`{name: b, command: x, keep: "a[b"}`:                        "no valid pattern",
		`{name: b, command: x, keep: "{a,b}"}`:                      "braces",
		`{name: b, wait: 1s, keep: a}`:                              "no use for this",
		`{name: b, set: {m: 1}}`:                                    "not declared",
		`{name: b, set: {n: true}}`:                                 "of type bool",
		`{name: b, http: example.com/x}`:                            "must begin with http",
		`{name: b, http: "http://h:99999"}`:                         "port",
		`{name: b, http: "http://h/${regoin}"}`:                     `did you mean "region"?`,
		`{name: b, http: "http://h/${my_a_}"}`:                      "not defined",
		`{name: b, http: "http://h/${region"}`:                      "no closing",
		`{name: b, wait: {until: teatime}}`:                         "wait.until",
		`{name: b, wait: {event: e, delete: true}}`:                 "no `file`",
		`{name: b, workflow: default/w}`:                            "cannot run itself",
		`{name: b, human: {prompt: ok, inputs: {comment: x}}}`:      "every human task has",
		`{name: b, human: ""}`:                                      "prompt is empty",
		`{name: b, http: {url: "http://h", headers: {"a b": c}}}`:   "not the name of a header",
		`{name: b, http: {url: "http://h", headers: {a: "b\nc"}}}`:  "line break",
		`{name: b, decision: {branches: {when: true, then: my-a}}}`: `"my-a" must list "b" in its needs`,
		"{name: b, wait: 1s, needs: c}\n- {name: c, wait: 1s, needs: d}\n- {name: d, wait: 1s, needs: c}": "cycle: c needs d needs c",
	} {
		wantRefusal(t, head+task, want)
	}
	mustParse(t, head+`{name: b, env: {PORT: 1}, secrets: KEY, http: "http://${region}:${PORT}/${my_a_id}?k=${KEY}&n=${n}"}`)
}

func TestValidateCoversWhatNoFileCouldSay(t *testing.T) {
	bundle := &Bundle{Workflows: []*Workflow{{
		Name: "w", Recovery: "sometimes", Deadline: -1,
		Tasks: []Task{{Name: "a", Command: &Command{Shell: "x", Args: []string{"y"}}}},
	}}}
	for _, want := range []string{`workflow "default/w": recovery:`, "negative", "either shell text"} {
		wantError(t, "built in code", bundle.Validate(), want)
	}
	wantError(t, "nil", (&Bundle{Pools: []*Pool{nil}}).Validate(), "null")
}

// checkFirst checks the first of the documents among the rest.
func checkFirst(t *testing.T, documents ...string) error {
	t.Helper()
	bundle := mustParse(t, "- "+strings.Join(documents, "\n- "))
	byPath := map[string]*Workflow{}
	for _, w := range bundle.Workflows[1:] {
		byPath[w.Path()] = w
	}
	return bundle.Workflows[0].CheckAmong(func(path string) *Workflow { return byPath[path] })
}

func TestCheckAmong(t *testing.T) {
	others := []string{
		`{name: work, params: {count: {type: int, required: true}}, tasks: {name: load, command: x}}`,
		`{name: ask, tasks: {name: review, human: ok}}`,
		`{name: both, tasks: [{name: load, command: x}, {name: review, needs: load, human: ok}]}`,
		`{name: back, trigger: w, tasks: {name: t, workflow: w}}`,
	}
	const work = `{name: a, workflow: {name: work, params: {count: 1}}}`
	for keys, want := range map[string]string{
		`tasks: {name: a, workflow: x/work}`:                                        `"x/work" does not exist`,
		`tasks: {name: a, workflow: work}`:                                          "requires count",
		`tasks: {name: a, workflow: {name: work, params: {count: x}}}`:              "not a whole number",
		`tasks: {name: a, workflow: {name: work, params: {cont: 1}}}`:               `did you mean "count"?`,
		`tasks: {name: a, workflow: back}`:                                          "default/w runs default/back runs default/w",
		`trigger: gone, tasks: ` + work:                                             "does not exist",
		`trigger: back, tasks: ` + work:                                             "triggers form a cycle",
		`trigger: ask, tasks: ` + work:                                              "",
		`tasks: {name: a, workflow: both}`:                                          "",
		`recovery: auto, tasks: {name: a, workflow: both}`:                          `task "load" of default/both`,
		`recovery: auto, tasks: [` + work + `, {name: b, workflow: ask}]`:           "",
		`recovery: auto, tasks: [` + work + `, {name: b, needs: a, workflow: ask}]`: `task "review" of default/ask`,
		`recovery: auto, tasks: [{name: a, command: x}, {name: b, needs: a, wait: 1s}, {name: c, needs: b, human: ok}]`:                     `rerun task "a"`,
		`recovery: auto, tasks: [{name: a, command: x, idempotent: true}, {name: b, needs: a, human: ok}, {name: c, needs: b, command: x}]`: "",
	} {
		err := checkFirst(t, append([]string{"{name: w, " + keys + "}"}, others...)...)
		if want != "" {
			wantError(t, keys, err, want)
		} else if err != nil {
			t.Errorf("%s: %v", keys, err)
		}
	}
}

func TestChildNestingIsBounded(t *testing.T) {
	// Four calls at each level would be 4^16 visits if a child were checked for each call.
	var chain []string
	for i := range limits.ChildNesting + 1 {
		chain = append(chain, fmt.Sprintf("{name: w%d, tasks: [&t {name: a, workflow: w%d}, {<<: *t, name: b}, {<<: *t, name: c}, {<<: *t, name: d}]}", i, i+1))
	}
	chain = append(chain, fmt.Sprintf("{name: w%d, tasks: {name: a, wait: 1s}}", len(chain)))
	wantError(t, "one too deep", checkFirst(t, chain...), "nested more than")
	if err := checkFirst(t, chain[1:]...); err != nil {
		t.Error(err)
	}
}

func TestResolveParams(t *testing.T) {
	declared := map[string]Param{
		"count": {Type: TypeInt, Required: true}, "region": {Default: "eu", Choices: []string{"eu", "us"}},
		"dry": {Type: TypeBool}, "ratio": {Type: TypeFloat, Default: "1.50"}, "since": {Type: TypeTime},
	}
	got, err := ResolveParams(declared, map[string]string{"count": " 007", "since": "2027-03-01T01:00:00+01:00"})
	if err != nil {
		t.Fatal(err)
	}
	wantSame(t, "values", map[string]string{"count": "7", "region": "eu", "dry": "false", "ratio": "1.5", "since": "2027-03-01T00:00:00Z"}, got)
	for want, given := range map[string]map[string]string{
		`"count" is required`:    nil,
		`did you mean "region"?`: {"regoin": "eu", "zzz": ""},
		"is empty":               {"count": ""},
		"not one of eu, us":      {"count": "1", "region": "asia"},
		"not a finite number":    {"count": "1", "ratio": "NaN"},
		"the limit is":           {"count": strings.Repeat("1", limits.ValueBytes+1)},
	} {
		_, err := ResolveParams(declared, given)
		wantError(t, fmt.Sprint(given), err, want)
	}
}

func TestDurations(t *testing.T) {
	for text, want := range map[string]string{"90s": "1m30s", "1.5d": "1d12h", "1H 30M": "1h30m", "0": "0s", "7d": "7d", "60.25s": "1m250ms"} {
		var d, again Duration
		if err := d.UnmarshalText([]byte(text)); err != nil || d.String() != want {
			t.Errorf("%s: got %v, %v", text, d, err)
		}
		if err := again.UnmarshalText([]byte(want)); err != nil || again != d {
			t.Errorf("%s reads back as %v, %v", want, time.Duration(again), err)
		}
	}
	for text, want := range map[string]string{"": "not a duration", "1d5": "not a duration", "-1s": "negative", "1us": "milliseconds", "999999999999d": "longer"} {
		wantError(t, text, new(Duration).UnmarshalText([]byte(text)), want)
	}
}
