package output

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/reprise/reprise/internal/sleep"
	"github.com/reprise/reprise/internal/state/model"
	"github.com/reprise/reprise/internal/store/disk"
)

const (
	keptSuffix = ".file"
	keptFormat = model.KeptBlobFormat
	// secureWithin outlasts an election and the restart of a node.
	secureWithin = 30 * time.Second
	securePause  = 250 * time.Millisecond
)

// ErrGone means that every node that holds copies has answered, and none has a sound one.
var ErrGone = errors.New("no node has it any more")

// KeptFile names the blob of a file that an attempt has kept.
type KeptFile struct {
	Run, Token uint64
	// Number counts the attempt's files.
	Number int
}

// Name returns the Name of its Blob.
func (k KeptFile) Name() string { return fmt.Sprintf(keptFormat, k.Run, k.Token, k.Number) }

// Need is how much a kept file is still needed.
type Need int

// The needs.
const (
	// Unneeded files belong to no run in the history.
	Unneeded Need = iota
	// Wanted files stay as long as the limits allow.
	Wanted
	// Needed files belong to a run that is live or can be recovered, and are never deleted.
	Needed
)

// Keep stores a file of the given size on this node's disk. Secure must follow.
func (s *Store) Keep(k KeptFile, content io.Reader, size int64) (Blob, error) {
	if err := s.checkRoom(size); err != nil {
		return Blob{}, err
	}
	sum, rest := xxhash.New(), &io.LimitedReader{R: content, N: size}
	path, err := s.writeTemp(io.TeeReader(rest, sum), true)
	if err != nil {
		return Blob{}, err
	}
	blob := Blob{k.Name(), size - rest.N, sum.Sum64()}
	if err := s.shelve(entry{Blob: blob, bytes: blob.Length, written: time.Now(), sealed: true}, path); err != nil {
		return Blob{}, errors.Join(err, os.Remove(path))
	}
	return blob, nil
}

// Secure returns once kept files are on the disks of two nodes, or of the only one.
func (s *Store) Secure(ctx context.Context, names []string) error {
	if err := disk.SyncNames(s.dir); err != nil {
		return err
	}
	for began := time.Now(); ; {
		group := s.wholeGroup() // a file is kept only where all take copies, which a replica that is behind may not know
		if len(group.Peers) == 0 {
			return nil
		}
		failure := errors.New("no other node is up")
		for _, node := range group.up() {
			failure = s.sendSealed(ctx, node, names)
			if failure == nil {
				s.dropForwarded(names)
				return nil
			}
		}
		if time.Since(began) > secureWithin || sleep.For(ctx, securePause) != nil {
			return failure
		}
	}
}

// Discard deletes this node's copies of files whose attempt has failed after all.
func (s *Store) Discard(names []string) {
	for _, name := range names {
		_ = s.kept.remove(name, false) // one that stays is found again at the next start
	}
}

// ReadKept gives a kept file to use, from this node or another. If the reader fails, as that of a damaged
// copy does before its last bytes, and use returns that error, use is called again with the next copy.
func (s *Store) ReadKept(ctx context.Context, b Blob, use func(io.Reader) error) error {
	group := s.group()
	nodes := append([]string{group.Self}, group.up()...)
	var failure error
	if len(nodes) <= len(group.Peers) {
		failure = errors.New("no node that is up has it")
	}
	for _, node := range nodes {
		content, err := s.openKept(ctx, group, node, b.Name)
		if err == nil {
			source := &blamedReader{from: checked(content, b.Length, b.Sum, nil)}
			err = use(source)
			content.Close()
			if source.err == nil || !errors.Is(err, source.err) {
				return err
			}
		}
		if !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, ErrDamaged) {
			failure = err
		}
	}
	if failure == nil {
		return ErrGone
	}
	return failure
}

func (s *Store) openKept(ctx context.Context, group Group, node, name string) (io.ReadCloser, error) {
	if node == group.Self {
		return s.openForReader(name)
	}
	response, err := s.call(ctx, longSilence, http.MethodGet, node, blobsPath+name, nil)
	if err != nil {
		return nil, err
	}
	return response.Body, nil
}

// blamedReader tells a copy that failed in reading from one that failed in writing.
type blamedReader struct {
	from io.Reader
	err  error
}

func (r *blamedReader) Read(p []byte) (int, error) {
	n, err := r.from.Read(p)
	if !errors.Is(err, io.EOF) {
		r.err = err
	}
	return n, err
}

// sweep deletes the kept files that no run has, and the oldest of those that are over a limit and
// not needed. It returns the names of the needed ones.
func (s *Store) sweep(ctx context.Context) (needed map[string]bool, err error) {
	entries := s.kept.list(anyEntry)
	if len(entries) == 0 {
		return nil, nil
	}
	files := make([]KeptFile, len(entries))
	for i, e := range entries {
		if _, err := fmt.Sscanf(e.Name, keptFormat, &files[i].Run, &files[i].Token, &files[i].Number); err != nil {
			return nil, fmt.Errorf("%s: %w", e.Name, err)
		}
	}
	needs, err := s.cluster.Needs(ctx, files)
	if err != nil {
		return nil, err
	}
	needed = map[string]bool{}
	var bytes int64
	var count int
	for i := len(entries) - 1; i >= 0; i-- {
		switch e := entries[i]; needs[i] {
		case Needed:
			needed[e.Name] = true
		case Unneeded:
			err = errors.Join(err, s.kept.remove(e.Name, false))
		case Wanted:
			bytes, count = bytes+e.bytes, count+1
			if bytes > s.bounds.keptBytes || count > s.bounds.files || time.Since(e.written) > s.bounds.age {
				err = errors.Join(err, s.kept.remove(e.Name, true))
			}
		}
	}
	return needed, err
}
