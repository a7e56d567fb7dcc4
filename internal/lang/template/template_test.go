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

func TestExpandURL(t *testing.T) {
	values := func(name string) (string, bool) {
		return map[string]string{"BASE": "https://example.test/v1?", "V": "a b/&?#+"}[name], true
	}
	for text, want := range map[string]string{
		"http://example.test/${V}?q=${V}": "http://example.test/a%20b%2F%26%3F%23%2B?q=a%20b%2F%26%3F%23%2B",
		"${BASE}q=${V}":                   "https://example.test/v1?q=a%20b%2F%26%3F%23%2B",
		"HTTP://example.test/a b?c=d e":   "http://example.test/a%20b?c=d%20e",
	} {
		if got, err := ExpandURL(text, values); err != nil || got.String() != want {
			t.Errorf("ExpandURL(%q) = %v, %v; want %s", text, got, err, want)
		}
	}
	for _, text := range []string{"${V}", "file:///tmp/x", "http://", "http://${V}/"} {
		if _, err := ExpandURL(text, values); err == nil || !strings.Contains(err.Error(), text) {
			t.Errorf("ExpandURL(%q): %v; want an error that quotes the template", text, err)
		}
	}
}
