package template

import (
	"net/url"
	"slices"
	"strings"
	"testing"
)

func lookup(name string) (string, bool) {
	value, ok := map[string]string{"A": "a b", "loop_1": "${A}", "PRICE": "5$"}[name]
	return value, ok
}

func TestExpand(t *testing.T) {
	for text, want := range map[string]string{
		"":               "",
		"$A $$ $ {A} $":  "$A $$ $ {A} $",
		"x${A}y${A}":     "xa bya b",
		"$${A} ${A} $${": "${A} a b ${",
		"${loop_1}":      "${A}",
		"${PRICE}${A}":   "5$a b",
	} {
		if got, err := Expand(text, lookup, nil); got != want || err != nil {
			t.Errorf("Expand(%q) = %q, %v; want %q", text, got, err, want)
		}
	}
}

func TestOnlyValuesAreEscaped(t *testing.T) {
	if got, _ := Expand("/a b/${A}", lookup, url.PathEscape); got != "/a b/a%20b" {
		t.Errorf("got %q", got)
	}
}

func TestErrorsNameTheCause(t *testing.T) {
	for text, want := range map[string]string{
		"${B}":    "${B} is not defined",
		"${A":     "no closing }",
		"${}":     "not a name",
		"${1A}":   "not a name",
		"${A:-x}": `"${A:-x}" is not a name`,
	} {
		if _, err := Expand(text, lookup, nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Expand(%q): %v; want %q", text, err, want)
		}
	}
}

func TestNames(t *testing.T) {
	got, err := Names("${B} $${C} ${A} ${B}")
	if err != nil || !slices.Equal(got, []string{"B", "A"}) {
		t.Errorf("got %q, %v", got, err)
	}
}
