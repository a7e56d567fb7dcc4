package supervisor

import (
	"encoding/gob"
	"errors"
	"fmt"
	"log/slog"
	"os"

	"golang.org/x/sys/unix"
)

// Link is how the next program of the server's process finds the supervisor: by its
// process ID and two inherited descriptors.
type Link struct{ PID, Requests, Events int }

// Unattended is a supervisor that no server listens to. It runs its commands and enforces
// their lease as ever; one that fills its output pipe waits for the next server.
type Unattended struct{ child *child }

// Detach closes the Supervisor but leaves its commands running; each Process ends as Detached.
// It returns nil if the supervisor has died, and they are Lost.
func (s *Supervisor) Detach() *Unattended {
	s.end(true)
	return s.unattended
}

// Leave gives the supervisor a note for the next server, and makes the pipes to it survive
// an exec. The note stays in memory, so it may hold secrets.
func (u *Unattended) Leave(note []byte) (Link, error) {
	c := u.child
	defer c.requests.Close()
	defer c.events.Close()
	requests, requestsErr := unix.Dup(int(c.requests.Fd()))
	events, eventsErr := unix.Dup(int(c.events.Fd()))
	link := Link{PID: c.process.Pid, Requests: requests, Events: events}
	return link, errors.Join(requestsErr, eventsErr, c.encoder.Encode(note))
}

// Reclaim finds the supervisor that was left, and returns it with the note. Call it before
// starting any process, which would inherit the pipes.
func Reclaim(link Link) (*Unattended, []byte, error) {
	process, err := os.FindProcess(link.PID)
	if err != nil {
		return nil, nil, err
	}
	c := newChild(process, inheritedPipe(link.Requests), inheritedPipe(link.Events))
	c.inherited = true
	if err := c.decoder.Decode(&c.hello); err != nil {
		c.discard()
		return nil, nil, fmt.Errorf("the task supervisor died during the reload: %w", err)
	}
	return &Unattended{c}, c.hello.Note, nil
}

// Close kills the commands and waits for the supervisor to exit.
func (u *Unattended) Close() { u.child.discard() }

// Lease returns the deadline that the last server gave.
func (u *Unattended) Lease() Deadline { return u.child.hello.Lease }

// Attach takes up the Detached commands, whose outputs are given by Process.ID. The process
// runs the earlier binary, so it is replaced at the first moment at which it has no command.
func (u *Unattended) Attach(config Config, logger *slog.Logger, outputs map[uint64]func([]byte)) (*Supervisor, map[uint64]*Process) {
	s := newSupervisor(config, logger)
	s.lease, s.lastID = u.child.hello.Lease, u.child.hello.LastID
	attached := map[uint64]*Process{}
	for id, output := range outputs {
		attached[id] = s.track(id, output)
		attached[id].sent = true
	}
	go s.keepRunning(u.child)
	return s, attached
}

// changeServer is the supervisor's side. It ends the events at a whole one, takes the note,
// and greets the next server on a new stream, since gob describes each type only once.
func (k *keeper) changeServer(requests *gob.Decoder, events *gob.Encoder) {
	k.sending.Lock()
	defer k.sending.Unlock()
	hello := greeting{Identity: k.claim.identity}
	// These fail when the server is gone, which ends the requests too.
	_ = k.events.Encode(event{Detached: true})
	_ = requests.Decode(&hello.Note)
	k.mu.Lock()
	hello.Lease, hello.LastID = k.lease, k.lastID
	k.mu.Unlock()
	k.events = events
	_ = k.events.Encode(hello)
}
