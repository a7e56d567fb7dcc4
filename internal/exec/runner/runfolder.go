package runner

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/reprise/reprise/internal/state/model"
	"github.com/reprise/reprise/internal/store/disk"
	"github.com/reprise/reprise/internal/store/output"
)

const (
	runDirVariable = "REPRISE_RUN_DIR"
	// ownPrefix begins the names of a file that is being laid in, and of a folder that is being removed.
	ownPrefix = ".reprise-"
)

// runFolders holds the folder that a run's commands of one user share on this node. Commands control
// what is inside one, so the server goes there only through an os.Root.
type runFolders struct {
	dir     string
	minFree int64

	mu     sync.Mutex
	byName map[string]*runFolder
}

type runFolder struct {
	all   *runFolders
	path  string
	owner *syscall.Credential
	users int // under the lock of runFolders

	// turn is held to use laid, which has what each kept file was when it was last in order.
	turn chan struct{}
	laid map[string]laidFile
	// laidUpTo counts the run's files that have been laid in. Their list only grows.
	laidUpTo int
}

type laidFile struct {
	blob string
	info fs.FileInfo
}

func openRunFolders(dir string, minFree int64) (*runFolders, error) {
	return &runFolders{dir: dir, minFree: minFree, byName: map[string]*runFolder{}}, makePassage(dir)
}

// nameFor names what a run's tasks of one user share.
func nameFor(run string, user *syscall.Credential) string {
	if user == nil {
		return run
	}
	return fmt.Sprint(run, ".", user.Uid)
}

// use returns the user's folder for a run, which must be released. It touches no file.
func (all *runFolders) use(run string, user *syscall.Credential) *runFolder {
	all.mu.Lock()
	defer all.mu.Unlock()
	name := nameFor(run, user)
	if all.byName[name] == nil {
		all.byName[name] = &runFolder{all: all, path: filepath.Join(all.dir, name), owner: user, turn: make(chan struct{}, 1)}
	}
	all.byName[name].users++
	return all.byName[name]
}

// addUsers returns how many there then are.
func (f *runFolder) addUsers(n int) int {
	f.all.mu.Lock()
	defer f.all.mu.Unlock()
	f.users += n
	return f.users
}

func (f *runFolder) release() { f.addUsers(-1) }

func (f *runFolder) create() error {
	err := os.Mkdir(f.path, 0o700)
	if errors.Is(err, fs.ErrExist) {
		err = nil
	}
	if err != nil {
		return err
	}
	return giveTo(f.owner, f.path)
}

// open refuses a link that a command has put in the folder's place.
func (f *runFolder) open() (*os.Root, error) {
	info, err := os.Lstat(f.path)
	if err != nil {
		return nil, err
	} else if !info.IsDir() {
		return nil, fmt.Errorf("%s is a folder no more", f.path)
	}
	return os.OpenRoot(f.path)
}

// inRunFolder does the steps once the run's folder holds what earlier tasks have kept.
func (e *execution) inRunFolder(ctx context.Context, steps func(context.Context) Result) Result {
	e.folder = e.runner.runs.use(e.RunID, e.program.User)
	defer e.folder.release()
	if err := e.folder.create(); err != nil {
		return failed(RecoverableError, "create the run's folder: %v", err)
	}
	err := e.folder.layIn(ctx, e.runner.outputs, e.Files, e.NewFilesOnly)
	switch {
	case ctx.Err() != nil:
		return e.stoppedBeforeStart(context.Cause(ctx))
	case errors.Is(err, output.ErrGone):
		return failed(OtherError, "%v", err)
	case err != nil:
		return failed(RecoverableError, "%v", err)
	}
	return steps(ctx)
}

func (f *runFolder) layIn(ctx context.Context, store *output.Store, files []model.File, newOnly bool) error {
	if len(files) == 0 {
		return nil
	}
	select {
	case f.turn <- struct{}{}:
		defer func() { <-f.turn }()
	case <-ctx.Done():
		return ctx.Err()
	}
	root, err := f.open()
	if err != nil {
		return err
	}
	defer root.Close()
	// A command that is running may be at work on a file.
	alone := f.addUsers(0) == 1
	from := 0
	if newOnly {
		from = min(f.laidUpTo, len(files))
	}
	for _, file := range model.Latest(files[from:]) {
		if was := f.laid[file.Name]; was.blob == file.Blob && (!alone || unchanged(root, file.Name, was.info)) {
			continue
		}
		blob := output.Blob{Name: file.Blob, Length: file.Size, Sum: file.Sum}
		err := store.ReadKept(ctx, blob, func(content io.Reader) error { return f.write(root, file, untilDone{ctx, content}) })
		if errors.Is(err, output.ErrGone) {
			return fmt.Errorf("%q, which task %s kept, is missing: %w; restart the run with --from %[2]s", file.Name, file.Task, err)
		} else if err != nil {
			return fmt.Errorf("cannot fetch %q, which task %s kept: %w", file.Name, file.Task, err)
		}
	}
	f.laidUpTo = max(f.laidUpTo, len(files))
	return nil
}

