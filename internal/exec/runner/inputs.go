package runner

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"sync"
	"syscall"
	"time"

	"github.com/reprise/reprise/internal/state/scope"
)

// inputsLinger spares a chain of tasks from writing every earlier output again at each step.
const inputsLinger = 10 * time.Second

// inputFolders holds a folder for each run and user, with a JSON file of outputs for each task.
// Their commands on this node share it, so that each output is written once.
type inputFolders struct {
	mu    sync.Mutex
	byRun map[string]*inputFolder
}

type inputFolder struct {
	users int // under the lock of inputFolders

	mu   sync.Mutex
	path string
	// token is of the newest attempt so far, which has seen the most of the run.
	token   uint64
	written map[string]map[string]string
}

// use returns the folder of a run, and the function that gives it back.
func (all *inputFolders) use(run string) (*inputFolder, func()) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.byRun == nil {
		all.byRun = map[string]*inputFolder{}
	}
	if all.byRun[run] == nil {
		all.byRun[run] = &inputFolder{written: map[string]map[string]string{}}
	}
	folder := all.byRun[run]
	folder.users++
	return folder, func() { time.AfterFunc(inputsLinger, func() { all.release(run, folder) }) }
}

func (all *inputFolders) release(run string, folder *inputFolder) {
	all.mu.Lock()
	folder.users--
	unused := folder.users == 0
	if unused {
		delete(all.byRun, run)
	}
	all.mu.Unlock()
	if unused {
		_ = os.RemoveAll(folder.path) // what is left goes when the server next starts
	}
}

// update makes the folder hold what an attempt has seen, unless a newer one came first.
func (f *inputFolder) update(s *scratch, user *syscall.Credential, token uint64, outputs []scope.Outputs) (path string, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.path == "" {
		f.path, err = s.createInputsFolder(user)
		if err != nil {
			return "", err
		}
	}
	if token < f.token {
		return f.path, nil
	}
	present := make(map[string]bool, len(outputs))
	for _, output := range outputs {
		present[output.Task] = true
		if err := f.write(output); err != nil {
			return "", err
		}
	}
	for task := range f.written {
		if !present[task] { // a recovery has taken its outputs back
			delete(f.written, task)
			_ = os.Remove(f.fileOf(task)) // a command may have been there first
		}
	}
	f.token = token
	return f.path, nil
}

func (f *inputFolder) fileOf(task string) string { return filepath.Join(f.path, task+".json") }

// write renames a file into place, as other commands may be reading the folder.
func (f *inputFolder) write(output scope.Outputs) error {
	// Outputs are replaced, never changed, so the same map holds the same values.
	if reflect.ValueOf(f.written[output.Task]).UnsafePointer() == reflect.ValueOf(output.Values).UnsafePointer() {
		return nil
	}
	file, err := os.CreateTemp(f.path, ".new-")
	if err != nil {
		return err
	}
	encoder := json.NewEncoder(file)
	encoder.SetEscapeHTML(false)
	if err := errors.Join(encoder.Encode(contentOf(output)), file.Chmod(0o444), file.Close()); err != nil {
		return err
	}
	if err := os.Rename(file.Name(), f.fileOf(output.Task)); err != nil {
		return err
	}
	f.written[output.Task] = output.Values
	return nil
}

func contentOf(output scope.Outputs) any {
	if output.Items == nil {
		return output.Values
	}
	return struct {
		Count string              `json:"count"`
		Items []map[string]string `json:"items"`
	}{output.Values["count"], output.Items}
}

// createInputsFolder makes an empty folder that the user can read.
func (s *scratch) createInputsFolder(user *syscall.Credential) (string, error) {
	path, err := os.MkdirTemp(s.dir, "inputs-")
	if err == nil && user != nil { // the server is then root, and writes there all the same
		err = errors.Join(os.Chmod(path, 0o500), giveTo(user, path))
	}
	if err != nil {
		return "", err
	}
	return path, nil
}
