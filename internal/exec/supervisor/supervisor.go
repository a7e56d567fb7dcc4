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
	// unattended is what Detach returns. It is set before done closes.
	unattended *Unattended

	mu        sync.Mutex
	closing   bool
	detaching bool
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
	s := newSupervisor(config, logger)
	go s.keepRunning(first)
	return s, nil
}

func newSupervisor(config Config, logger *slog.Logger) *Supervisor {
	return &Supervisor{
		config:    config,
		logger:    logger,
		closed:    make(chan struct{}),
		done:      make(chan struct{}),
		wake:      make(chan struct{}, 1),
		processes: map[uint64]*Process{},
	}
}

// Close kills every command and waits for the supervisor to exit.
func (s *Supervisor) Close() { s.end(false) }

func (s *Supervisor) end(detach bool) {
	s.mu.Lock()
	if !s.closing {
		s.closing, s.detaching = true, detach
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
	if s.closing {
		p := &Process{supervisor: s, exit: make(chan Exit, 1)}
		p.exit <- Exit{Ending: Lost, NeverRan: true}
		return p
	}
	s.lastID++
	s.enqueue(request{ID: s.lastID, Start: &command})
	return s.track(s.lastID, output)
}

func (s *Supervisor) track(id uint64, output func([]byte)) *Process {
	s.processes[id] = &Process{supervisor: s, id: id, output: output, exit: make(chan Exit, 1)}
	return s.processes[id]
}

// Commands returns how many commands have been asked for and have not ended.
func (s *Supervisor) Commands() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.processes)
}

// ID names the command to the next server.
func (p *Process) ID() uint64 { return p.id }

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
	s.wakeSender()
}

func (s *Supervisor) wakeSender() {
	select {
	case s.wake <- struct{}{}:
	default:
	}
}

func (s *Supervisor) keepRunning(current *child) {
	defer close(s.done)
	for current != nil {
		detached, err := s.serve(current)
		if detached {
			s.unattended = &Unattended{current}
			s.endProcesses(Detached)
			return
		}
		if !current.retired {
			s.endProcesses(Lost)
			select {
			case <-s.closed:
				return
			default:
				s.logger.Error("the task supervisor died; its commands were killed", "error", err)
			}
		}
		current = s.relaunch()
	}
	s.endProcesses(Lost)
}

// relaunch returns nil if the Supervisor is closed first.
func (s *Supervisor) relaunch() *child {
	for {
		next, err := launch(s.config)
		if err == nil {
			s.repeatLease()
			return next
		}
		s.logger.Error("cannot start the task supervisor", "error", err)
		select {
		case <-time.After(restartDelay):
			s.endProcesses(Lost)
		case <-s.closed:
			return nil
		}
	}
}

// repeatLease tells a new supervisor of the lease, even if it is only to be detached.
func (s *Supervisor) repeatLease() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.queue = append(s.queue, request{Lease: s.lease})
	s.wakeSender()
}

// serve talks to one supervisor process, until it is detached or it and its commands are gone.
func (s *Supervisor) serve(c *child) (detached bool, err error) {
	gone := make(chan struct{})
	var sender sync.WaitGroup
	defer sender.Wait()
	sender.Go(func() { s.send(c, gone) })
	detached = s.receive(c)
	close(gone)
	if detached {
		return true, nil
	}
	return false, c.cleanUp()
}

func (s *Supervisor) send(c *child, gone <-chan struct{}) {
	for {
		select {
		case <-s.wake:
		case <-s.closed:
		case <-gone:
			return
		}
		batch, wanted := s.nextBatch(c)
		if !wanted || c.encoder.Encode(batch) != nil {
			c.requests.Close()
			return
		}
		if endsInDetach(batch) {
			return
		}
	}
}

// nextBatch empties the queue, unless the supervisor is no longer wanted.
func (s *Supervisor) nextBatch(c *child) (batch []request, wanted bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.detaching:
		s.queue = append(s.queue, request{Detach: true})
	case s.closing:
		return nil, false
	case c.inherited && !s.anySent():
		c.retired = true
		return nil, false
	}
	batch, s.queue = s.queue, nil
	for _, r := range batch {
		if p := s.processes[r.ID]; p != nil {
			p.sent = true
		}
	}
	return batch, true
}

func (s *Supervisor) anySent() bool {
	for _, p := range s.processes {
		if p.sent {
			return true
		}
	}
	return false
}

func (s *Supervisor) receive(c *child) (detached bool) {
	for {
		var e event
		if c.decoder.Decode(&e) != nil || e.Detached {
			return e.Detached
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

// endProcesses ends every Process, and drops what was still to be asked for them.
func (s *Supervisor) endProcesses(ending Ending) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, p := range s.processes {
		p.exit <- Exit{Ending: ending, NeverRan: !p.sent}
	}
	clear(s.processes)
	s.queue = nil
}
