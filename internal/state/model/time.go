// Package model holds the records that the state machine replicates.
//
// The numbers in the cbor tags and the values of the constants are the stored
// format: add new ones, never reuse or reorder them. Fields tagged "-" are derived
// and are rebuilt when a snapshot is restored.
package model

import (
	"time"

	"github.com/reprise/reprise/workflow"
)

// Time is milliseconds since the Unix epoch. Zero means none.
type Time int64

// TimeOf converts t, rounding down.
func TimeOf(t time.Time) Time { return Time(t.UnixMilli()) }

// Std returns t in UTC.
func (t Time) Std() time.Time { return time.UnixMilli(int64(t)).UTC() }

// Add returns t moved by d.
func (t Time) Add(d time.Duration) Time { return t + Time(d.Milliseconds()) }

// After returns the deadline that lies d after t, or none if d is zero.
func (t Time) After(d workflow.Duration) Time {
	if d <= 0 {
		return 0
	}
	return t.Add(time.Duration(d))
}

// Sub returns the time from u to t, saturating as time.Time does.
func (t Time) Sub(u Time) time.Duration { return t.Std().Sub(u.Std()) }

func (t Time) String() string { return t.Std().Format(time.RFC3339Nano) }

func nameOf[E ~uint8](names []string, value E) string {
	if int(value) >= len(names) {
		return "invalid"
	}
	return names[value]
}

// Zone is the rules of a time zone, as a TZif file (RFC 8536).
type Zone struct {
	Name  string `cbor:"1,keyasint"`
	Rules []byte `cbor:"2,keyasint"`
}
