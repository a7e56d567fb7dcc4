package expression

import (
	"slices"
	"strings"
	"testing"
	"time"
)

var noon = time.Date(2027, 3, 1, 12, 0, 0, 0, time.UTC)

func testScope() *Scope {
	tasks := map[string]Task{
		"a": {State: "succeeded", Attempts: 2, StartedAt: noon, EndedAt: noon.Add(time.Minute), Outputs: map[string]string{
			"rows": "10", "few": "9", "id": "007", "ratio": "0.5", "ok": "true", "word": "many", "at": "2027-03-01T14:00:00+01:00",
		}},
		"my-task": {State: "aborted", ExitCode: 75, Error: "disk full"},
		"later":   {State: "pending"},
	}
	return &Scope{
		Params: map[string]Value{"region": {Text: "eu"}, "n": {"int", "3"}, "dry": {"bool", ""}},
		Vars:   map[string]Value{"mark": {"time", ""}, "share": {"float", "0.25"}},
		Task:   func(name string) (Task, bool) { task, ok := tasks[name]; return task, ok },
		Run:    Run{ID: "r1", Workflow: "sales/load", Trigger: "schedule", ScheduledAt: noon},
		Now:    noon.Add(time.Hour).In(time.FixedZone("east", 7200)),
	}
}

var declared = &Declared{
	Params: map[string]string{"region": "", "n": "int", "dry": "bool"},
	Vars:   map[string]string{"mark": "time", "share": "float"},
	Tasks:  map[string]int{"a": 0, "my-task": 1, "later": 2},
}

func TestTrueConditions(t *testing.T) {
	for _, source := range []string{
		`params.region == "eu" && params.n > 2 && !params.dry && vars.share < 0.5`,
		`tasks.a.succeeded and tasks.a.done and not tasks.a.failed and tasks.a.attempts == 2`,
		`tasks["my-task"].failed && tasks["my-task"].exit_code == 75 && tasks["my-task"].error contains "disk"`,
		`!tasks.later.done && !tasks.later.skipped && tasks.later.started_at == nil && tasks.later.state in ["pending"]`,
		`tasks.a.ended_at - tasks.a.started_at == duration("1m")`,
		`now() > run.scheduled_at && now().Hour() == 13 && vars.mark < run.scheduled_at && run.trigger == "schedule"`,
		`tasks.a.outputs.rows > 0 && 9.5 < tasks.a.outputs.rows && tasks.a.outputs.rows == 10`,
		`tasks.a.outputs.id == "007" && tasks.a.outputs.id != "7" && tasks.a.outputs.id == 7`,
		`tasks.a.outputs.rows > tasks.a.outputs.few`,
		`tasks.a.outputs.rows + tasks.a.outputs.few + tasks.a.outputs.ratio > 19`,
		`tasks.a.outputs.rows in [10, 20] && tasks.a.outputs.rows in 1..10 && tasks.a.outputs.id not in ["7"]`,
		`tasks.a.outputs.ok`,
		`tasks.a.outputs.ok && tasks.a.outputs.ok == true`,
		`tasks.a.outputs.word != 0 && tasks.a.outputs.word startsWith "ma"`,
		`tasks.a.outputs.none == nil && tasks.a.outputs.none != 0 && tasks.later.outputs?.none == nil`,
		`(tasks.a.outputs.none ?? 0) == 0 && (tasks.a.outputs.rows ?? 0) > 9`,
		`tasks.a.outputs.none ?? true`,
		`tasks.a.outputs.at == now() && tasks.a.outputs.at > vars.mark`,
		`"rows" in tasks.a.outputs && len(tasks.later.outputs) == 0`,
		`0 < tasks.a.outputs.rows < 11 && (tasks.a.succeeded ?: false)`,
		`params.region matches "(?i)^E" && params.region not matches "x" && !(tasks.a.outputs.none matches ".")`,
		`date(timezone("Asia/Tokyo"), "2027-03-01").Hour() == 0 && now().In(timezone("Asia/Tokyo")).Hour() == 22`,
		`let limit = 5; all([6, 7], # > limit && # < tasks.a.outputs.rows)`,
	} {
		if err := declared.CheckCondition(source); err != nil {
			t.Errorf("check of %s: %v", source, err)
		}
		if got, err := Condition(source, testScope()); !got || err != nil {
			t.Errorf("%s = %v, %v", source, got, err)
		}
		if got, err := Condition("("+source+") == false", testScope()); got || err != nil {
			t.Errorf("the opposite of %s = %v, %v", source, got, err)
		}
	}
}

