// Package secrets reads secrets from a folder on the node and hides their values.
//
// A secret is a file named after it, as Docker, Kubernetes and systemd provide
// them. It is read at each use, so replacing the file rotates the secret.
//
// Masking guards against accidents, not against a task that means to leak: it finds
// a value as written, percent-encoded or JSON-escaped, and each longer line of a
// value that has several. It does not find other encodings, such as base64.
package secrets

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/reprise/reprise/internal/limits"
)

// Folder is the path of a folder of secrets. Empty means that the node has none.
type Folder string

// Read returns the secret's value, without a byte order mark or final line ends.
func (f Folder) Read(name string) (string, error) {
	if !filepath.IsLocal(name) || strings.Contains(name, "/") {
		return "", fmt.Errorf("secret %q: a name cannot be a path", name)
	}
	if f == "" {
		return "", fmt.Errorf("secret %s is needed, but this node has no secrets folder: set --secrets-dir", name)
	}
	content, err := readRegularFile(filepath.Join(string(f), name))
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return "", fmt.Errorf("secret %s is not in %s", name, f)
	case err != nil:
		return "", fmt.Errorf("secret %s: %w", name, err)
	case len(content) > limits.SecretBytes:
		return "", fmt.Errorf("secret %s is larger than %d bytes", name, limits.SecretBytes)
	}
	return strings.TrimRight(strings.TrimPrefix(string(content), "\ufeff"), "\r\n"), nil
}

// source returns the subfolder named after a workflow's folder if the secret is there, and
// otherwise f, whose own files all workflows share.
func (f Folder) source(workflowPath, name string) Folder {
	folder, _, _ := strings.Cut(workflowPath, "/")
	own := filepath.Join(string(f), folder)
	if _, err := os.Lstat(filepath.Join(own, name)); f == "" || errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return f
	}
	return Folder(own)
}

// ReadFor is Read for the workflow at "folder/name".
func (f Folder) ReadFor(workflowPath, name string) (string, error) {
	return f.source(workflowPath, name).Read(name)
}

// Load reads the named secrets for the workflow at "folder/name", and returns them by name
// with a Masker for them.
func (f Folder) Load(workflowPath string, names []string) (map[string]string, *Masker, error) {
	if len(names) == 0 {
		return nil, nil, nil
	}
	byName := make(map[string]string, len(names))
	values := make([]string, len(names))
	for i, name := range names {
		value, err := f.ReadFor(workflowPath, name)
		if err != nil {
			return nil, nil, err
		}
		byName[name], values[i] = value, value
	}
	return byName, NewMasker(values...), nil
}

func readRegularFile(path string) ([]byte, error) {
	// Opening a named pipe would otherwise wait for a writer.
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a regular file", path)
	}
	return io.ReadAll(io.LimitReader(file, limits.SecretBytes+1))
}
