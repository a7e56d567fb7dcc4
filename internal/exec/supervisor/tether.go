package supervisor

import (
	"os"
	"time"
)

// Tether reaches the part of a command that is no descendant of the supervisor, such as a
// container. It is a named pipe that the supervisor alone holds open for writing. Its reader gets
// the Message, and then a byte in place of TERM. The pipe's end stands for KILL, and the kernel
// sees to that however the supervisor dies.
type Tether struct {
	Path    string
	Message []byte
	// Cleanup is how long the command's own processes have, once the pipe has ended, to tidy up after its reader.
	Cleanup time.Duration
}

// heldTether is nil for a command that has none.
type heldTether struct {
	pipe    *os.File
	cleanup time.Duration
	// sent is closed once the message is written, or never will be.
	sent chan struct{}
}

func (t *Tether) hold() (*heldTether, error) {
	if t == nil {
		return nil, nil
	}
	// Opened for writing alone, it would wait for the reader.
	pipe, err := os.OpenFile(t.Path, os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	held := &heldTether{pipe, t.Cleanup, make(chan struct{})}
	go func() {
		defer close(held.sent)
		_, _ = pipe.Write(t.Message) // it fails when the tether is cut
	}()
	return held, nil
}

func (t *heldTether) askToStop() {
	go func() {
		<-t.sent
		_, _ = t.pipe.Write([]byte{0}) // it fails when the tether is cut
	}()
}

func (t *heldTether) cut() {
	if t != nil {
		t.pipe.Close()
	}
}
