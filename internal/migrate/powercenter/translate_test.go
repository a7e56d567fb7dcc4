package powercenter

import (
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/reprise/reprise/internal/lang/expression"
	"github.com/reprise/reprise/internal/migrate/importer"
	"github.com/reprise/reprise/workflow"
)

// bareUnit declares $$S and $$N, and has one session, s.
func bareUnit(t testing.TB) (*unit, *node) {
	zone, err := time.LoadLocation("Europe/Berlin")
	if err != nil {
		t.Fatal(err)
	}
	c := &converter{options: Options{Options: importer.Options{Zone: zone}}, paths: map[string]bool{}, defaulted: map[string]bool{}}
	u := c.newUnit(&definition{
		Variables:   []variable{{Name: "$$S"}, {Name: "$$N", Type: "integer"}},
		Instances:   []*instance{{Name: "s", Type: "Session"}},
		definitions: definitions{Sessions: []*definition{{Name: "s", Mapping: "m"}}},
	}, nil, "f/w", "f", "w")
	if err := u.readGraph(); err != nil {
		t.Fatal(err)
	}
	u.declare(nil)
	u.layOut(u.nodes[0])
	return u, u.nodes[0]
}

var evaluations = map[string]string{
	`1 + 2 * -3 - (4 - 5)`:                        "-4",
	`7 / 2 || MOD(7, 2) || 7.5 % 2`:               "3.511.5",
	`'a' || NULL || $$n || CHR(39) // why`:        "a3'",
	`IIF($$N > 2 and not ($$S = ''), 'y', 'n')`:   "y",
	`IIF(0, 'y') || IIF(NULL = 1, 1, 2)`:          "2",
	`DECODE($$N, 1, 'a', 3, 'c', 'z')`:            "c",
	`IN($$S, 'x', 'GRÜSSE', 0) || IN($$N, 1, 2)`:  "10",
	`SUBSTR($$S, 3, 2) || SUBSTR($$S, -2)`:        "üsse",
	`SUBSTR($$S, 9, 2) || SUBSTR($$S, 5, 9)`:      "se",
	`LPAD($$N, 3, '0') || RPAD('ab', 3) || '.'`:   "003ab .",
	`LTRIM('  a ') || RTRIM(' b  ') || '.'`:       "a  b.",
	`LENGTH($$S) || INSTR($$S, 's')`:              "64",
	`TO_INTEGER('2.6') + TO_INTEGER('x')`:         "3",
	`ROUND(1.256, 2) || TRUNC(2.9) || POWER(2,3)`: "1.2628",
	`$s.TgtSuccessRows + $s.SrcFailedRows`:        "12",
	`IIF($s.Status != FAILED, $s.ErrorCode, 9)`:   "0",
	`ISNULL($s.EndTime) || $s.Status`:             "11",

	`TO_CHAR(SYSDATE)`: "03/31/2027 01:30:00",
	`TO_CHAR(SYSDATE, 'yyyymmdd"T1"HH24_MI Mon')`:              "20270331T101_30 Mar",
	`TO_CHAR(ADD_TO_DATE(SYSDATE, 'MM', -1), 'MM/DD HH24')`:    "02/28 01",
	`TO_CHAR(ADD_TO_DATE(SYSDATE, 'DD', -$$N), 'MM/DD HH24')`:  "03/28 01",
	`TO_CHAR(ADD_TO_DATE(SYSDATE, 'HH', -$$N), 'DD HH24')`:     "30 22",
	`TO_CHAR(LAST_DAY(TO_DATE('20280205', 'YYYYMMDD')), 'DD')`: "29",
	`DATE_DIFF(TRUNC(SYSDATE), TO_DATE('3/1/2027'), 'DD')`:     "30",
	`GET_DATE_PART(SYSDATE, 'MM')`:                             "3",
}

func TestExpressionsKeepTheirValues(t *testing.T) {
	scope := &expression.Scope{
		Params: map[string]expression.Value{"S": {Text: "Grüsse"}, "N": {Type: "int", Text: "3"}},
		Now:    time.Date(2027, 3, 30, 23, 30, 0, 0, time.UTC),
		Task: func(string) (expression.Task, bool) {
			return expression.Task{State: "succeeded", Ran: true, Outputs: map[string]string{"TgtSuccessRows": "12"}}, true
		},
	}
	declared := expression.Declared{Params: map[string]string{"S": "string", "N": "int"}, Tasks: map[string]int{"s": 0}}
	for source, want := range evaluations {
		u, n := bareUnit(t)
		f, err := u.assigned(source, n, workflow.TypeString)
		if err == nil {
			err = declared.CheckValue(f.code, "string")
		}
		if got, failed := expression.Text(f.code, scope); err != nil || failed != nil || got != want {
			t.Errorf("%s\n became %s\n and gave %q (%v, %v), want %q", source, f, got, err, failed, want)
		}
	}
}

func TestBadExpressionsAreRefusedWithoutTheirText(t *testing.T) {
	for _, source := range []string{
		"'hunter2", "hunter2", "1 'hunter2'", "MD5('hunter2')", "(1", "1 +", "$gone.Status", "SYSDATE + 1",
		strings.Repeat("(", 5000), strings.Repeat("LAST_DAY(", 60) + "SYSDATE" + strings.Repeat(")", 60),
	} {
		u, n := bareUnit(t)
		if _, err := u.condition(source, n, n); err == nil || strings.Contains(fold(err.Error()), "hunter2") {
			t.Errorf("%.40s: %v", source, err)
		}
	}
}

func FuzzExpression(f *testing.F) {
	for source := range evaluations {
		f.Add(source)
	}
	f.Fuzz(func(t *testing.T, source string) {
		u, n := bareUnit(t)
		condition, err := u.condition(source, n, n)
		if err != nil {
			return
		}
		u.out.Tasks = []workflow.Task{{Name: "s", When: condition.code, Wait: instant()}}
		if err := u.out.Validate(); err != nil {
			t.Errorf("%q became %s: %v", source, condition, err)
		}
	})
}

func TestCommandsKeepTheirMeaning(t *testing.T) {
	for _, c := range []struct {
		commands []string
		strict   bool
		want     string
		fails    bool
	}{
		{commands: []string{`printf '[%s]' $$S "$$s" 'x $$S "y'`}, want: `[a][';b][a ';b][x a ';b "y]`},
		{commands: []string{`printf %s "it's $$N $(printf %s '$$N') $HOME" \'$$N_x`}, want: `it's 3 3 /home'3_x`},
		{commands: []string{`test $$ -gt 1 && printf %s "\$$N" $PMHOME $PMSessionName`}, want: `\3s`},
		{commands: []string{"x=1; exit 2", "echo 'open", "printf a$x # it's", "case a in a) printf b;; esac", "false"}, want: "ab"},
		{commands: []string{"printf a", "exit 2", "printf b"}, strict: true, want: "a", fails: true},
		{commands: []string{"printf %s $ParamDir/x"}, strict: true, fails: true},
	} {
		u, n := bareUnit(t)
		var pairs valuePairs
		for _, command := range c.commands {
			pairs = append(pairs, valuePair{Value: command})
		}
		script := u.script(pairs, c.strict, n)
		shell := exec.CommandContext(t.Context(), "/bin/sh", "-c", script)
		shell.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=/home", "S=a ';b", "N=3"}
		if got, err := shell.Output(); string(got) != c.want || (err != nil) != c.fails {
			t.Errorf("%s\n printed %q (%v), want %q", script, got, err, c.want)
		}
	}
}
