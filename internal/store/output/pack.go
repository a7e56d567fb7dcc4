package output

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"math"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"
)

const (
	packSuffix   = ".pack"
	openPackName = "pack.open"
	// A sealed pack is named after its lowest and highest token. Tokens only grow, so
	// few packs can hold a given one, and the names are all the index that is needed.
	packNameFormat = "%d-%d" + packSuffix
	// A record is a token, a length and that many bytes.
	recordHeaderBytes = 8 + 4
	// PackedBytes is the longest output that Writer.End stores without a file of its own.
	PackedBytes = 16 << 10
)

// packs stores many short outputs in each file.
type packs struct {
	dir      string
	sealed   *shelf
	maxBytes int64

	mu              sync.Mutex
	file            *os.File // nil until there is a record to write
	bytes           int64
	lowest, highest uint64
	record          []byte
}

// openPacks seals the pack that a crash left open.
func openPacks(dir string, sealed *shelf, maxBytes int64) (*packs, error) {
	p := &packs{dir: dir, sealed: sealed, maxBytes: maxBytes, lowest: math.MaxUint64}
	content, err := readIfPresent(filepath.Join(dir, openPackName))
	if err != nil {
		return nil, err
	}
	for token, text := range records(content) {
		p.note(token, len(text))
	}
	return p, p.seal()
}

func (p *packs) note(token uint64, length int) {
	p.lowest, p.highest = min(p.lowest, token), max(p.highest, token)
	p.bytes += int64(recordHeaderBytes + length)
}

func (p *packs) add(token uint64, text []byte) (err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.bytes+int64(recordHeaderBytes+len(text)) > p.maxBytes {
		if err := p.sealLocked(); err != nil {
			return err
		}
	}
	if p.file == nil {
		if p.file, err = createFile(filepath.Join(p.dir, openPackName)); err != nil {
			return err
		}
	}
	p.record = binary.BigEndian.AppendUint64(p.record[:0], token)
	p.record = binary.BigEndian.AppendUint32(p.record, uint32(len(text)))
	p.record = append(p.record, text...)
	if _, err := p.file.WriteAt(p.record, p.bytes); err != nil {
		return errors.Join(err, p.file.Truncate(p.bytes))
	}
	p.note(token, len(text))
	return nil
}

func (p *packs) seal() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.sealLocked()
}

func (p *packs) sealLocked() (err error) {
	if p.bytes > 0 {
		name := fmt.Sprintf(packNameFormat, p.lowest, p.highest)
		err := os.Rename(filepath.Join(p.dir, openPackName), filepath.Join(p.dir, name))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		p.sealed.add(shelved{name, p.bytes, time.Now()})
	}
	if p.file != nil {
		err = p.file.Close()
	}
	p.file, p.bytes, p.lowest, p.highest = nil, 0, math.MaxUint64, 0
	return err
}

// find returns the token's output, or nothing.
func (p *packs) find(token uint64) ([]byte, error) {
	// The open pack comes first: if it is sealed meanwhile, the list then has it.
	if text, err := findInPack(filepath.Join(p.dir, openPackName), token); text != nil || err != nil {
		return text, err
	}
	p.mu.Lock()
	sealed := p.sealed.list()
	p.mu.Unlock()
	for _, pack := range slices.Backward(sealed) {
		var lowest, highest uint64
		if _, err := fmt.Sscanf(pack.name, packNameFormat, &lowest, &highest); err != nil || token < lowest || token > highest {
			continue
		}
		if text, err := findInPack(filepath.Join(p.dir, pack.name), token); text != nil || err != nil {
			return text, err
		}
	}
	return nil, nil
}

func findInPack(path string, token uint64) ([]byte, error) {
	content, err := readIfPresent(path)
	for candidate, text := range records(content) {
		if candidate == token {
			return text, nil
		}
	}
	return nil, err
}

// records stops at a record that is cut short.
func records(pack []byte) iter.Seq2[uint64, []byte] {
	return func(yield func(uint64, []byte) bool) {
		for len(pack) >= recordHeaderBytes {
			token, end := binary.BigEndian.Uint64(pack), recordHeaderBytes+int(binary.BigEndian.Uint32(pack[8:]))
			if end > len(pack) || !yield(token, pack[recordHeaderBytes:end]) {
				return
			}
			pack = pack[end:]
		}
	}
}

func readIfPresent(path string) ([]byte, error) {
	content, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return content, err
}

func createFile(path string) (*os.File, error) {
	return os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
}
