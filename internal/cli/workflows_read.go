package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/internal/limits"
)

var definitionExtensions = []string{"yaml", "yml", "json"}

// stdinName is what messages call the file "-".
const stdinName = "stdin"

// fileFlag is -f. Further arguments are files too, so that -f *.yaml works.
type fileFlag struct {
	cmd   *cobra.Command
	paths []string
}

func addFileFlag(cmd *cobra.Command) *fileFlag {
	f := &fileFlag{cmd: cmd}
	f.declare()
	cmd.Args, cmd.ValidArgsFunction = cobra.ArbitraryArgs, completeDefinitionFiles
	return f
}

var completeDefinitionFiles = cobra.FixedCompletions(definitionExtensions, cobra.ShellCompDirectiveFilterFileExt)

func (f *fileFlag) declare() {
	f.cmd.Flags().StringArrayVarP(&f.paths, "file", "f", nil, "a `file`, a folder of .yaml, .yml and .json files, or - for standard input")
	completeFlag(f.cmd, "file", completeDefinitionFiles)
}

// read returns each file once, however often it is named.
func (f *fileFlag) read(args []string) ([]client.File, error) {
	paths := slices.Concat(f.paths, args)
	if len(paths) == 0 || slices.Contains(paths, "") {
		return nil, usagef("name a file with -f")
	}
	var files []client.File
	seen := map[string]bool{}
	room := int64(limits.FileBytes)
	for _, path := range paths {
		names, err := definitionFiles(path)
		if err != nil {
			return nil, err
		}
		for _, name := range names {
			if seen[name] {
				continue
			}
			seen[name] = true
			file, err := readFile(f.cmd.Context(), name, f.cmd.InOrStdin(), room+1)
			if err != nil {
				return nil, err
			}
			room -= int64(len(file.Data))
			if room < 0 {
				return nil, fmt.Errorf("%s: the files of one apply may hold %d MiB together", file.Name, limits.FileBytes>>20)
			}
			files = append(files, file)
		}
	}
	return files, nil
}

// definitionFiles returns path itself or, for a folder, the definitions in and below it
// that are not hidden.
func definitionFiles(path string) ([]string, error) {
	if info, err := os.Stat(path); path == "-" || err != nil || !info.IsDir() {
		return []string{filepath.Clean(path)}, nil //nolint:nilerr // opening the file reports it
	}
	var names []string
	err := fs.WalkDir(os.DirFS(path), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		hidden := name != "." && strings.HasPrefix(entry.Name(), ".")
		extension := strings.ToLower(strings.TrimPrefix(filepath.Ext(name), "."))
		switch {
		case hidden && entry.IsDir():
			return fs.SkipDir
		case !hidden && !entry.IsDir() && slices.Contains(definitionExtensions, extension):
			names = append(names, filepath.Join(path, name))
		}
		if len(names) > limits.DocumentsPerApply {
			return fmt.Errorf("one apply may hold %d documents", limits.DocumentsPerApply)
		}
		return nil
	})
	if err == nil && len(names) == 0 {
		err = errors.New("the folder holds no .yaml, .yml or .json file")
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return names, nil
}

// readFile reads up to limit bytes of a file, or of stdin for "-". It gives up when ctx
// ends, since a read from a terminal or a pipe would outlast Ctrl-C.
func readFile(ctx context.Context, name string, stdin io.Reader, limit int64) (client.File, error) {
	source := stdin
	if name == "-" {
		name = stdinName
	} else {
		file, err := os.Open(name)
		if err != nil {
			return client.File{}, err
		}
		defer file.Close()
		source = file
	}
	var data []byte
	done := make(chan error, 1)
	go func() {
		var err error
		data, err = io.ReadAll(io.LimitReader(source, limit))
		done <- err
	}()
	select {
	case err := <-done:
		return client.File{Name: name, Data: data}, err
	case <-ctx.Done():
		return client.File{}, ctx.Err()
	}
}
