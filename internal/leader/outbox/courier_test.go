package outbox

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/notify"
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/state/model"
	"github.com/reprise/reprise/internal/verify/sim"
)

// office is a replica whose outbox holds one notification for a webhook, and the log that feeds it.
type office struct {
	t       *testing.T
	machine *fsm.Machine
	// now is the clock, in milliseconds since sim.Epoch, and looks counts the courier's readings of it.
	now, looks atomic.Int64
	// lose is how many more reports are lost on their way.
	lose atomic.Int64
	// requests gives each request's Idempotency-Key, and statuses takes its answer.
	requests chan string
	statuses chan int

	mu    sync.Mutex
	index uint64
}

func newOffice(t *testing.T) *office {
	o := &office{t: t, machine: fsm.New(), requests: make(chan string, 100), statuses: make(chan int)}
	over := make(chan struct{})
	webhook := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		o.requests <- r.Header.Get("Idempotency-Key")
		select {
		case status := <-o.statuses:
			w.WriteHeader(status)
		case <-over:
		}
	}))
	t.Cleanup(func() { close(over); webhook.Close() })
	s := sim.New(t)
	s.Run(fmt.Sprintf("{name: w, notifications: [{on: [success], webhook: %q}], tasks: [{name: a, command: ok}]}", webhook.URL))
	for _, entry := range s.Log() {
		o.index++
		_, err := o.machine.Apply(o.index, entry)
		s.Must(err)
	}
	return o
}

func (o *office) time() time.Time {
	return sim.Epoch.Add(time.Duration(o.now.Load()) * time.Millisecond)
}

func (o *office) Propose(_ context.Context, commands ...command.Command) ([]command.Outcome, error) {
	if commands[0].Delivered != nil && o.lose.Add(-1) >= 0 {
		return nil, errors.New("lost")
	}
	encoded, badCommand := commands[0].Encode()
	entry, badEntry := command.Join(command.Format, model.TimeOf(o.time()), []command.Encoded{encoded})
	if err := errors.Join(badCommand, badEntry); err != nil {
		return nil, err
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	o.index++
	return o.machine.Apply(o.index, entry)
}

func (o *office) commit(c command.Command) {
	if _, err := o.Propose(o.t.Context(), c); err != nil {
		o.t.Fatal(err)
	}
}

// lead runs a courier, and returns the function that ends its term.
func (o *office) lead() (depose func()) {
	sender, err := notify.New(notify.SMTP{}, "")
	if err != nil {
		o.t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(o.t.Context())
	c := &Courier{
		Machine: o.machine, Log: o, Sender: sender, Logger: slog.New(slog.DiscardHandler),
		Clock: func() time.Time { o.looks.Add(1); return o.time() },
	}
	var running sync.WaitGroup
	running.Go(func() { c.Run(ctx) })
	o.t.Cleanup(running.Wait)
	return func() { cancel(); running.Wait() }
}

// await keeps the state changing, and so the courier looking, until a condition holds.
func (o *office) await(what string, condition func() bool) {
	o.t.Helper()
	for deadline := time.Now().Add(10 * time.Second); !condition(); time.Sleep(time.Millisecond) {
		if o.commit(command.Command{Wake: &command.Wake{}}); time.Now().After(deadline) {
			o.t.Fatalf("waited in vain for %s; the outbox has %s", what, o.outbox())
		}
	}
}

func (o *office) request() string {
	o.t.Helper()
	o.await("a request", func() bool { return len(o.requests) > 0 })
	return <-o.requests
}

func (o *office) wantNoRequest() {
	o.t.Helper()
	enough := o.looks.Load() + 50
	o.await("the courier to look again", func() bool { return len(o.requests) > 0 || o.looks.Load() > enough })
	if len(o.requests) > 0 {
		o.t.Fatal("a notification was sent")
	}
}

func (o *office) outbox() (text string) {
	o.machine.Read(func(view fsm.View) {
		var tries []int
		for d := range view.Outbox() {
			tries = append(tries, d.Attempts)
		}
		text = fmt.Sprintf("tries %v, sent %d, dropped %d", tries, view.Totals().NotificationsSent, view.Totals().NotificationsDropped)
	})
	return text
}

func (o *office) awaitOutbox(want string) {
	o.t.Helper()
	o.await(want, func() bool { return o.outbox() == want })
}

func TestANotificationIsSentOnceWhileItIsUnderWayOrItsReportIsLost(t *testing.T) {
	o := newOffice(t)
	o.lose.Store(2)
	o.lead()
	o.request()
	o.wantNoRequest()
	o.awaitOutbox("tries [0], sent 0, dropped 0")
	o.statuses <- http.StatusOK
	o.awaitOutbox("tries [], sent 1, dropped 0")
	o.wantNoRequest()
}

func TestTheNextLeaderSendsWhatWasCutOffUnderTheSameID(t *testing.T) {
	o := newOffice(t)
	depose := o.lead()
	first := o.request()
	depose()
	o.awaitOutbox("tries [0], sent 0, dropped 0")
	o.lead()
	if second := o.request(); second != first || first == "" {
		t.Errorf("the ids are %q and %q", first, second)
	}
}

func TestATemporaryFailureIsTriedAgainWhenDueAndAPermanentOneIsNot(t *testing.T) {
	o := newOffice(t)
	o.lead()
	o.request()
	o.statuses <- http.StatusBadGateway
	o.awaitOutbox("tries [1], sent 0, dropped 0")
	o.wantNoRequest()
	o.now.Add(time.Minute.Milliseconds())
	o.request()
	o.statuses <- http.StatusNotFound
	o.awaitOutbox("tries [], sent 0, dropped 1")
}

func TestNothingIsSentInSafeMode(t *testing.T) {
	o := newOffice(t)
	o.commit(command.Command{SafeMode: &command.SafeMode{On: true}})
	o.lead()
	o.wantNoRequest()
	o.commit(command.Command{SafeMode: &command.SafeMode{}})
	o.request()
}
