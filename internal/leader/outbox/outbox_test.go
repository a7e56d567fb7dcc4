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

// rig is a replica whose outbox holds one notification for a webhook, and the log that feeds it.
type rig struct {
	t       *testing.T
	machine *fsm.Machine
	// now is the clock, in milliseconds since sim.Epoch, and looks counts the dispatcher's readings of it.
	now, looks atomic.Int64
	// lose is how many more reports are lost on their way.
	lose atomic.Int64
	// requests gives each request's Idempotency-Key, and statuses takes its answer.
	requests chan string
	statuses chan int

	mu    sync.Mutex
	index uint64
}

func newRig(t *testing.T) *rig {
	r := &rig{t: t, machine: fsm.New(), requests: make(chan string, 100), statuses: make(chan int)}
	over := make(chan struct{})
	webhook := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		r.requests <- request.Header.Get("Idempotency-Key")
		select {
		case status := <-r.statuses:
			w.WriteHeader(status)
		case <-over:
		}
	}))
	t.Cleanup(func() { close(over); webhook.Close() })
	s := sim.New(t)
	s.Run(fmt.Sprintf("{name: w, notifications: [{on: [success], webhook: %q}], tasks: [{name: a, command: ok}]}", webhook.URL))
	for _, entry := range s.Log() {
		r.index++
		_, err := r.machine.Apply(r.index, entry)
		s.Must(err)
	}
	return r
}

func (r *rig) time() time.Time {
	return sim.Epoch.Add(time.Duration(r.now.Load()) * time.Millisecond)
}

func (r *rig) Propose(_ context.Context, commands ...command.Command) ([]command.Outcome, error) {
	if commands[0].Delivered != nil && r.lose.Add(-1) >= 0 {
		return nil, errors.New("lost")
	}
	encoded, badCommand := commands[0].Encode()
	entry, badEntry := command.Join(command.Format, model.TimeOf(r.time()), []command.Encoded{encoded})
	if err := errors.Join(badCommand, badEntry); err != nil {
		return nil, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.index++
	return r.machine.Apply(r.index, entry)
}

func (r *rig) commit(c command.Command) {
	if _, err := r.Propose(r.t.Context(), c); err != nil {
		r.t.Fatal(err)
	}
}

// lead runs a dispatcher, and returns the function that ends its term.
func (r *rig) lead() (depose func()) {
	sender, err := notify.New(notify.SMTP{}, "")
	if err != nil {
		r.t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(r.t.Context())
	c := &Dispatcher{
		Machine: r.machine, Log: r, Sender: sender, Logger: slog.New(slog.DiscardHandler),
		Clock: func() time.Time { r.looks.Add(1); return r.time() },
	}
	var running sync.WaitGroup
	running.Go(func() { c.Run(ctx) })
	r.t.Cleanup(running.Wait)
	return func() { cancel(); running.Wait() }
}

// await keeps the state changing, and so the dispatcher looking, until a condition holds.
func (r *rig) await(what string, condition func() bool) {
	r.t.Helper()
	for deadline := time.Now().Add(10 * time.Second); !condition(); time.Sleep(time.Millisecond) {
		r.commit(command.Command{Wake: &command.Wake{}})
		if time.Now().After(deadline) {
			r.t.Fatalf("waited in vain for %s; the outbox has %s", what, r.outbox())
		}
	}
}

func (r *rig) request() string {
	r.t.Helper()
	r.await("a request", func() bool { return len(r.requests) > 0 })
	return <-r.requests
}

func (r *rig) wantNoRequest() {
	r.t.Helper()
	enough := r.looks.Load() + 50
	r.await("the dispatcher to look again", func() bool { return len(r.requests) > 0 || r.looks.Load() > enough })
	if len(r.requests) > 0 {
		r.t.Fatal("a notification was sent")
	}
}

func (r *rig) outbox() (text string) {
	r.machine.Read(func(view fsm.View) {
		var tries []int
		for d := range view.Outbox() {
			tries = append(tries, d.Attempts)
		}
		text = fmt.Sprintf("tries %v, sent %d, dropped %d", tries, view.Totals().NotificationsSent, view.Totals().NotificationsDropped)
	})
	return text
}

func (r *rig) awaitOutbox(want string) {
	r.t.Helper()
	r.await(want, func() bool { return r.outbox() == want })
}

func TestANotificationIsSentOnceWhileItIsUnderWayOrItsReportIsLost(t *testing.T) {
	r := newRig(t)
	r.lose.Store(2)
	r.lead()
	r.request()
	r.wantNoRequest()
	r.awaitOutbox("tries [0], sent 0, dropped 0")
	r.statuses <- http.StatusOK
	r.awaitOutbox("tries [], sent 1, dropped 0")
	r.wantNoRequest()
}

func TestTheNextLeaderSendsWhatWasCutOffUnderTheSameID(t *testing.T) {
	r := newRig(t)
	depose := r.lead()
	first := r.request()
	depose()
	r.awaitOutbox("tries [0], sent 0, dropped 0")
	r.lead()
	if second := r.request(); second != first || first == "" {
		t.Errorf("the ids are %q and %q", first, second)
	}
}

func TestATemporaryFailureIsTriedAgainWhenDueAndAPermanentOneIsNot(t *testing.T) {
	r := newRig(t)
	r.lead()
	r.request()
	r.statuses <- http.StatusBadGateway
	r.awaitOutbox("tries [1], sent 0, dropped 0")
	r.wantNoRequest()
	r.now.Add(time.Minute.Milliseconds())
	r.request()
	r.statuses <- http.StatusNotFound
	r.awaitOutbox("tries [], sent 0, dropped 1")
}

func TestANotificationNamesTheOwnerAndTags(t *testing.T) {
	s := sim.New(t)
	s.Run(`{name: w, owner: Finance, tags: [nightly], notifications: [{on: [success], email: a@example.com}], tasks: [{name: a, command: ok}]}`)
	var m notify.Message
	s.Read(func(view fsm.View) {
		for d := range view.Outbox() {
			m = messageFor("c", d)
		}
	})
	s.Is([]any{m.Owner, m.Tags}, "[Finance [nightly]]")
	s.Says(m.Text, "\nOwner: Finance\n")
}

func TestNothingIsSentInSafeMode(t *testing.T) {
	r := newRig(t)
	r.commit(command.Command{SafeMode: &command.SafeMode{On: true}})
	r.lead()
	r.wantNoRequest()
	r.commit(command.Command{SafeMode: &command.SafeMode{}})
	r.request()
}
