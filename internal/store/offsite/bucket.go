package offsite

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"strings"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
	"github.com/minio/minio-go/v7/pkg/s3utils"

	"github.com/reprise/reprise/internal/limits"
)

const amazon = "https://s3.amazonaws.com"

type bucket struct {
	client *minio.Client
	name   string
	// prefix is empty or ends in a slash.
	prefix string
}

func (c Config) openBucket(location string) (Store, error) {
	name, prefix, _ := strings.Cut(location, "/")
	if err := s3utils.CheckValidBucketName(name); err != nil {
		return nil, fmt.Errorf("--archive: %w", err)
	}
	if prefix = strings.Trim(prefix, "/"); prefix != "" {
		prefix += "/"
	}
	endpoint, err := url.Parse(cmp.Or(c.Endpoint, amazon))
	if err != nil || endpoint.Scheme != "http" && endpoint.Scheme != "https" || endpoint.User != nil || strings.Trim(endpoint.Path, "/") != "" {
		return nil, errors.New("--archive-endpoint must be https://host[:port] or http://host[:port]")
	}
	keys, err := c.keys()
	if err != nil {
		return nil, err
	}
	// Callers try again too, so these tries only save a long upload from one bad moment.
	client, err := minio.New(endpoint.Host, &minio.Options{Creds: keys, Secure: endpoint.Scheme == "https", Region: c.Region, MaxRetries: 3})
	if err != nil {
		return nil, fmt.Errorf("--archive-endpoint: %w", err)
	}
	return &bucket{client, name, prefix}, nil
}

// keys asks no metadata service, which would hand the machine's role to whoever set the flag.
func (c Config) keys() (*credentials.Credentials, error) {
	access, secret, session := c.AccessKey, c.SecretKey, ""
	if access == "" && secret == "" {
		access, secret, session = os.Getenv("AWS_ACCESS_KEY_ID"), os.Getenv("AWS_SECRET_ACCESS_KEY"), os.Getenv("AWS_SESSION_TOKEN")
	}
	if access == "" || secret == "" {
		return nil, errors.New("--archive needs both --archive-access-key and --archive-secret-key, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")
	}
	return credentials.NewStaticV4(strings.TrimSpace(access), strings.TrimSpace(secret), session), nil
}

func (b *bucket) Put(ctx context.Context, name string, content io.Reader, size int64) error {
	// Every S3 server checks an MD5, and one with object locks demands it. Not all know signed chunks.
	options := minio.PutObjectOptions{PartSize: limits.ArchivePartBytes, SendContentMd5: true, DisableContentSha256: true}
	if size < 0 {
		content = failsWhenCut{content}
	}
	_, err := b.client.PutObject(ctx, b.name, b.prefix+name, content, size, options)
	return err
}

// failsWhenCut keeps the library from taking an unexpected EOF for the end, and storing half a file.
type failsWhenCut struct{ io.Reader }

func (r failsWhenCut) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	if errors.Is(err, io.ErrUnexpectedEOF) {
		err = fmt.Errorf("the content was cut short: %w", err)
	}
	return n, err
}

func (b *bucket) Has(ctx context.Context, name string) (bool, error) {
	_, err := b.client.StatObject(ctx, b.name, b.prefix+name, minio.StatObjectOptions{})
	if minio.ToErrorResponse(err).Code == minio.NoSuchKey {
		return false, nil
	}
	return err == nil, err
}

func (b *bucket) Get(ctx context.Context, name string) (io.ReadCloser, error) {
	return b.client.GetObject(ctx, b.name, b.prefix+name, minio.GetObjectOptions{})
}

func (b *bucket) List(ctx context.Context, prefix string) (names []string, _ error) {
	for object := range b.client.ListObjectsIter(ctx, b.name, minio.ListObjectsOptions{Prefix: b.prefix + prefix}) {
		if object.Err != nil {
			return nil, object.Err
		}
		names = append(names, strings.TrimPrefix(object.Key, b.prefix))
	}
	return names, ctx.Err() // the library ends a cancelled listing as it does a whole one
}

func (b *bucket) Delete(ctx context.Context, name string) error {
	return b.client.RemoveObject(ctx, b.name, b.prefix+name, minio.RemoveObjectOptions{})
}
