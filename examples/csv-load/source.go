package main

import (
	"crypto/sha256"
	"encoding/csv"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// source is a CSV file whose first row names the columns.
type source struct {
	file    *os.File
	reader  *csv.Reader
	digest  string
	columns []string
}

func openSource(path string, delimiter rune) (*source, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	s := &source{file: file, reader: csv.NewReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)))}
	s.reader.Comma, s.reader.FieldsPerRecord = delimiter, -1
	if err := s.readHeader(); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return s, nil
}

func (s *source) readHeader() error {
	hash := sha256.New()
	if _, err := io.Copy(hash, io.NewSectionReader(s.file, 0, math.MaxInt64)); err != nil {
		return err
	}
	s.digest = hex.EncodeToString(hash.Sum(nil))
	header, err := s.next()
	switch {
	case errors.Is(err, io.EOF):
		return fmt.Errorf("%s is empty", s.file.Name())
	case err != nil:
		return err
	case len(header) == 1 && strings.ContainsAny(header[0], ",;|\t"):
		return s.fault("the header %q is one column; set --delimiter", header[0])
	}
	for i, name := range header {
		header[i] = strings.TrimSpace(name)
		if header[i] == "" || strings.Contains(name, "\r") {
			return s.fault("column %d needs a name of one line; the first row must be the header", i+1)
		}
	}
	s.columns = header
	return nil
}

// next returns the next row that is not blank, or io.EOF.
func (s *source) next() ([]string, error) {
	for {
		record, err := s.reader.Read()
		switch text := strings.Join(record, " "); {
		case err != nil:
			return nil, fmt.Errorf("%s: %w", s.file.Name(), err)
		case !utf8.ValidString(text) || strings.Contains(text, "\x00"):
			return nil, s.fault("this is not UTF-8 text; save the file as UTF-8")
		case strings.TrimSpace(text) == "":
		case s.columns != nil && len(record) != len(s.columns):
			return nil, s.fault("%d fields, but the first row names %d columns", len(record), len(s.columns))
		default:
			return record, nil
		}
	}
}

func (s *source) fault(format string, args ...any) error {
	line, _ := s.reader.FieldPos(0)
	return fmt.Errorf("%s:%d: %s", s.file.Name(), line, fmt.Sprintf(format, args...))
}