func unchanged(root *os.Root, name string, was fs.FileInfo) bool {
	is, err := root.Stat(name)
	return err == nil && os.SameFile(is, was) && is.Size() == was.Size() && is.ModTime().Equal(was.ModTime())
}

// note is called by whoever has the turn.
func (f *runFolder) note(file model.File, info fs.FileInfo) {
	if f.laid == nil {
		f.laid = map[string]laidFile{}
	}
	f.laid[file.Name] = laidFile{file.Blob, info}
}

// write renames a file into place, as other commands may be reading the folder.
func (f *runFolder) write(root *os.Root, file model.File, content io.Reader) error {
	if err := disk.CheckRoom(f.path, file.Size, f.all.minFree); err != nil {
		return err
	}
	if err := f.makeFolders(root, path.Dir(file.Name)); err != nil {
		return err
	}
	temp, mode := ownPrefix+rand.Text(), fs.FileMode(0o644)
	if file.Executable {
		mode = 0o755
	}
	out, err := root.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	defer out.Close()
	err = errors.Join(disk.Write(out, content, f.all.minFree), f.giveToUser(out))
	if err == nil {
		err = root.Rename(temp, file.Name)
	}
	if err != nil {
		return errors.Join(err, root.Remove(temp))
	}
	info, err := out.Stat()
	if err == nil {
		f.note(file, info)
	}
	return err
}

func (f *runFolder) makeFolders(root *os.Root, name string) error {
	if name == "." {
		return nil
	}
	if err := f.makeFolders(root, path.Dir(name)); err != nil {
		return err
	}
	if err := root.Mkdir(name, 0o755); errors.Is(err, fs.ErrExist) {
		return nil
	} else if err != nil {
		return err
	}
	dir, err := root.OpenFile(name, os.O_RDONLY|syscall.O_DIRECTORY, 0)
	if err != nil {
		return err
	}
	defer dir.Close()
	return f.giveToUser(dir)
}

func (f *runFolder) giveToUser(file *os.File) error {
	if user := f.owner; user != nil {
		return file.Chown(int(user.Uid), int(user.Gid))
	}
	return nil
}

// untilDone ends a long copy with its attempt.
type untilDone struct {
	ctx context.Context
	io.Reader
}

func (r untilDone) Read(p []byte) (int, error) {
	if err := r.ctx.Err(); err != nil {
		return 0, err
	}
	return r.Reader.Read(p)
}

// TidyRunFolders removes the folders of the runs that ended picks, unless an attempt is using them.
func (r *Runner) TidyRunFolders(ended func(runs []string) []string) error {
	all := r.runs
	entries, failure := os.ReadDir(all.dir)
	var doomed []string
	namesOfRun := map[string][]string{}
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), ownPrefix) {
			doomed = append(doomed, entry.Name())
		} else {
			run, _, _ := strings.Cut(entry.Name(), ".")
			namesOfRun[run] = append(namesOfRun[run], entry.Name())
		}
	}
	for _, run := range ended(slices.Sorted(maps.Keys(namesOfRun))) {
		for _, name := range namesOfRun[run] {
			left, err := all.takeAway(name)
			if left != "" {
				doomed = append(doomed, left)
			}
			failure = errors.Join(failure, err)
		}
	}
	for _, name := range doomed {
		failure = errors.Join(failure, removeTree(all.dir, name))
	}
	return failure
}

// takeAway frees a folder's name at once, and returns the name of what is left to remove, if anything.
func (all *runFolders) takeAway(name string) (string, error) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if folder := all.byName[name]; folder != nil && folder.users > 0 {
		return "", nil
	}
	delete(all.byName, name)
	path, doomed := filepath.Join(all.dir, name), ownPrefix+rand.Text()
	if syscall.Rmdir(path) == nil {
		return "", nil
	}
	return doomed, os.Rename(path, filepath.Join(all.dir, doomed))
}

// removeTree also removes what is in folders that a command made read-only.
func removeTree(dir, name string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	if root.RemoveAll(name) == nil {
		return nil
	}
	_ = fs.WalkDir(root.FS(), name, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = root.Chmod(path, 0o700) // the removal says what still stands in its way
		}
		return nil
	})
	return root.RemoveAll(name)
}
