package output

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
)

const (
	packSuffix = ".pack"
	// packReach is how far the tokens in a pack may be from its first.
	packReach = 4096
	// A record is a token, a length and that many bytes.
	recordHeaderBytes = 8 + 4
	// PackedBytes is the longest output that Writer.End stores without a file of its own.
	PackedBytes = 16 << 10
)

// span is the tokens that a pack may hold, and its name. Tokens only grow, so
// few packs can hold a given one, and the names are all the index that is needed.
type span struct{ lowest, highest uint64 }

func (s span) name() string { return fmt.Sprintf("%d-%d%s", s.lowest, s.highest, packSuffix) }

func (s span) has(token uint64) bool { return s.lowest <= token && token <= s.highest }

// spanOf returns an empty span for what is no pack.
func spanOf(name string) span {
	numbers, isPack := strings.CutSuffix(name, packSuffix)
	low, high, _ := strings.Cut(numbers, "-")
	lowest, badLow := strconv.ParseUint(low, 10, 64)
	highest, badHigh := strconv.ParseUint(high, 10, 64)
	if !isPack || badLow != nil || badHigh != nil {
		return span{lowest: 1}
	}
	return span{lowest, highest}
}

// packer stores many short outputs in each blob.
type packer struct {
	mu     sync.Mutex
	pack   *Writer // nil until there is a record to write
	span   span
	record []byte
}

func (p *packer) add(s *Store, token uint64, text []byte) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.record = binary.BigEndian.AppendUint64(p.record[:0], token)
	p.record = binary.BigEndian.AppendUint32(p.record, uint32(len(text)))
	p.record = append(p.record, text...)
	if p.pack != nil && token < p.span.lowest { // a straggler must not end the pack of the present
		own := s.begin(span{token, token}.name(), 0)
		own.Append(p.record)
		return own.End(nil)
	}
	if p.pack != nil && (token > p.span.highest || p.pack.stored()+int64(len(p.record)) > s.bounds.packBytes) {
		_ = p.closeLocked() // each write has reported its own error
	}
	if p.pack == nil {
		// No other node has this token, so none has a pack of this name.
		p.span = span{token - min(token, packReach), token + packReach}
		p.pack = s.begin(p.span.name(), 0)
	}
	if p.pack.write(p.record) != nil {
		return p.closeLocked()
	}
	return nil
}

func (p *packer) close() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.closeLocked()
}

func (p *packer) closeLocked() error {
	pack := p.pack
	if pack == nil {
		return nil
	}
	p.pack = nil
	return pack.End(nil)
}

// nameOpenPack gives its name to the pack that a crash of a format-1 build left open.
func nameOpenPack(dir string) error {
	path := filepath.Join(dir, "pack.open")
	content, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	held := span{lowest: math.MaxUint64}
	for token := range records(content) {
		held = span{min(held.lowest, token), max(held.highest, token)}
	}
	if held.lowest > held.highest {
		return os.Remove(path)
	}
	return os.Rename(path, filepath.Join(dir, held.name()))
}

// findPacked returns the token's output, or nothing. It fails only if a pack that it could not read may have it.
func (s *Store) findPacked(token uint64) (_ []byte, failure error) {
	var names []string
	// The open pack comes first: if it is shelved meanwhile, the list then has it.
	for _, w := range s.writers() {
		if spanOf(w.name).has(token) {
			names = append(names, w.name)
		}
	}
	for _, e := range s.packs.list(func(e *entry) bool { return spanOf(e.Name).has(token) }) {
		names = append(names, e.Name)
	}
	slices.SortFunc(names, likeliestFirst(token))
	for _, name := range names {
		text, err := s.findIn(name, token)
		if text != nil {
			return text, nil
		}
		failure = cmp.Or(failure, err)
	}
	return nil, failure
}

// likeliestFirst orders packs by how near to a token their first one is.
func likeliestFirst(token uint64) func(a, b string) int {
	distance := func(name string) uint64 {
		first := spanOf(name).highest - min(spanOf(name).highest, packReach)
		return max(first, token) - min(first, token)
	}
	return func(a, b string) int { return cmp.Compare(distance(a), distance(b)) }
}

func (s *Store) findIn(pack string, token uint64) ([]byte, error) {
	file, err := s.openSound(pack)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer file.Close()
	return findRecord(file, token)
}

func findRecord(pack io.Reader, token uint64) ([]byte, error) {
	content, err := io.ReadAll(pack)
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
