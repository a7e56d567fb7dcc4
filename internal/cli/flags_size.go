package cli

import (
	"errors"
	"math"

	"github.com/dustin/go-humanize"
)

// sizeFlag is a number of bytes, written as in 500MB or 2GiB.
type sizeFlag int64

func (f *sizeFlag) Set(text string) error {
	bytes, err := humanize.ParseBytes(text)
	if err != nil || bytes > math.MaxInt64 {
		return errors.New("write a size as in 500MB or 2GiB")
	}
	*f = sizeFlag(bytes)
	return nil
}

func (f *sizeFlag) String() string {
	if *f == 0 {
		return ""
	}
	return humanize.IBytes(uint64(*f))
}

func (*sizeFlag) Type() string { return "size" }