func TestText(t *testing.T) {
	for source, want := range map[string]string{
		`tasks.a.outputs.id`:                                          "007",
		`tasks.a.outputs.id + 1`:                                      "8",
		`tasks.a.outputs.id + "1"`:                                    "0071",
		`-tasks.a.outputs.rows * 2`:                                   "-20",
		`tasks.a.outputs.rows / 4`:                                    "2.5",
		`1e7 * 1.0`:                                                   "10000000",
		`max(tasks.a.outputs.rows, tasks.a.outputs.few)`:              "10",
		`max(vars.mark, tasks.a.outputs.at)`:                          "2027-03-01T13:00:00Z",
		`sum([tasks.a.outputs.rows, params.n])`:                       "13",
		`now().In(timezone("Asia/Tokyo"))`:                            "2027-03-01T13:00:00Z",
		`run.scheduled_at.Format("2006-01-02")`:                       "2027-03-01",
		`string(40400438 / 2)`:                                        "20200219",
		`"id-" + string(fromJSON("[12345678]")[0])`:                   "id-12345678",
		`fromJSON('{"ids": [9007199254740993]}').ids[0]`:              "9007199254740993",
		`type(fromJSON("7"))`:                                         "float",
		`string([1e7, {a: 0.00001}, groupBy([1e7], #)])`:              "[10000000 map[a:0.00001] map[10000000:[10000000]]]",
		`toJSON(40400438 / 2)`:                                        "20200219",
		`string(timezone("Asia/Tokyo"))`:                              "Asia/Tokyo",
		`"at " + (tasks.later.started_at?.Format("15") ?? "no time")`: "at no time",
		`params.n > 1`:                                                "true",
		`keys(tasks.a.outputs) | join(" ")`:                           "at few id ok ratio rows word",
		`values({b: "2", a: "1"}) | join("")`:                         "12",
	} {
		if got, err := Text(source, testScope()); got != want || err != nil {
			t.Errorf("%s = %q, %v; want %q", source, got, err, want)
		}
		if err := declared.CheckValue(source, "string"); err != nil {
			t.Errorf("check of %s: %v", source, err)
		}
	}
}

func wantError(t *testing.T, source string, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "\n") {
		t.Errorf("%.60s: got %v, want one line with %q", source, err, want)
	}
}

func TestErrorsAtRunTime(t *testing.T) {
	for source, want := range map[string]string{
		`tasks.a.outputs.none > 0`: "tasks.a.outputs.none has no value",
		`tasks.a.outputs.none`:     "tasks.a.outputs.none has no value",
		`tasks.a.outputs.word > 0`: `tasks.a.outputs.word is "many", which is not a number`,
		`tasks.b.state`:            `unknown task "b"`,
		`1 / 0`:                    "not a finite number",
		`[1]`:                      "not a single value",
		`repeat("x", 20000)`:       "the limit is",
		`len(1..100000000)`:        "memory budget",
		`let a = 1..1000; all(a, all(a, all(a, true)))`: "loops more than",
	} {
		_, err := Text(source, testScope())
		wantError(t, source, err, want)
	}
	_, err := Condition(`params.n`, testScope())
	wantError(t, "params.n", err, "must be true or false")
}

func TestCheckRefuses(t *testing.T) {
	for source, want := range map[string]string{
		`params.regoin == "eu"`:          `unknown parameter "regoin"; did you mean "region"?`,
		`vars.marc == nil`:               `did you mean "mark"?`,
		`tasks.latr.done`:                `did you mean "later"?`,
		`tasks.a.suceeded`:               `did you mean "succeeded"?`,
		`tasks.a.rows > 0`:               ".outputs.rows",
		`task.a.done`:                    `did you mean "tasks"?`,
		`run.schedule_at == nil`:         `did you mean "scheduled_at"?`,
		`tasks.a.state == "faild"`:       `did you mean "failed"?`,
		`tasks.a.state in ["ok"]`:        "not a state",
		`tasks.my-task.done`:             `tasks["my-task"]`,
		`tasks[params.region].done`:      "followed by a name",
		`params.region == eu`:            "in quotes",
		`params.n`:                       "must be true or false",
		`params.region > 1`:              "mismatched types",
		`$env != nil`:                    "unknown name",
		`let run = 1; true`:              "redefine",
		`params.region matches "(?i)a("`: "missing closing )",
		strings.Repeat("(", 30) + "true" + strings.Repeat(" ?: false)", 30):     "too large",
		strings.Repeat("0 < (", 30) + "1" + strings.Repeat(" ? 1 : 0) < 2", 30): "too large",
		`params.n >`:                       "unexpected token",
		` `:                                "empty",
		strings.Repeat("!", 5000) + "true": "exceeds",
		strings.Repeat("(", 20000):         "the limit is",
	} {
		wantError(t, source, declared.CheckCondition(source), want)
	}
	wantError(t, "now()", declared.CheckValue(`now()`, "int"), "of type time")
	wantError(t, "[1]", declared.CheckValue(`[1]`, ""), "a list")
}

func TestJudges(t *testing.T) {
	got := Judges(`tasks.a.failed || tasks["b-c"].exit_code == 1 || tasks.d.outputs.state == "x" || tasks.e.attempts > 1 || tasks.a.done`)
	if want := []string{"a", "b-c"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func BenchmarkCondition(b *testing.B) {
	scope := testScope()
	for b.Loop() {
		if _, err := Condition(`tasks.a.succeeded && tasks.a.outputs.rows > params.n`, scope); err != nil {
			b.Fatal(err)
		}
	}
}
