package supervisor

import (
	"errors"
	"os"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const (
	chunkBytes = 64 << 10
	// drainChunks covers the largest pipe buffer that a command may ask Linux for.
	drainChunks = 1 << 20 / chunkBytes
)

// chunks are borrowed for one read, so a silent command holds no buffer.
var chunks = sync.Pool{New: func() any { return new([chunkBytes]byte) }}

// outputPipe is the reading end of a command's standard output and error.
type outputPipe struct {
	file *os.File
	done chan struct{}
}

// newOutputPipe leaves the writing end a bare descriptor, which os.Pipe would put into the poller for nothing.
func newOutputPipe(user *syscall.Credential) (_ *outputPipe, writeEnd int, _ error) {
	ends, err := openPipe()
	if err != nil {
		return nil, 0, err
	}
	readEnd, writeEnd := ends[0], ends[1]
	_, _ = unix.FcntlInt(uintptr(readEnd), unix.F_SETFL, unix.O_NONBLOCK) // it fails only on a bad descriptor
	if user != nil {
		// Linux checks a pipe's owner when a script opens /dev/stdout. macOS refuses this, and has no need.
		_ = syscall.Fchown(writeEnd, int(user.Uid), int(user.Gid))
	}
	return &outputPipe{file: os.NewFile(uintptr(readEnd), "output"), done: make(chan struct{})}, writeEnd, nil
}

// forward passes on what is written until the pipe ends or finish is called.
func (p *outputPipe) forward(send func([]byte)) {
	defer close(p.done)
	raw, err := p.file.SyscallConn()
	if err != nil {
		return
	}
	var n int
	readChunk := func(fd uintptr) (ready bool) {
		chunk := chunks.Get().(*[chunkBytes]byte)
		defer chunks.Put(chunk)
		var err error
		n, err = syscall.Read(int(fd), chunk[:])
		if n > 0 {
			send(chunk[:n])
		}
		return !errors.Is(err, syscall.EAGAIN)
	}
	for raw.Read(readChunk) == nil {
		if n <= 0 {
			return
		}
	}
	_ = raw.Control(func(fd uintptr) { // it fails only on a closed file
		for range drainChunks {
			readChunk(fd)
			if n <= 0 {
				return
			}
		}
	})
}

// finish forwards what is in the pipe now. It does not wait for the end, because
// a process beyond the supervisor's reach may hold the pipe open for ever.
func (p *outputPipe) finish() {
	_ = p.file.SetReadDeadline(time.Unix(1, 0)) // pipes support deadlines
	<-p.done
	p.file.Close()
}
