// Package pacing tells the garbage collector when to run in a server.
//
// Go's default suits a server badly at both ends. A small heap is collected many times a
// second under load, and a large one is collected every two minutes even when idle, which
// with a million schedules costs more than everything else that an idle node does. Pacing
// by a memory limit avoids both, and keeps the default's rule of doubling.
package pacing

import (
	"context"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// headroomBytes is the least garbage that may gather between collections.
const headroomBytes = 48 << 20

// Start paces the collector until ctx ends, unless GOGC or GOMEMLIMIT says how to.
func Start(ctx context.Context) {
	if os.Getenv("GOGC") != "" || os.Getenv("GOMEMLIMIT") != "" {
		return
	}
	pace(ctx)
	debug.SetGCPercent(-1)
}

// pace sets the limit, and arranges to be called again after the next collection.
func pace(ctx context.Context) {
	if ctx.Err() != nil {
		debug.SetGCPercent(100)
		debug.SetMemoryLimit(1<<63 - 1)
		return
	}
	samples := []metrics.Sample{
		{Name: "/gc/heap/live:bytes"},
		{Name: "/memory/classes/total:bytes"},
		{Name: "/memory/classes/heap/objects:bytes"},
		{Name: "/memory/classes/heap/free:bytes"},
		{Name: "/memory/classes/heap/released:bytes"},
	}
	metrics.Read(samples)
	live, overhead := samples[0].Value.Uint64(), samples[1].Value.Uint64()
	for _, heap := range samples[2:] {
		overhead -= heap.Value.Uint64()
	}
	debug.SetMemoryLimit(int64(overhead + live + max(live, headroomBytes)))
	runtime.AddCleanup(new(*byte), pace, ctx)
}
