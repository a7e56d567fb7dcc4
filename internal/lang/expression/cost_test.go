package expression

import (
	"fmt"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/expr-lang/expr/builtin"
	"github.com/expr-lang/expr/parser/operator"

	"github.com/reprise/reprise/internal/limits"
)

func TestEveryBuiltinAndOperatorHasACost(t *testing.T) {
	names := builtin.Names
	for name := range operator.Binary {
		if name != "|" { // the parser turns it into a call
			names = append(names[:len(names):len(names)], name)
		}
	}
	for _, name := range names {
		if _, ok := costs[name]; !ok {
			t.Errorf("%s has no cost: read its source, then add it to costs and to costly", name)
		}
	}
}

func TestMethodsTakeNothingThatCallingDoesNotWeigh(t *testing.T) {
	weighed := strings.Fields("int string []uint8 time.Time time.Duration time.Month time.Weekday *time.Location")
	for _, value := range []any{noon, time.Second, time.March, time.Monday, time.UTC} {
		for method := range reflect.TypeOf(value).Methods() {
			for in := range method.Type.Ins() {
				if !slices.Contains(weighed, in.String()) {
					t.Errorf("%T.%s takes a %s", value, method.Name, in)
				}
			}
		}
	}
}

// costly lists expressions that would take minutes or gigabytes.
func costly() []string {
	const bomb = `reduce(1..40, [#acc, #acc], 1)`
	sources := []string{
		`uniq(1..200000)`,
		`uniq(map(1..20000, ({a: #})))`,
		`toJSON(reduce(1..40, [#acc, #acc], repeat("x", 1000)))`,
		`toJSON(reduce(1..9000, [#acc], 1..100000))`,
		`flatten(reduce(1..9000, [#acc], 1..100000))`,
		`reduce(1..60, now().AddDate(0, 0, 21).Format(#acc), "2")`,
		`date("GMT+" + repeat("0", 200000) + "1", "MST").Format(repeat("MST", 100000))`,
		`trim(repeat("é", 200000), repeat("è", 200000) + "é")`,
		`repeat("a", 400000) matches "(a?){1000}b"`,
		`"a" matches repeat("a{1000}", 2000)`,
		`"a" matches "(?i)" + repeat("[B-\\x{1e942}]", 2000)`,
		`"a" matches "[" + repeat("\\pL", 100000) + "]"`,
		`map(1..90000, "a" matches "a{1000}" + string(#))`,
		`map(1..90000, timezone("Europe/Berlin"))`,
		`map(1..90000, date("1", "2", "Europe/Berlin"))`,
		`let t = now(); map(1..90000, ` + strings.Repeat(`t.Year() + `, 300) + `1)`,
		`map(1..90000, ` + strings.Repeat(`# * `, 900) + `1)`,
	}
	for _, use := range []string{
		`string(x)`, `flatten(x)`, `max(x)`, `min(x)`, `mean(x)`, `median(x)`, `x == y`, `x != y`, `x in [y]`,
		`uniq([x, y])`, `fromPairs([[x, x, x]])`, `first([])[x]`, `get(first([]), x)`,
	} {
		sources = append(sources, fmt.Sprintf(`let x = %s; let y = %[1]s; %s`, bomb, use))
	}
	inLoop := func(value string, uses ...string) {
		for _, use := range uses {
			sources = append(sources, fmt.Sprintf(`let x = %s; let y = %[1]s; map(1..90000, %s)`, value, use))
		}
	}
	inLoop(`repeat("é", 200000)`, `x + "a"`, `x == y`, `x < y`, `x contains "éa"`, `x startsWith y`, `x endsWith y`, `x matches "a$"`,
		`len(x)`, `upper(x)`, `lower(x)`, `trim(x, "é")`, `trimPrefix(x, y)`, `trimSuffix(x, y)`, `hasPrefix(x, y)`, `hasSuffix(x, y)`,
		`indexOf(x, "éa")`, `lastIndexOf(x, "éa")`, `split(x, "éa")`, `splitAfter(x, "éa")`, `replace(x, "é", "è")`, `toJSON(x)`, `string(x)`,
		`({(x): 1})`, `({a: 1})[x]`, `x in {a: 1}`, `max(x, y)`, `now().Format(x)`, `sortBy([x, y], #)`, `groupBy([x], #)`, `sort([x, y])`, `tasks.a.outputs.word == x`)
	inLoop(`repeat("0", 200000)`, `int(x)`, `float(x)`, `log2(first([x]))`, `duration(x + "s")`, `fromBase64(x)`)
	inLoop(`"[" + repeat("{\"\":{}},", 9000) + "1]"`, `fromJSON(x)`)
	inLoop(`1..300000`, `0 in x`, `x == y`, `sum(x)`, `max(x)`, `mean(x)`, `median(x)`)
	inLoop(`split(repeat("a", 9000), "")`, `uniq(x)`, `"b" in x`)
	inLoop(`split(repeat(",", 9000), ",")`, `join(x)`)
	inLoop(`map(1..4000, true)`, `count(x)`)
	inLoop(`map(1..4000, [#, #])`, `fromPairs(x)`)
	inLoop(`groupBy(1..4000, #)`, `keys(x)`, `values(x)`, `toPairs(x)`, `x == y`, `merge(x, y)`)
	return sources
}

func TestCostlyExpressionsAreStoppedBeforeTheyTakeMemory(t *testing.T) {
	for _, source := range costly() {
		scope := testScope()
		scope.Budget = &Budget{Limit: limits.StepWork / 20} // to keep the test quick; BenchmarkCostly spends all
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, _, err := evaluate(source, scope)
		runtime.ReadMemStats(&after)
		wantError(t, source[max(0, len(source)-60):], err, ErrTooCostly.Error())
		if taken := after.TotalAlloc - before.TotalAlloc; taken > 32<<20 {
			t.Errorf("%.200s took %d MiB", source, taken>>20)
		}
	}
}

func TestOrdinaryWorkOnLargeValuesIsAffordable(t *testing.T) {
	const files = `let files = map(1..10000, "/srv/in/orders-" + string(#) + ".csv"); `
	for source, want := range map[string]string{
		files + `count(files, # matches "^/srv/.*-[0-9]+0\\.csv$")`:          "1000",
		files + `files | uniq() | sort() | join("\n") | split("\n") | len()`: "10000",
		files + `len(fromJSON(toJSON(map(files, ({name: #})))))`:             "10000",
		files + `let few = take(files, 1000); count(few, # in few)`:          "1000",
		files + `len(sortBy(files, lower(#)))`:                               "10000",
		`len(uniq(map(1..50000, # % 10)))`:                                   "10",
		`len(uniq(1..3000))`:                                                 "3000",
		`count(1..100000, # % 2 == 0 && # > 10)`:                             "49995",
		`sum(1..900000)`:                                                     "405000450000",
		`len(reduce(1..3000, #acc + "abc", ""))`:                             "9000",
	} {
		if got, err := Text(source, testScope()); got != want || err != nil {
			t.Errorf("%s = %q, %v; want %q", source, got, err, want)
		}
	}
}

// BenchmarkCostly shows how long a whole budget lasts in each operation.
func BenchmarkCostly(b *testing.B) {
	for _, source := range costly() {
		b.Run(source[max(0, len(source)-40):], func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if _, _, err := evaluate(source, testScope()); err == nil {
					b.Fatal("it was not stopped")
				}
			}
		})
	}
}
