package supervisor

import (
	"log/slog"
	"sync"
	"time"
)

// restartDelay paces attempts to replace a supervisor that cannot be started.
const restartDelay = time.Second

// Supervisor is the server's handle on the supervisor process. It replaces one that dies.
type Supervisor struct {
	config Config
	logger *slog.Logger
	closed chan struct{}
	done   chan struct{}
	wake   chan struct{} // tells the sender about the queue

	mu        sync.Mutex
	closing   bool
	lease     Deadline
	lastID    uint64
	queue     []request
	processes map[uint64]*Process
}

// Process is a command that was handed to the supervisor.
type Process struct {
	supervisor *Supervisor
	id         uint64
	output     func([]byte)
	sent       bool // guarded by supervisor.mu
	exit       chan Exit
}

// New starts a supervisor. It returns once everything that an earlier one
// in the same folder was running is dead.
func New(config Config, logger *slog.Logger) (*Supervisor, error) {
	first, err := launch(config)
	if err != nil {
		return nil, err
	}
	s := &Supervisor{
		config:    config,
		logger:    logger,
		closed:    make(chan struct{}),
		done:      make(chan struct{}),
		wake:      make(chan struct{}, 1),
		processes: map[uint64]*Process{},
	}
	go s.keepRunning(first)
	return s, nil
}

// Close kills every command and waits for the supervisor to exit.
func (s *Supervisor) Close() {
	s.mu.Lock()
	if !s.closing {
		s.closing = true
		close(s.closed)
	}
	s.mu.Unlock()
	<-s.done
}

// ExtendLease lets commands start and run until the deadline, if that is later
// than the present one. It never blocks.
func (s *Supervisor) ExtendLease(deadline Deadline) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lease = max(s.lease, deadline)
	s.enqueue(request{Lease: s.lease})
}

// Start asks for a command to be run. Its standard output and error, merged, are
// passed to output, which holds up all other commands' news until it returns.
func (s *Supervisor) Start(command Command, output func([]byte)) *Process {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lastID++
	p := &Process{supervisor: s, id: s.lastID, output: output, exit: make(chan Exit, 1)}
	if s.closing {
		p.exit <- Exit{Ending: Lost, NeverRan: true}
		return p
	}
	s.processes[p.id] = p
	s.enqueue(request{ID: p.id, Start: &command})
	return p
}

// Exit yields one value, after the last output, when the command's group is gone.
func (p *Process) Exit() <-chan Exit { return p.exit }

// Stop sends TERM, and KILL after the grace; with no grace, KILL alone.
// A later call with no grace cuts the grace short.
func (p *Process) Stop(grace time.Duration) {
	s := p.supervisor
	s.mu.Lock()
	defer s.mu.Unlock()
	s.enqueue(request{ID: p.id, Grace: grace})
}

func (s *Supervisor) enqueue(r request) {
	if s.closing {
		return
	}
	s.queue = append(s.queue, r)
	select {
	case s.wake <- struct{}{}:
	default:
	}
}

func (s *Supervisor) keepRunning(current *child) {
	defer close(s.done)
	for current != nil {
		err := s.serve(current)
		s.abandonProcesses()
		select {
		case <-s.closed:
			current = nil
		default:
			s.logger.Error("the task supervisor died; its commands were killed", "error", err)
			current = s.relaunch()
		}
	}
	s.abandonProcesses()
}

// relaunch returns nil if the Supervisor is closed first.
func (s *Supervisor) relaunch() *child {
	for {
		next, err := launch(s.config)
		if err == nil {
			return next
		}
		s.logger.Error("cannot start the task supervisor", "error", err)
		select {
		case <-time.After(restartDelay):
			s.abandonProcesses()
		case <-s.closed:
			return nil
		}
	}
}

// serve talks to one supervisor process, and returns when it and its commands are gone.
func (s *Supervisor) serve(c *child) error {
	gone := make(chan struct{})
	var sender sync.WaitGroup
	sender.Go(func() { s.send(c, gone) })
	s.receive(c)
	close(gone)
	err := c.bury()
	sender.Wait()
	return err
}

func (s *Supervisor) send(c *child, gone <-chan struct{}) {
	defer c.requests.Close()
	for {
		select {
		case <-s.wake:
		case <-s.closed:
			return
		case <-gone:
			return
		}
		s.mu.Lock()
		batch := s.queue
		s.queue = nil
		for _, r := range batch {
			if p := s.processes[r.ID]; p != nil {
				p.sent = true
			}
		}
		s.mu.Unlock()
		if c.encoder.Encode(batch) != nil {
			return
		}
	}
}

func (s *Supervisor) receive(c *child) {
	for {
		var e event
		if c.decoder.Decode(&e) != nil {
			return
		}
		s.mu.Lock()
		p := s.processes[e.ID]
		if e.Exit != nil {
			delete(s.processes, e.ID)
		}
		s.mu.Unlock()
		if e.Exit != nil {
			p.exit <- *e.Exit
		} else {
			p.output(e.Output)
		}
	}
}

// abandonProcesses ends every Process and leaves only the lease for the next supervisor to learn.
func (s *Supervisor) abandonProcesses() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, p := range s.processes {
		p.exit <- Exit{Ending: Lost, NeverRan: !p.sent}
	}
	clear(s.processes)
	s.queue = nil
	s.enqueue(request{Lease: s.lease})
}
