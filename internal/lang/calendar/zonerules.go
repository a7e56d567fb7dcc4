package calendar

import (
	"bytes"
	"encoding/binary"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/reprise/reprise/internal/limits"
)

// Zones is a cluster's own zone rules, which win over a host's. It is immutable, and nil holds none.
type Zones struct{ byKey map[string]*time.Location }

// ZoneKey is the same for every spelling of a zone's name, and empty for UTC, which has no rules.
func ZoneKey(name string) string {
	if key := strings.ToLower(strings.TrimSpace(name)); key != "utc" {
		return key
	}
	return ""
}

// With returns z with one more zone, or with new rules for one. The rules are a TZif file (RFC 8536).
func (z *Zones) With(name string, rules []byte) (*Zones, error) {
	zone, err := time.LoadLocationFromTZData(name, rules)
	if err != nil {
		return nil, err
	}
	more := &Zones{map[string]*time.Location{}}
	if z != nil {
		maps.Copy(more.byKey, z.byKey)
	}
	more.byKey[ZoneKey(name)] = zone
	return more, nil
}

// Find returns UTC or a zone of z, or else nil. It never asks the host.
func (z *Zones) Find(name string) *time.Location {
	key := ZoneKey(name)
	switch {
	case key == "":
		return time.UTC
	case z == nil:
		return nil
	}
	return z.byKey[key]
}

// Zone rules belong to the process, as they do in package time: a schedule is read in many
// places, some of them exported, that know nothing of a cluster.
var clusterZones atomic.Pointer[Zones]

// UseZones makes Zone answer from z, and from the host only for the zones that z lacks.
func UseZones(z *Zones) { clusterZones.Store(z) }

// HostRules reads a zone afresh from this host, or else from the binary. It returns the name's
// proper spelling, and the rules from limits.FirstYear to limits.LastZoneYear.
func HostRules(name string) (spelling string, rules []byte, err error) {
	zone, err := Zone(name)
	if err != nil {
		return "", nil, err
	}
	zone, err = time.LoadLocation(zone.String())
	if err != nil {
		return "", nil, err
	}
	return zone.String(), encodeZone(zone), nil
}

// localType is what a zone's clocks show between two changes, as TZif stores it.
type localType struct {
	Offset int32
	DST    bool
	// Name is the position of the abbreviation.
	Name uint8
}

// encodeZone writes a TZif file of version 2. Package time gives out neither a zone's file nor
// its rule for later years, so each change is listed.
func encodeZone(zone *time.Location) []byte {
	var (
		changes []int64
		typeOf  []uint8
		types   []localType
		names   []byte
	)
	last := time.Date(limits.LastZoneYear+1, 1, 1, 0, 0, 0, 0, time.UTC).UnixMilli()
	for at := time.Date(limits.FirstYear-1, 1, 1, 0, 0, 0, 0, time.UTC).UnixMilli(); at < last; _, at = offsetAt(zone, at) {
		local := time.UnixMilli(at).In(zone)
		abbreviation, offset := local.Zone()
		name := append([]byte(abbreviation), 0)
		if !bytes.Contains(names, name) {
			names = append(names, name...)
		}
		next := localType{int32(offset), local.IsDST(), uint8(bytes.Index(names, name))}
		if !slices.Contains(types, next) {
			types = append(types, next)
		}
		if index := uint8(slices.Index(types, next)); len(typeOf) == 0 || index != typeOf[len(typeOf)-1] {
			changes, typeOf = append(changes, local.Unix()), append(typeOf, index)
		}
	}

	// header counts the indicators, leap seconds, changes, types and bytes of names that follow it.
	header := func(changes, types, names int) [6]uint32 {
		return [6]uint32{3: uint32(changes), 4: uint32(types), 5: uint32(names)}
	}
	var file []byte
	magic := [20]byte{'T', 'Z', 'i', 'f', '2'}
	for _, part := range []any{
		magic, header(0, 1, 1), localType{}, uint8(0), // the least that the block for version 1 may hold
		magic, header(len(changes), len(types), len(names)), changes, typeOf, types, names, []byte("\n\n"),
	} {
		file, _ = binary.Append(file, binary.BigEndian, part) // each has a fixed size
	}
	return file
}
