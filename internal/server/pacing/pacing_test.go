package pacing

import (
	"runtime"
	"runtime/debug"
	"testing"
	"time"
)

func TestTheLimitFollowsTheLiveHeap(t *testing.T) {
	t.Setenv("GOGC", "")
	t.Setenv("GOMEMLIMIT", "")
	Start(t.Context())
	const size = 256 << 20
	awaitLimit := func(what string, holds func(limit int64) bool) {
		t.Helper()
		for deadline := time.Now().Add(time.Minute); !holds(debug.SetMemoryLimit(-1)); runtime.GC() {
			if time.Now().After(deadline) {
				t.Fatalf("the limit is %d, and did not %s", debug.SetMemoryLimit(-1), what)
			}
		}
	}
	held := make([]byte, size)
	awaitLimit("rise to twice the heap", func(limit int64) bool { return limit >= 2*size })
	runtime.KeepAlive(held)
	awaitLimit("fall again", func(limit int64) bool { return limit < size })
}
