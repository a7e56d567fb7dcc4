// Package witness is the server to which a drill's tasks report, and the task that reports.
//
// A command reports its start, then beats, then its end, each only after the answer to
// the one before. So a report proves that its sender was alive when the one before was
// answered, however long either was delayed, and with no need for a shared clock.
package witness

import (
	"crypto/rand"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/reprise/reprise/internal/verify/drill/judge"
)

// Witness records the executions of tasks.
type Witness struct {
	// URL has a random path, so that only the drill's own tasks can report.
	URL    string
	server *http.Server

	mu         sync.Mutex
	executions []judge.Execution
	// heard is when each execution last reported.
	heard []time.Time
	// holding keeps the executions from heldFrom on at work.
	holding  bool
	heldFrom int
}

// Listen starts a witness on a host:port.
func Listen(address string) (*Witness, error) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("start the witness: %w", err)
	}
	root, mux := "/"+rand.Text(), http.NewServeMux()
	w := &Witness{URL: "http://" + listener.Addr().String() + root, server: &http.Server{Handler: mux, ReadHeaderTimeout: time.Minute}}
	mux.HandleFunc("POST "+root, w.start(true))
	mux.HandleFunc("POST "+root+"/start", w.start(false))
	mux.HandleFunc("POST "+root+"/beat/{id}", w.beat(false))
	mux.HandleFunc("POST "+root+"/end/{id}", w.beat(true))
	go func() { _ = w.server.Serve(listener) }() // it ends at Close
	return w, nil
}

// Close stops listening, which also ends every task that still reports.
func (w *Witness) Close() { _ = w.server.Close() }

// Hold keeps the tasks that start from now on, and have no duration of their own, at work
// until release is called.
func (w *Witness) Hold() (release func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.holding, w.heldFrom = true, len(w.executions)
	return func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.holding = false
	}
}

// Executions returns those first heard of at or after since, oldest first.
func (w *Witness) Executions(since time.Time) []judge.Execution {
	w.mu.Lock()
	defer w.mu.Unlock()
	first, _ := slices.BinarySearchFunc(w.executions, since, func(e judge.Execution, t time.Time) int { return e.Started.Compare(t) })
	return slices.Clone(w.executions[first:])
}

// start records an execution. That of an HTTP task is finished at once.
func (w *Witness) start(finished bool) http.HandlerFunc {
	return func(response http.ResponseWriter, request *http.Request) {
		e, err := identify(request.Header)
		if err != nil {
			http.Error(response, err.Error(), http.StatusBadRequest)
			return
		}
		w.mu.Lock()
		id := len(w.executions)
		e.Started, e.Finished = time.Now(), finished
		w.executions, w.heard = append(w.executions, e), append(w.heard, e.Started)
		w.mu.Unlock()
		fmt.Fprint(response, id)
	}
}

func (w *Witness) beat(finished bool) http.HandlerFunc {
	return func(response http.ResponseWriter, request *http.Request) {
		id, err := strconv.Atoi(request.PathValue("id"))
		w.mu.Lock()
		defer w.mu.Unlock()
		if err != nil || id < 0 || id >= len(w.executions) {
			http.NotFound(response, request)
			return
		}
		w.executions[id].AliveAt, w.executions[id].Finished, w.heard[id] = w.heard[id], finished, time.Now()
		if !w.holding || id < w.heldFrom {
			fmt.Fprint(response, released)
		}
	}
}

func identify(header http.Header) (e judge.Execution, err error) {
	e.Workflow, e.Run, e.Task = header.Get("Reprise-Workflow"), header.Get("Reprise-Run-Id"), header.Get("Reprise-Task")
	e.Node, e.Key = header.Get("Reprise-Node"), header.Get("Idempotency-Key")
	e.Date = header.Get("Reprise-Date")
	e.Attempt, err = strconv.Atoi(header.Get("Reprise-Attempt"))
	if err != nil {
		return e, fmt.Errorf("the attempt: %w", err)
	}
	e.Token, err = strconv.ParseUint(header.Get("Reprise-Fencing-Token"), 10, 64)
	if err != nil {
		return e, fmt.Errorf("the fencing token: %w", err)
	}
	e.ScheduledAt, err = time.Parse(time.RFC3339, header.Get("Reprise-Scheduled-At"))
	if err != nil {
		return e, fmt.Errorf("the scheduled time: %w", err)
	}
	return e, nil
}
