package command

import (
	"cmp"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/reprise/reprise/workflow"
)

// The formats of the log and of snapshots.
const (
	FirstFormat = 1
	// Format is the newest that this build reads, and the one in which a new cluster starts.
	Format = 2
)

// RaiseFormat moves the cluster to a newer format. It is void unless all Members have reported that format.
type RaiseFormat struct {
	To      uint32   `cbor:"1,keyasint"`
	Members []string `cbor:"2,keyasint"`
}

// NewerThan names for a user something in c that a format lacks, or returns "". A field that came
// after the first format says so in a tag, as in `format:"2"`, here and in package workflow.
func (c *Command) NewerThan(format uint32) string {
	if format >= Format {
		return ""
	}
	ofFolder := func(p *workflow.Pool) bool { return p != nil && workflow.PoolFolder(p.Name) != "" }
	if format == FirstFormat && c.Apply != nil && slices.ContainsFunc(c.Apply.Pools, ofFolder) {
		return "a folder's pool or limit"
	}
	return newerThan(format, reflect.ValueOf(c))
}

func newerThan(format uint32, value reflect.Value) (name string) {
	switch value.Kind() {
	case reflect.Pointer:
		return newerThan(format, value.Elem())
	case reflect.Slice, reflect.Map:
		for _, element := range value.Seq2() {
			name = cmp.Or(name, newerThan(format, element))
		}
	case reflect.Struct:
		for field, part := range value.Fields() {
			if since, _ := strconv.ParseUint(field.Tag.Get("format"), 10, 32); since > uint64(format) && !part.IsZero() {
				if key, _, _ := strings.Cut(field.Tag.Get("json"), ","); key != "" {
					return "the key " + key
				}
				return "this request"
			}
			name = cmp.Or(name, newerThan(format, part))
		}
	}
	return name
}
