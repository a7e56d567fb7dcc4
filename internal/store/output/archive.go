package output

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/reprise/reprise/internal/sleep"
)

const (
	archiveEvery = 2 * time.Second
	// archiveWait bounds one upload or download. A reader first asks for a list, and so waits
	// only listWait for an archive that hangs.
	archiveWait     = time.Minute
	listWait        = 3 * time.Second
	uploadsAtOnce   = 8
	tokensPerFolder = 100_000
)

// archiveFolder keeps the listing short in which a token is looked for.
func archiveFolder(group Group, suffix string, token uint64) string {
	return fmt.Sprintf("%s/%ss/%d/", group.ID, suffix[1:], token/tokensPerFolder)
}

// archiveNames has more than one name for a pack that spans folders.
func archiveNames(group Group, b Blob) (names []string) {
	if path.Ext(b.Name) == logSuffix {
		var token uint64
		_, _ = fmt.Sscanf(b.Name, "%d", &token) // the name has been checked
		return []string{archiveFolder(group, logSuffix, token) + b.sealedName()}
	}
	tokens := spanOf(b.Name)
	for folder := tokens.lowest / tokensPerFolder; folder <= tokens.highest/tokensPerFolder; folder++ {
		names = append(names, archiveFolder(group, packSuffix, folder*tokensPerFolder)+b.sealedName())
	}
	return names
}

func (s *Store) keepArchiving(ctx context.Context) {
	var dropped int64
	for wait := archiveEvery; sleep.For(ctx, wait) == nil; {
		err := s.archiveAll(ctx)
		switch failing := s.archiveFailing.Swap(err != nil); {
		case ctx.Err() != nil:
		case err != nil && !failing:
			s.logger.Warn("the archive takes no output, which waits on the nodes", "error", err)
		case err == nil && failing:
			s.logger.Info("the archive has caught up")
		}
		if now := s.dropped.Load(); now > dropped {
			s.logger.Error("output was deleted before the archive took it", "count", now-dropped)
			dropped = now
		}
		if err != nil {
			wait = min(2*wait, sweepEvery)
		} else {
			wait = archiveEvery
		}
	}
}

// archiveAll uploads the oldest first, as those are the next to be deleted. It stops at the first failure.
func (s *Store) archiveAll(ctx context.Context) error {
	waiting := slices.Concat(s.logs.list((*entry).awaitsArchive), s.packs.list((*entry).awaitsArchive))
	s.unarchived.Store(int64(len(waiting)))
	group := s.group()
	if group.ID == "" { // the node has not caught up since its start, and would upload to a folder in which nobody looks
		return nil
	}
	uploads, ctx := errgroup.WithContext(ctx)
	uploads.SetLimit(uploadsAtOnce)
	for _, e := range waiting {
		if ctx.Err() != nil {
			break
		}
		uploads.Go(func() error {
			err := s.upload(ctx, group, e.Name)
			if err != nil {
				return err
			}
			s.unarchived.Add(-1)
			return nil
		})
	}
	return uploads.Wait()
}

// upload asks first, as the other node with a copy may have been quicker.
func (s *Store) upload(ctx context.Context, group Group, name string) error {
	ctx, cancel := context.WithTimeout(ctx, archiveWait)
	defer cancel()
	blob, err := s.openForReader(name)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, ErrDamaged) {
		return nil
	} else if err != nil {
		return err
	}
	defer blob.Close()
	for _, target := range archiveNames(group, blob.Blob) {
		present, err := s.archive.Has(ctx, target)
		if err == nil && !present {
			err = s.archive.Put(ctx, target, io.NewSectionReader(blob.file, 0, blob.bytes), blob.bytes)
		}
		if err != nil {
			return err
		}
	}
	return s.shelfOf(name).change(blob.Blob, func(e *entry) { e.archived = e.sealed })
}

// archived is an output that was read from the archive: a file of its own, or else text from a pack.
type archived struct {
	file   *os.File
	text   []byte
	length int64
}

func (a archived) close() {
	if a.file != nil {
		a.file.Close()
	}
}

// readArchived returns a length of zero if the archive has no such output.
func (s *Store) readArchived(ctx context.Context, token uint64) (archived, error) {
	ctx, cancel := context.WithTimeout(ctx, archiveWait)
	defer cancel()
	group := s.group()
	folder := archiveFolder(group, logSuffix, token)
	versions, err := s.listArchive(ctx, folder+logName(token)+".")
	if err != nil {
		return archived{}, err
	}
	if len(versions) > 0 {
		longest := slices.MaxFunc(versions, func(a, b Blob) int { return cmp.Compare(a.Length, b.Length) })
		file, err := s.download(ctx, folder, longest)
		if err != nil {
			return archived{}, err
		}
		return archived{file: file, length: longest.Length}, nil
	}
	folder = archiveFolder(group, packSuffix, token)
	packs, err := s.listArchive(ctx, folder)
	packs = slices.DeleteFunc(packs, func(b Blob) bool { return !spanOf(b.Name).has(token) })
	slices.SortFunc(packs, func(a, b Blob) int { return likeliestFirst(token)(a.Name, b.Name) })
	for _, pack := range packs {
		file, failure := s.download(ctx, folder, pack)
		if failure != nil {
			err = failure
			continue
		}
		text, failure := findRecord(file, token)
		file.Close()
		if text != nil || failure != nil {
			return archived{text: text, length: int64(len(text))}, failure
		}
	}
	return archived{}, err
}

func (s *Store) listArchive(ctx context.Context, prefix string) (blobs []Blob, err error) {
	ctx, cancel := context.WithTimeout(ctx, listWait)
	defer cancel()
	names, err := s.archive.List(ctx, prefix)
	for _, name := range names {
		if e, _ := parseFileName(path.Base(name)); e.sealed {
			blobs = append(blobs, e.Blob)
		}
	}
	return blobs, err
}

// download returns a blob in a file that has no name.
func (s *Store) download(ctx context.Context, folder string, b Blob) (*os.File, error) {
	content, err := s.archive.Get(ctx, folder+b.sealedName())
	if err != nil {
		return nil, err
	}
	defer content.Close()
	temp, err := s.writeTemp(checked(content, s.layoutOf(b.Name).sizeOfFile(b.Length), b.Sum, nil), false)
	if err != nil {
		return nil, fmt.Errorf("%s in the archive: %w", b.Name, err)
	}
	defer os.Remove(temp)
	return os.Open(temp)
}

func (s *Store) heldByArchive(ctx context.Context, token uint64) (int64, error) {
	found, err := s.readArchived(ctx, token)
	found.close()
	return found.length, err
}

func (s *Store) copyArchived(ctx context.Context, w io.Writer, token uint64, offset int64) error {
	found, err := s.readArchived(ctx, token)
	defer found.close()
	switch {
	case err != nil:
		return err
	case found.length == 0:
		return fs.ErrNotExist
	case found.file != nil:
		return (&reader{store: s, file: found.file, position: offset}).catchUp(ctx, w)
	}
	_, err = w.Write(found.text[min(offset, found.length):])
	return err
}
