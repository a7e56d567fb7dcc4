package offsite_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"testing/iotest"
	"time"

	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/store/offsite"
	"github.com/reprise/reprise/internal/store/offsite/s3test"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func openFolder(t *testing.T, dir string, minFree int64) offsite.Store {
	store, err := offsite.Config{Place: dir}.Open(minFree)
	must(t, err)
	return store
}

func get(ctx context.Context, store offsite.Store, name string) ([]byte, error) {
	content, err := store.Get(ctx, name)
	if err != nil {
		return nil, err
	}
	defer content.Close()
	return io.ReadAll(content)
}

func TestABucketAndAFolderBehaveAlike(t *testing.T) {
	for kind, store := range map[string]offsite.Store{"bucket": s3test.Start(t).Open(t), "folder": openFolder(t, filepath.Join(t.TempDir(), "new"), 0)} {
		t.Run(kind, func(t *testing.T) {
			ctx := t.Context()
			expect := func(prefix string, want ...string) {
				t.Helper()
				if names, err := store.List(ctx, prefix); err != nil || !slices.Equal(names, want) {
					t.Errorf("%s has %q, %v; want %q", prefix, names, err, want)
				}
			}
			expect("c/")
			large := bytes.Repeat([]byte("0123456789"), limits.ArchivePartBytes/10+1)
			must(t, store.Put(ctx, "c/2.large", bytes.NewReader(large), -1))
			must(t, store.Put(ctx, "c/1.small", strings.NewReader("small"), 5))
			if store.Put(ctx, "c/3.cut", io.MultiReader(strings.NewReader("half"), iotest.ErrReader(io.ErrUnexpectedEOF)), -1) == nil {
				t.Error("half a file was taken")
			}
			expect("c/", "c/1.small", "c/2.large")
			expect("c/2.", "c/2.large")
			if got, err := get(ctx, store, "c/2.large"); err != nil || !bytes.Equal(got, large) {
				t.Errorf("got %d bytes, %v", len(got), err)
			}
			must(t, store.Delete(ctx, "c/2.large"))
			for name, want := range map[string]bool{"c/1.small": true, "c/2.large": false} {
				if has, err := store.Has(ctx, name); has != want || err != nil {
					t.Errorf("has %s: %t, %v", name, has, err)
				}
			}
			if _, err := get(ctx, store, "c/2.large"); err == nil {
				t.Error("a deleted file was read")
			}
		})
	}
}

func TestAPlaceThatHangsHoldsNoCaller(t *testing.T) {
	server, dir := s3test.Start(t), t.TempDir()
	server.Hangs.Store(true)
	pipe := filepath.Join(dir, "stuck")
	must(t, syscall.Mkfifo(pipe, 0o600))
	for _, store := range []offsite.Store{server.Open(t), openFolder(t, dir, 0)} {
		ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
		if _, err := get(ctx, store, "stuck"); err == nil {
			t.Errorf("%T gave a file", store)
		}
		if _, err := store.List(ctx, "stuck/"); err == nil {
			t.Errorf("%T gave a list", store)
		}
		cancel()
	}
	release, err := os.OpenFile(pipe, os.O_RDWR, 0)
	must(t, errors.Join(err, release.Close()))
}

func TestAFolderLeavesItsDiskTheLeastFree(t *testing.T) {
	err := openFolder(t, t.TempDir(), 1<<60).Put(t.Context(), "a", strings.NewReader("x"), 1)
	if err == nil || !strings.Contains(err.Error(), "--min-free") {
		t.Errorf("got %v", err)
	}
}

func TestKeysComeFromTheSettingsOrElseTheEnvironment(t *testing.T) {
	server := s3test.Start(t)
	t.Setenv("AWS_ACCESS_KEY_ID", "access")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "secret")
	server.Config.AccessKey = "wrong"
	if _, err := server.Open(t).Has(t.Context(), "a"); err == nil {
		t.Error("the environment won over the flag")
	}
	server.Config.AccessKey, server.Config.SecretKey = "", ""
	must(t, server.Open(t).Put(t.Context(), "a", strings.NewReader("x"), 1))
}

func TestWrongSettingsAreRefused(t *testing.T) {
	t.Setenv("AWS_ACCESS_KEY_ID", "")
	const local = "http://127.0.0.1:1"
	for config, want := range map[offsite.Config]string{
		{Place: "S3://bucket", Endpoint: local}:                           "needs both",
		{Place: "s3://bucket", Endpoint: local, AccessKey: "a"}:           "needs both",
		{Place: "s3:///prefix", Endpoint: local}:                          "cannot be empty",
		{Place: "s3:/bucket"}:                                             "takes s3://",
		{Place: local + "/bucket"}:                                        "goes in --archive-endpoint",
		{Place: "s3://bucket", Endpoint: "127.0.0.1:1"}:                   "must be https://",
		{Place: "s3://bucket", Endpoint: local + "/bucket"}:               "must be https://",
		{Place: "s3://bucket", Endpoint: "http://key:secret@127.0.0.1:1"}: "must be https://",
		{Place: "bucket/prefix", Endpoint: local}:                         "are for s3://",
	} {
		if _, err := config.Open(0); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: %v; want %q", config, err, want)
		}
	}
}
