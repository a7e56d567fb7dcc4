package output

import (
	"errors"
	"fmt"
	"hash"
	"io"
	"math"
	"os"
	"regexp"
	"strconv"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/reprise/reprise/internal/store/disk"
)

// ErrDamaged means that a blob does not have the sum with which it was sealed.
var ErrDamaged = errors.New("the stored copy is damaged")

const (
	logSuffix      = ".log"
	archivedSuffix = ".archived"
)

// Blob is one version of an output, a pack or a kept file. Of two with one name, the longer holds the other.
type Blob struct {
	// Name is the same on every node, and never used for anything else.
	Name string
	// Length counts what an attempt printed, which may be more than its file holds.
	Length int64
	Sum    uint64
}

// sealedName is the name of the blob's file once it is whole. The names are the store's only index.
func (b Blob) sealedName() string { return fmt.Sprintf("%s.%d.%016x", b.Name, b.Length, b.Sum) }

// entry is a blob on this node that nothing here is writing.
type entry struct {
	Blob
	bytes   int64
	written time.Time
	// An entry that is not sealed has no Sum, and its file has the blob's bare Name.
	sealed, archived bool
	damaged          bool
}

func (e *entry) awaitsArchive() bool { return e.sealed && !e.archived && !e.damaged }

func (e entry) fileName() string {
	switch {
	case !e.sealed:
		return e.Name
	case e.archived:
		return e.sealedName() + archivedSuffix
	}
	return e.sealedName()
}

var fileNames = regexp.MustCompile(`^(\d+\.log|\d+-\d+\.pack|\d+-\d+-\d+\.file)(?:\.(\d{1,18})\.([0-9a-f]{16})(\.archived)?)?$`)

// parseFileName is the inverse of entry.fileName.
func parseFileName(name string) (e entry, ok bool) {
	parts := fileNames.FindStringSubmatch(name)
	if parts == nil {
		return e, false
	}
	e.Name, e.sealed, e.archived = parts[1], parts[2] != "", parts[4] != ""
	if e.sealed { // the pattern admits only numbers that fit
		e.Length, _ = strconv.ParseInt(parts[2], 10, 64)
		e.Sum, _ = strconv.ParseUint(parts[3], 16, 64)
	}
	return e, true
}

func logName(token uint64) string { return strconv.FormatUint(token, 10) + logSuffix }

// sumOf reads a file from its start, without moving its position.
func sumOf(file *os.File) (uint64, error) {
	sum := xxhash.New()
	err := disk.Copy(sum, io.NewSectionReader(file, 0, math.MaxInt64))
	return sum.Sum64(), err
}

// checkedReader fails in place of giving the last bytes of a damaged blob, so that
// not even a reader that counts them can take it for whole.
type checkedReader struct {
	from      io.Reader
	left      int64
	want      uint64
	sum       hash.Hash64
	onDamaged func()
}

func checked(from io.Reader, bytes int64, want uint64, onDamaged func()) io.Reader {
	return &checkedReader{from: from, left: bytes, want: want, sum: xxhash.New(), onDamaged: onDamaged}
}

func (r *checkedReader) Read(p []byte) (int, error) {
	n, err := r.from.Read(p)
	r.sum.Write(p[:n])
	r.left -= int64(n)
	atEnd := r.left <= 0 || errors.Is(err, io.EOF)
	if atEnd && (r.left != 0 || r.sum.Sum64() != r.want) {
		if r.onDamaged != nil {
			r.onDamaged()
		}
		return 0, ErrDamaged
	}
	return n, err
}
