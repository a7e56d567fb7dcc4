package output

import (
	"encoding/binary"
	"os"
)

// layout maps positions in an output to positions in its file; the value is the cap.
//
// The file's first half is written once and its second half is a ring. Until the ring
// wraps, the file is plain text. After that, eight more bytes give the full length.
type layout int64

const trailerBytes = 8

// plain is the layout of a blob that is kept whole.
const plain layout = 1 << 62

func (l layout) head() int64 { return int64(l) / 2 }

func (l layout) ring() int64 { return int64(l) - l.head() }

// locate returns where a position is stored, and how many bytes follow it in one stretch.
func (l layout) locate(position int64) (at, room int64) {
	if position < l.head() {
		return position, l.head() - position
	}
	at = l.head() + (position-l.head())%l.ring()
	return at, int64(l) - at
}

// nextKept returns the first position at or after the given one that the file still holds.
func (l layout) nextKept(position, length int64) int64 {
	if position < l.head() {
		return position
	}
	return max(position, length-l.ring())
}

func (l layout) fileBytes(length int64) int64 { return min(length, int64(l)) }

// sizeOfFile is fileBytes with the trailer.
func (l layout) sizeOfFile(length int64) int64 {
	if length <= int64(l) {
		return length
	}
	return int64(l) + trailerBytes
}

// read fills text with the output from a position on, all of which the file must still hold.
func (l layout) read(file *os.File, position int64, text []byte) error {
	for len(text) > 0 {
		at, room := l.locate(position)
		n, err := file.ReadAt(text[:min(room, int64(len(text)))], at)
		if err != nil {
			return err
		}
		position, text = position+int64(n), text[n:]
	}
	return nil
}

// write adds text to an output of the given length, and returns the new length.
func (l layout) write(file *os.File, length int64, text []byte) (int64, error) {
	for len(text) > 0 {
		at, room := l.locate(length)
		n, err := file.WriteAt(text[:min(room, int64(len(text)))], at)
		length += int64(n)
		if err != nil {
			return length, err
		}
		text = text[n:]
	}
	if length <= int64(l) {
		return length, nil
	}
	_, err := file.WriteAt(binary.BigEndian.AppendUint64(nil, uint64(length)), int64(l))
	return length, err
}

// length returns the full length of the output in a file.
func (l layout) length(file *os.File) (int64, error) {
	info, err := file.Stat()
	if err != nil {
		return 0, err
	}
	var trailer [trailerBytes]byte
	if info.Size() < int64(l)+trailerBytes {
		return l.fileBytes(info.Size()), nil
	}
	_, err = file.ReadAt(trailer[:], int64(l))
	return int64(binary.BigEndian.Uint64(trailer[:])), err
}
