package fsm

import (
	"reflect"
	"strings"
	"testing"

	"github.com/reprise/reprise/internal/state/command"
)

// The codec leaves out, in silence, both of two fields that have the same key.
func TestNoStoredTypeUsesAKeyTwice(t *testing.T) {
	seen := map[reflect.Type]bool{}
	var check func(stored reflect.Type)
	check = func(stored reflect.Type) {
		if seen[stored] {
			return
		}
		seen[stored] = true
		switch stored.Kind() {
		case reflect.Pointer, reflect.Slice, reflect.Array, reflect.Map:
			check(stored.Elem())
		case reflect.Struct:
			fields := map[string]string{}
			for field := range stored.Fields() {
				key, _, _ := strings.Cut(field.Tag.Get("cbor"), ",")
				if other := fields[key]; other != "" && key != "" && key != "-" {
					t.Errorf("%s has the key %s for both %s and %s", stored, key, other, field.Name)
				}
				fields[key] = field.Name
				check(field.Type)
			}
		}
	}
	check(reflect.TypeFor[record]())
	check(reflect.TypeFor[command.Entry]())
}
