package main

import (
	"bufio"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"
)

// witness notes when each task arrives: HTTP tasks on a port, and shell tasks on a named
// pipe, which costs them no second process.
type witness struct {
	server   *http.Server
	address  string
	dir      string
	pipe     *os.File
	mu       sync.Mutex
	arrivals []arrival
}

// arrival holds Unix microseconds.
type arrival struct {
	job int
	at  int64
	// scheduled is what the task says. Dkron's do not say, and get the second in which
	// they arrive, which can only flatter them.
	scheduled int64
}

func (a arrival) lateness() time.Duration { return time.Duration(a.at-a.scheduled) * time.Microsecond }

func startWitness() (*witness, error) {
	dir, err := os.MkdirTemp("", "reprise-bench-")
	if err != nil {
		return nil, err
	}
	w := &witness{dir: dir}
	if err := syscall.Mkfifo(w.pipePath(), 0o600); err != nil {
		return nil, err
	}
	w.pipe, err = os.OpenFile(w.pipePath(), os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	w.address = listener.Addr().String()
	w.server = &http.Server{Handler: http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		w.note(r.URL.Path[1:], r.Header.Get("Reprise-Scheduled-At"))
	})}
	go func() { _ = w.server.Serve(listener) }() // it ends with close
	go func() {
		for lines := bufio.NewScanner(w.pipe); lines.Scan(); {
			id, scheduled, _ := strings.Cut(lines.Text(), " ")
			w.note(id, scheduled)
		}
	}()
	return w, nil
}

func (w *witness) pipePath() string { return filepath.Join(w.dir, "pipe") }

func (w *witness) url(job int) string { return fmt.Sprintf("http://%s/%d", w.address, job) }

func (w *witness) command(job int) string {
	return fmt.Sprintf("echo %d $REPRISE_SCHEDULED_AT > '%s'", job, w.pipePath())
}

func (w *witness) note(id, scheduledAt string) {
	now := time.Now()
	job, err := strconv.Atoi(id)
	if err != nil {
		return
	}
	scheduled, err := time.Parse(time.RFC3339, scheduledAt)
	if err != nil {
		scheduled = now.Truncate(time.Second)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.arrivals = append(w.arrivals, arrival{job, now.UnixMicro(), scheduled.UnixMicro()})
}

func (w *witness) count() int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return len(w.arrivals)
}

// take returns what has arrived, in order, and forgets it.
func (w *witness) take() []arrival {
	w.mu.Lock()
	taken := w.arrivals
	w.arrivals = nil
	w.mu.Unlock()
	slices.SortFunc(taken, func(a, b arrival) int { return int(a.at - b.at) })
	return taken
}

func (w *witness) close() error {
	return errors.Join(w.server.Close(), w.pipe.Close(), os.RemoveAll(w.dir))
}
