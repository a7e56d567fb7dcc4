package backup

import (
	"bufio"
	"context"
	"errors"
	"io"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/reprise/reprise/internal/sleep"
	"github.com/reprise/reprise/internal/store/offsite"
)

const (
	// nameLayout sorts by time.
	nameLayout = "20060102T150405Z.backup"
	// stallWait is how long the archive may take no bytes, which includes the upload of one part.
	stallWait            = 3 * time.Minute
	listWait             = 30 * time.Second
	firstRetry, maxRetry = time.Second, 5 * time.Minute
)

// Periodic keeps backups in an archive. The names there say when the next is due, so a
// change of leader neither puts one off nor adds one.
type Periodic struct {
	Archive offsite.Store
	Every   time.Duration
	// Keep is how many stay. Zero is all.
	Keep   int
	Write  func(context.Context, io.Writer) error
	Clock  func() time.Time
	Logger *slog.Logger

	due atomic.Pointer[time.Time]
}

// Overdue returns how long the backup that is due has been lacking. It is zero outside Run.
func (p *Periodic) Overdue() time.Duration {
	if due := p.due.Load(); due != nil {
		return max(p.Clock().Sub(*due), 0)
	}
	return 0
}

// Run makes a cluster's backups until ctx ends.
func (p *Periodic) Run(ctx context.Context, cluster string) {
	p.due.Store(new(p.Clock()))
	defer p.due.Store(nil)
	for retry := firstRetry; ; {
		err := p.makeIfDue(ctx, cluster+"/backups/")
		wait := p.due.Load().Sub(p.Clock())
		if err == nil {
			retry = firstRetry
		} else if ctx.Err() == nil {
			p.Logger.Warn("no backup could be put in the archive", "error", err)
			wait, retry = retry, min(2*retry, maxRetry)
		}
		if sleep.For(ctx, wait) != nil {
			return
		}
	}
}

func (p *Periodic) makeIfDue(ctx context.Context, folder string) error {
	made, err := p.list(ctx, folder)
	if err != nil {
		return err
	}
	if len(made) > 0 {
		p.due.Store(new(made[len(made)-1].Add(p.Every)))
	}
	now := p.Clock().UTC().Truncate(time.Second)
	if len(made) > 0 && p.Clock().Before(*p.due.Load()) {
		return nil
	}
	name := folder + now.Format(nameLayout)
	if err := p.upload(ctx, name); err != nil {
		return err
	}
	p.due.Store(new(now.Add(p.Every)))
	p.Logger.Debug("a backup was put in the archive", "name", name)
	if p.Keep > 0 {
		p.delete(ctx, folder, made[:max(len(made)+1-p.Keep, 0)])
	}
	return nil
}

// list returns the times of the backups, oldest first. It passes over other files, and over
// the backup of a clock that ran ahead, which would put off all others until its time.
func (p *Periodic) list(ctx context.Context, folder string) (made []time.Time, _ error) {
	ctx, cancel := context.WithTimeout(ctx, listWait)
	defer cancel()
	names, err := p.Archive.List(ctx, folder)
	for _, name := range names {
		if at, err := time.Parse(nameLayout, strings.TrimPrefix(name, folder)); err == nil && !at.After(p.Clock()) {
			made = append(made, at)
		}
	}
	return made, err
}

// upload streams, so that a backup needs no room on the node's disk.
func (p *Periodic) upload(ctx context.Context, name string) error {
	ctx, cancel := context.WithCancelCause(ctx)
	stall := time.AfterFunc(stallWait, func() { cancel(errors.New("the upload has stalled")) })
	defer stall.Stop()
	content, pipe := io.Pipe()
	var writing sync.WaitGroup
	writing.Go(func() {
		buffered := bufio.NewWriterSize(progress{pipe, stall}, 64<<10)
		err := p.Write(ctx, buffered)
		if err == nil {
			err = buffered.Flush()
		}
		pipe.CloseWithError(err)
	})
	defer writing.Wait()
	defer content.Close()
	defer cancel(nil)
	err := p.Archive.Put(ctx, name, content, -1)
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

// progress puts a stall off with each write.
type progress struct {
	io.Writer
	stall *time.Timer
}

func (w progress) Write(p []byte) (int, error) {
	w.stall.Reset(stallWait)
	return w.Writer.Write(p)
}

// delete leaves what it cannot delete to the next backup.
func (p *Periodic) delete(ctx context.Context, folder string, old []time.Time) {
	ctx, cancel := context.WithTimeout(ctx, listWait)
	defer cancel()
	for _, at := range old {
		if err := p.Archive.Delete(ctx, folder+at.Format(nameLayout)); err != nil {
			p.Logger.Warn("an old backup could not be deleted from the archive", "error", err)
			return
		}
	}
}
