package supervisor

import (
	"context"
	"math"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"
)

const (
	// longestTurn is how long a fork that blocks can hold up the next.
	longestTurn = 20 * time.Millisecond
	// garbageBytes is the least garbage that is worth a collection.
	garbageBytes = 4 << 20
	// keptBytes is the largest heap whose pages are kept, as the next starts would only fault them in again.
	keptBytes = 4 * garbageBytes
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
	// turns are fewer than the slots, since forks that outnumber the cores only take them from each other.
	// A slow fork keeps its slot and passes its turn on.
	turns, slots chan struct{}
	waiting      atomic.Int64
	// gate is shared by the forks that have a slot, and taken whole for a collection.
	gate   *semaphore.Weighted
	litter chan struct{}
}

func newForks() *forks {
	cores := runtime.GOMAXPROCS(0)
	slots := min(max(cores, 8), 16)
	runtime.GOMAXPROCS(slots + 2)
	debug.SetGCPercent(-1)
	debug.SetMemoryLimit(math.MaxInt64)
	f := &forks{
		turns: make(chan struct{}, max(cores/2, 1)), slots: make(chan struct{}, slots),
		gate: semaphore.NewWeighted(int64(slots)), litter: make(chan struct{}, 1),
	}
	go f.collectGarbage()
	return f
}

func (f *forks) enter() (leave func()) {
	f.waiting.Add(1)
	f.turns <- struct{}{}
	f.slots <- struct{}{}
	_ = f.gate.Acquire(context.Background(), 1) // it fails only with its context
	f.waiting.Add(-1)
	slow := time.AfterFunc(longestTurn, func() { <-f.turns })
	return func() {
		f.gate.Release(1)
		<-f.slots
		if slow.Stop() {
			<-f.turns
		}
	}
}

func (f *forks) backlog() int { return int(f.waiting.Load()) }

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
		used, live := heap[0].Value.Uint64(), heap[1].Value.Uint64()
		if used < live+max(live, garbageBytes) {
			continue
		}
		ctx, cancel := context.WithTimeout(context.Background(), collectionWait)
		err := f.gate.Acquire(ctx, whole)
		cancel()
		if err != nil {
			time.Sleep(collectionRetry)
			continue
		}
		if used > keptBytes {
			debug.FreeOSMemory()
		} else {
			runtime.GC()
		}
		f.gate.Release(whole)
	}
}
