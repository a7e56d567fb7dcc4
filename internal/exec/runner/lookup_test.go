package runner

import (
	"context"
	"io/fs"
	"testing"
	"testing/synctest"
	"time"

	"github.com/reprise/reprise/internal/exec/watch"
	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/workflow"
)

type hungDisk struct {
	watch.Disk
	done <-chan struct{}
}

func (d hungDisk) Stat(string) (watch.Info, error) {
	<-d.done
	return watch.Info{}, fs.ErrNotExist
}

func TestAHungMountDoesNotOutlastATimeout(t *testing.T) {
	r := newRunner(t, Config{})
	r.lookups.stat = func(string) (fs.FileInfo, error) {
		<-t.Context().Done()
		return nil, fs.ErrNotExist
	}
	r.diskOf = func(*taskUser) watch.Disk { return hungDisk{done: t.Context().Done()} }
	for message, task := range map[string]workflow.Task{
		"timed out after 20ms looking for /bin/sh from ": script("true"),
		"timed out after 20ms waiting for ":              {Wait: &workflow.Wait{File: "ready"}},
	} {
		a := attemptOf(task)
		a.Timeout = 20 * time.Millisecond
		select {
		case got := <-background(t.Context(), r, a):
			expect(t, got, RecoverableError, message)
		case <-time.After(time.Minute):
			t.Fatalf("it never %s", message)
		}
	}
}

func TestOnlySoManyLookupsAreLeftBehind(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l, mount := newLookups(), make(chan struct{})
		stopped, stop := context.WithCancel(t.Context())
		stop()
		for range limits.HungLookups {
			l.do(stopped, func() { <-mount })
		}
		if !l.do(stopped, func() { time.Sleep(time.Hour) }) {
			t.Error("one too many was left behind")
		}
		close(mount)
		synctest.Wait()
		if len(l.abandoned) > 0 {
			t.Errorf("%d still count after they returned", len(l.abandoned))
		}
	})
}
