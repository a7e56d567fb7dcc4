package links

import (
	"bytes"
	"io"
	"time"
)

// chunksUnderWay bounds what a delayed connection holds, as a TCP window does.
const chunksUnderWay = 256

// delayed passes on each write, and the close, a fixed time later. Writes overlap, as on a long wire.
type delayed struct {
	delay  time.Duration
	chunks chan chunk
	done   chan struct{}
}

type chunk struct {
	data []byte
	due  time.Time
}

func newDelayed(sink io.WriteCloser, delay time.Duration) *delayed {
	d := &delayed{delay: delay, chunks: make(chan chunk, chunksUnderWay), done: make(chan struct{})}
	go func() {
		defer close(d.done)
		defer sink.Close()
		for c := range d.chunks {
			time.Sleep(time.Until(c.due))
			if _, err := sink.Write(c.data); err != nil {
				return
			}
		}
	}()
	return d
}

func (d *delayed) Write(data []byte) (int, error) {
	select {
	case d.chunks <- chunk{bytes.Clone(data), time.Now().Add(d.delay)}:
		return len(data), nil
	case <-d.done:
		return 0, io.ErrClosedPipe
	}
}

// Close returns once all that was written has arrived.
func (d *delayed) Close() error {
	_, _ = d.Write(nil) // it only holds the hang-up back
	close(d.chunks)
	<-d.done
	return nil
}
