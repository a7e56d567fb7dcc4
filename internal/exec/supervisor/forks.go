package supervisor

import (
	"context"
	"math"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"golang.org/x/sync/semaphore"
)

const (
	// garbageBytes is the least garbage that is worth a collection.
	garbageBytes = 4 << 20
	// A collection holds up new forks for collectionWait at most, and then rests for collectionRetry.
	collectionWait  = 50 * time.Millisecond
	collectionRetry = time.Second
)

// forks keeps a fork from holding up the rest of the supervisor.
//
// On Linux a fork keeps one of the runtime's processors until the exec, which a hung file
// system can block, and cannot be preempted. A garbage collection would stop every other
// goroutine and wait for it. So there are spare processors, and the collector runs only
// when it is told to, between forks.
type forks struct {
	slots chan struct{}
	// gate is shared by the forks that have a slot, and taken whole for a collection.
	gate   *semaphore.Weighted
	litter chan struct{}
}

func newForks() *forks {
	slots := min(max(runtime.GOMAXPROCS(0), 8), 16)
	runtime.GOMAXPROCS(slots + 2)
	debug.SetGCPercent(-1)
	debug.SetMemoryLimit(math.MaxInt64)
	f := &forks{slots: make(chan struct{}, slots), gate: semaphore.NewWeighted(int64(slots)), litter: make(chan struct{}, 1)}
	go f.collectGarbage()
	return f
}

func (f *forks) enter() {
	f.slots <- struct{}{}
	_ = f.gate.Acquire(context.Background(), 1) // it fails only with its context
}

func (f *forks) leave() {
	f.gate.Release(1)
	<-f.slots
}

// considerCollection never blocks.
func (f *forks) considerCollection() {
	select {
	case f.litter <- struct{}{}:
	default:
	}
}

func (f *forks) collectGarbage() {
	whole := int64(cap(f.slots))
	heap := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}, {Name: "/gc/heap/live:bytes"}}
	for range f.litter {
		metrics.Read(heap)
		if used, live := heap[0].Value.Uint64(), heap[1].Value.Uint64(); used < live+max(live, garbageBytes) {
			continue
		}
		ctx, cancel := context.WithTimeout(context.Background(), collectionWait)
		err := f.gate.Acquire(ctx, whole)
		cancel()
		if err != nil {
			time.Sleep(collectionRetry)
			continue
		}
		debug.FreeOSMemory()
		f.gate.Release(whole)
	}
}
