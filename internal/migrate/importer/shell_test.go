package importer

import (
	"strings"
	"testing"

	"github.com/reprise/reprise/internal/limits"
)

func TestWhatOnlyBashTakesIsFound(t *testing.T) {
	for _, command := range []string{
		`[ "$X" == cold ] && a`, `if test a == b; then c; fi`, `[[ -f x ]]`, `(( n > 1 ))`, `let n=1`, `source ~/.profile; a`, `a &> log`, `a >& log`,
		`echo -e "a\tb"`, `cp x{,.old}`, `for i in {1..3}; do a; done`, `echo ${DAY:0:4}`, `echo ${X/a/b}`, `a <<< b`, `diff <(a) <(b)`, `x=(a b)`,
		`sleep $((RANDOM % 60)) $RANDOM`, `sleep $((RANDOM % 60))`, `cut -d$'\t'`, `set -eo pipefail`, `function f { a; }`, `typeset -i n`, `x=$(a |& b)`,
		`x+=1`, `echo $[1+2]`, `echo $((2**3))`, `echo $((i++))`, `read -a x < f`, `printf -v x %s a`, `time a`,
	} {
		if got := InspectShell(command); !got.NeedsBash || got.Malformed || got.Background {
			t.Errorf("%s: %+v", command, got)
		}
	}
	for _, command := range []string{
		`[ "$X" = cold ] && a`, `awk '$1 == 2 {print $2,$3}'`, `a >log 2>&1 >&-`, `find . -exec rm {} \;`, `echo "[[ a ]] &" ${X:-b} $((1 + 2))`,
		`export A=1; . ./env`, `a & b & wait`, `curl 'http://localhost/?a&b' # &`, `bash -c 'source x'`, ``, `echo RANDOM`, `read -r x < f`, `/usr/bin/time a`,
	} {
		if got := InspectShell(command); got.NeedsBash || got.Malformed || got.Background {
			t.Errorf("%s: %+v", command, got)
		}
	}
}

func TestTheDeepestCommandIsInspected(t *testing.T) {
	if got := InspectShell(strings.Repeat("( ", limits.InspectedCommandBytes/2)); !got.Malformed {
		t.Errorf("%+v", got)
	}
}
