// Package offsite is the place off the cluster that --archive names: an S3 bucket or a folder.
package offsite

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
)

// Store holds files whose names are paths with slashes. Each call returns when its context ends.
type Store interface {
	// Put stores all of the content or nothing. A negative size is not known.
	Put(ctx context.Context, name string, content io.Reader, size int64) error
	Has(ctx context.Context, name string) (bool, error)
	// Get may leave an error to the first read.
	Get(ctx context.Context, name string) (io.ReadCloser, error)
	// List returns, in order, the names in one folder that begin with a prefix.
	List(ctx context.Context, prefix string) ([]string, error)
	Delete(ctx context.Context, name string) error
}

// Config has the flags that begin with --archive. All but Place are for S3.
type Config struct {
	Place                string
	Endpoint, Region     string
	AccessKey, SecretKey string
}

// Open checks the settings and touches nothing, so that a place that is down holds up no start.
// With no Place the Store is nil. A folder's disk is left minFree bytes.
func (c Config) Open(minFree int64) (Store, error) {
	scheme, rest, isURL := strings.Cut(c.Place, "://")
	switch {
	case isURL && strings.EqualFold(scheme, "s3"):
		return c.openBucket(rest)
	case isURL || strings.HasPrefix(strings.ToLower(c.Place), "s3:"):
		return nil, errors.New("--archive takes s3://bucket/prefix or a folder; the address of an S3 server goes in --archive-endpoint")
	case c != Config{Place: c.Place}:
		return nil, fmt.Errorf("the other --archive flags are for s3://bucket/prefix, and --archive is %q", c.Place)
	case c.Place == "":
		return nil, nil
	}
	return newFolder(c.Place, minFree), nil
}
