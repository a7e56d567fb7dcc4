package reconciler

import (
	"testing"
	"time"
	"unsafe"
)

// afterSleep returns what the clock reads once the machine has slept for d. Package time has no
// way to move the wall clock alone, so this sets back the monotonic reading, which is its second word.
func afterSleep(t *testing.T, before time.Time, d time.Duration) time.Time {
	after := before.Add(d)
	(*[2]int64)(unsafe.Pointer(&after))[1] -= int64(d)
	if !after.Equal(before) || after.Round(0).Sub(before) != d {
		t.Fatalf("time.Time has another layout: %s does not follow %s", after, before)
	}
	return after
}

func TestALeaseEndsWhileTheMachineSleeps(t *testing.T) {
	renewed := time.Now()
	until := renewed.Add(time.Minute)
	for slept, want := range map[time.Duration]bool{59 * time.Second: true, time.Minute: false} {
		holder := NewLeaseholder(&Config{}, func() time.Time { return afterSleep(t, renewed, slept) }, nil)
		holder.until.Store(&until)
		if holder.Valid() != want {
			t.Errorf("after a sleep of %s the lease is valid: want %v", slept, want)
		}
	}
}
