package output

import (
	"archive/tar"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/store/disk"
)

const (
	blobsPath = "/blobs/"
	heldPath  = "/held/"
	// positionMark stands between a blob's name and the position of a piece of it.
	positionMark = "@"
	// sealHeader has a blob's sealed name.
	sealHeader = "Reprise-Blob"
)

// Mount adds the routes by which the stores of a cluster talk to each other.
func (s *Store) Mount(routes *http.ServeMux) {
	routes.HandleFunc("POST "+blobsPath+"{$}", s.serveCopies)
	routes.HandleFunc("GET "+blobsPath+"{$}", s.serveInventory)
	routes.HandleFunc("GET "+blobsPath+"{name}", s.serveBlob)
	routes.HandleFunc("GET "+heldPath+"{token}", s.serveHeld)
}

// serveCopies takes a tar stream of sealed blobs and of pieces.
func (s *Store) serveCopies(w http.ResponseWriter, r *http.Request) {
	if err := s.receive(tar.NewReader(r.Body), func(*entry) (bool, error) { return true, nil }); err != nil {
		http.Error(w, err.Error(), http.StatusConflict)
	}
}

// receive stores the blobs and pieces that admit lets in.
func (s *Store) receive(in *tar.Reader, admit func(*entry) (bool, error)) error {
	for durable := false; ; {
		header, err := in.Next()
		switch {
		case errors.Is(err, io.EOF) && durable:
			return disk.SyncNames(s.dir)
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		}
		name, position, isPiece := strings.Cut(header.Name, positionMark)
		e, isBlob := parseFileName(name)
		if !isBlob || e.sealed == isPiece || e.archived {
			return fmt.Errorf("%.200q names no blob", header.Name)
		}
		e.bytes, e.written = header.Size, header.ModTime
		admitted, err := admit(&e)
		if admitted && isPiece {
			err = s.receivePiece(e, position, in)
		} else if admitted {
			err = s.receiveSealed(e, in)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", e.Name, err)
		}
		durable = durable || s.shelfOf(e.Name) == s.kept
	}
}

// lacks reports whether a sealed blob would add to what this node has.
func (s *Store) lacks(b Blob) bool {
	own, found := s.shelfOf(b.Name).get(b.Name)
	isWorse := own.damaged || own.Length < b.Length || own.Length == b.Length && !own.sealed
	return s.writerOf(b.Name) == nil && (!found || isWorse)
}

func (s *Store) receiveSealed(e entry, content io.Reader) error {
	if !s.lacks(e.Blob) {
		return nil
	}
	if err := s.checkRoom(e.bytes); err != nil {
		return err
	}
	path, err := s.writeTemp(checked(content, e.bytes, e.Sum, nil), s.shelfOf(e.Name) == s.kept)
	if err != nil {
		return err
	}
	s.unsealing.Lock()
	defer s.unsealing.Unlock()
	if !s.lacks(e.Blob) {
		return os.Remove(path)
	}
	err = os.Chtimes(path, time.Time{}, e.written)
	if err == nil {
		err = s.shelve(e, path)
	}
	if err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return nil
}

// receivePiece reads a piece whole before it stores any, as half a ring would leave the text out of order.
func (s *Store) receivePiece(e entry, position string, content io.Reader) error {
	start, err := strconv.ParseInt(position, 10, 62)
	if err != nil || start < 0 || e.bytes > limits.OutputBytes || s.shelfOf(e.Name) == s.kept {
		return errors.New("not a piece of an output")
	}
	p := piece{start, make([]byte, e.bytes)}
	if _, err := io.ReadFull(content, p.text); err != nil {
		return err
	}
	if err := s.checkRoom(e.bytes); err != nil {
		return err
	}
	s.unsealing.Lock()
	defer s.unsealing.Unlock()
	shelf, l := s.shelfOf(e.Name), s.layoutOf(e.Name)
	own, _ := shelf.get(e.Name)
	end := p.position + int64(len(p.text))
	switch {
	case end <= own.Length || s.writerOf(e.Name) != nil:
		return nil
	case p.position > l.nextKept(own.Length, end):
		return fmt.Errorf("a piece begins at %d, and the copy ends at %d", p.position, own.Length)
	}
	// A copy is sealed when its node seems lost, which it may not be.
	if err := shelf.change(own.Blob, func(e *entry) { e.sealed, e.archived, e.Sum = false, false, 0 }); err != nil {
		return err
	}
	file, err := os.OpenFile(shelf.path(e), os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_, err = l.write(file, p.position, p.text)
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	e.Length, e.bytes, e.damaged = end, l.fileBytes(end), own.damaged
	return s.shelve(e, shelf.path(e))
}

func (s *Store) serveBlob(w http.ResponseWriter, r *http.Request) {
	blob, err := s.openForReader(r.PathValue("name"))
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, ErrDamaged) {
		http.NotFound(w, r)
		return
	} else if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	defer blob.Close()
	w.Header().Set(sealHeader, blob.sealedName())
	w.Header().Set("Content-Length", strconv.FormatInt(blob.bytes, 10))
	if disk.Copy(w, blob) != nil {
		panic(http.ErrAbortHandler)
	}
}

// openForReader finds the damage in a blob of ordinary size before it gives a byte,
// so that a reader can still turn to another copy.
func (s *Store) openForReader(name string) (*sealedFile, error) {
	blob, err := s.openSealed(name)
	if err != nil || blob.bytes > limits.CheckedFirstBytes {
		return blob, err
	}
	if err := blob.verify(); err != nil {
		return nil, errors.Join(err, blob.Close())
	}
	return blob, nil
}

func (s *Store) serveHeld(w http.ResponseWriter, r *http.Request) {
	token, err := strconv.ParseUint(r.PathValue("token"), 10, 64)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	length, err := s.held(token)
	if errors.Is(err, ErrDamaged) {
		http.Error(w, err.Error(), http.StatusGone)
		return
	} else if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	fmt.Fprint(w, length)
}
