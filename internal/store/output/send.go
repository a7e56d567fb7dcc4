package output

import (
	"archive/tar"
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/reprise/reprise/internal/sleep"
	"github.com/reprise/reprise/internal/store/disk"
)

// streamEvery bounds what the loss of a node costs. An attempt never waits for the
// stream, which reads from the attempt's file and passes over what the ring has dropped.
const streamEvery = 250 * time.Millisecond

// streamer is where the stream to the second node stands.
type streamer struct {
	mu    sync.Mutex
	peers []Peer
	// target has each live output as far as sent says.
	target string
	sent   map[*Writer]int64
}

func (s *Store) stream(ctx context.Context) {
	for sleep.For(ctx, streamEvery) == nil {
		s.Flush(ctx)
	}
}

// Flush sends a second node what has been written since the last time. What it cannot send is left to the repair.
func (s *Store) Flush(ctx context.Context) {
	t := &s.streamer
	t.mu.Lock()
	defer t.mu.Unlock()
	group := s.group()
	if !slices.Equal(group.Peers, t.peers) {
		t.peers, t.target, t.sent = group.Peers, "", nil
		s.askForRepair()
	}
	s.mu.Lock()
	ended := s.ended
	s.ended = nil
	s.mu.Unlock()
	if !s.seals(group) {
		return
	}
	ended = slices.DeleteFunc(ended, func(name string) bool { return s.seal(name) != nil })

	// The stream stays with a node that takes it.
	targets := group.up()
	if at := slices.Index(targets, t.target); at > 0 {
		targets = slices.Concat(targets[at:], targets[:at])
	}
	for _, target := range targets {
		if target != t.target {
			t.target, t.sent = target, nil
		}
		err := s.sendNews(ctx, ended)
		if err == nil {
			s.dropForwarded(ended)
			return
		}
		t.target, t.sent = "", nil
		s.logger.Debug("output could not be copied", "to", target, "error", err)
	}
	if s.forwards {
		s.sendSoon(ended)
	} else if len(ended) > 0 && len(group.Peers) > 0 {
		s.askForRepair()
	}
}

func (s *Store) sendNews(ctx context.Context, ended []string) error {
	t := &s.streamer
	var grown []*Writer
	sent := map[*Writer]int64{}
	for _, w := range s.writers() {
		if length := w.stored(); length > 0 {
			sent[w] = t.sent[w]
			if length > sent[w] {
				grown = append(grown, w)
			}
		}
	}
	t.sent = sent
	if len(grown)+len(ended) == 0 {
		return nil
	}
	return s.send(ctx, shortSilence, t.target, func(out *tar.Writer) error {
		for _, w := range grown {
			pieces, _ := w.since(sent[w]) // what cannot be read here cannot be copied either
			for _, p := range pieces {
				if err := writePiece(out, w.name, p); err != nil {
					return err
				}
				sent[w] = p.position + int64(len(p.text))
			}
		}
		return s.writeSealed(out, ended)
	})
}

// send posts a tar stream to a peer, and returns once the peer has stored all of it.
func (s *Store) send(ctx context.Context, silence time.Duration, node string, write func(*tar.Writer) error) error {
	body, pipe := io.Pipe()
	var writing sync.WaitGroup
	writing.Go(func() {
		buffered := bufio.NewWriterSize(pipe, 64<<10)
		out := tar.NewWriter(buffered)
		err := write(out)
		if err == nil {
			err = errors.Join(out.Close(), buffered.Flush())
		}
		pipe.CloseWithError(err)
	})
	defer writing.Wait()
	defer body.Close()
	response, err := s.call(ctx, silence, http.MethodPost, node, blobsPath, body)
	if err != nil {
		return err
	}
	return response.Body.Close()
}

func (s *Store) sendSealed(ctx context.Context, node string, names []string) error {
	silence := longSilence
	if s.forwards {
		silence = forwardedSilence
	}
	return s.send(ctx, silence, node, func(out *tar.Writer) error { return s.writeSealed(out, names) })
}

func writePiece(out *tar.Writer, name string, p piece) error {
	header := &tar.Header{Name: fmt.Sprintf("%s%s%d", name, positionMark, p.position), Size: int64(len(p.text)), ModTime: time.Now()}
	if err := out.WriteHeader(header); err != nil {
		return err
	}
	_, err := out.Write(p.text)
	return err
}

// writeSealed passes over a blob that has been deleted meanwhile.
func (s *Store) writeSealed(out *tar.Writer, names []string) error {
	for _, name := range names {
		blob, err := s.openSealed(name)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return err
		}
		err = out.WriteHeader(&tar.Header{Name: blob.sealedName(), Size: blob.bytes, ModTime: blob.written})
		if err == nil {
			err = disk.Copy(out, blob)
		}
		if err := errors.Join(err, blob.Close()); err != nil {
			return err
		}
	}
	return nil
}
