// Package backup keeps a cluster's state in a file, and makes the first data folder of a
// new cluster from such a file or from a survivor's folder.
//
// A file is the magic, one byte of format, a snapshot of the state in gzip, in format 2 the
// archive of runs, and the SHA-256 of all that. A state with no archive is written in format 1.
package backup

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/google/renameio/v2"

	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/store/history"
)

const (
	magic  = "reprise-backup\n"
	format = 2
)

// Summary describes a state.
type Summary struct {
	Cluster string `json:"cluster"`
	// AsOf is the time of its last change.
	AsOf      time.Time `json:"as_of"`
	Workflows int       `json:"workflows"`
	Runs      int       `json:"runs"`
	// Interrupted counts the attempts that a restore or a rebuild found executing.
	Interrupted int `json:"interrupted,omitempty"`
}

func summarize(machine *fsm.Machine) (s Summary) {
	machine.Read(func(view fsm.View) {
		counts := view.Counts()
		s = Summary{Cluster: view.ClusterID(), AsOf: view.LastEntryAt(), Workflows: counts.Workflows}
		for _, n := range counts.Runs {
			s.Runs += n
		}
	})
	return s
}

// Write encodes a backup.
func Write(ctx context.Context, w io.Writer, capture *history.Capture) error {
	written := byte(1)
	if capture.HasArchive() {
		written = format
	}
	sum := sha256.New()
	summed := io.MultiWriter(w, sum)
	if _, err := summed.Write(append([]byte(magic), written)); err != nil {
		return err
	}
	packed, _ := gzip.NewWriterLevel(summed, gzip.BestSpeed) // the level is valid
	if _, err := capture.State.WriteTo(packed); err != nil {
		return err
	}
	if err := packed.Close(); err != nil {
		return err
	}
	if capture.HasArchive() {
		if err := capture.WriteArchive(ctx, summed); err != nil {
			return err
		}
	}
	_, err := w.Write(sum.Sum(nil))
	return err
}

// Save puts the backup that fetch writes at path, readable only by its owner. Whatever was
// at path stays until the new file has been loaded without fault.
func Save(path string, fetch func(io.Writer) error) (Summary, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return Summary{}, fmt.Errorf("%s is not a plain file; name the file to write", path)
	}
	file, err := renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)), renameio.WithStaticPermissions(0o600))
	if err != nil {
		return Summary{}, fmt.Errorf("%s cannot be written: %w", path, err)
	}
	defer func() { _ = file.Cleanup() }() // it leaves at worst a temporary file
	if err := fetch(file); err != nil {
		return Summary{}, err
	}
	summary, err := Check(file.Name())
	if err != nil {
		return Summary{}, fmt.Errorf("what the server sent was not saved: %w", err)
	}
	return summary, file.CloseAtomicallyReplace()
}

// Check loads the backup at path, and changes nothing.
func Check(path string) (Summary, error) {
	var archived int
	machine, err := load(path, func(archive io.Reader, state *fsm.Machine) (err error) {
		archived, err = history.Check(archive, state)
		return err
	})
	if err != nil {
		return Summary{}, err
	}
	summary := summarize(machine)
	summary.Runs += archived
	return summary, nil
}

// archiveReader is given a backup's archive, if it has one.
type archiveReader func(archive io.Reader, state *fsm.Machine) error

func load(path string, read archiveReader) (*fsm.Machine, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a plain file; name one that `reprise backup` wrote", path)
	}
	machine, err := decode(file, info.Size(), read)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return machine, nil
}

var errDamaged = errors.New("the backup is damaged or incomplete: its checksum does not match")

func decode(file io.ReaderAt, size int64, read archiveReader) (*fsm.Machine, error) {
	opening := make([]byte, len(magic)+1)
	if _, err := file.ReadAt(opening, 0); err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	if !bytes.HasPrefix(opening, []byte(magic)) {
		return nil, errors.New("it is not a backup of Reprise")
	}
	if found := opening[len(magic)]; found > format {
		return nil, fmt.Errorf("the backup has format %d, and this build reads up to %d: use a newer build", found, format)
	}
	start, end := int64(len(opening)), size-sha256.Size
	if end < start {
		return nil, errDamaged
	}
	sum, stored := sha256.New(), make([]byte, sha256.Size)
	if _, err := io.Copy(sum, io.NewSectionReader(file, 0, end)); err != nil {
		return nil, err
	}
	if _, err := file.ReadAt(stored, end); err != nil {
		return nil, err
	}
	if !bytes.Equal(sum.Sum(nil), stored) {
		return nil, errDamaged
	}
	body := bufio.NewReader(io.NewSectionReader(file, start, end-start)) // from which gzip takes no byte too many
	snapshot, err := gzip.NewReader(body)
	if err != nil {
		return nil, err
	}
	snapshot.Multistream(false)
	machine := fsm.New()
	if err := machine.Restore(snapshot); err != nil || opening[len(magic)] < format {
		return machine, err
	}
	if _, err := io.Copy(io.Discard, snapshot); err != nil {
		return nil, err
	}
	return machine, read(body, machine)
}
