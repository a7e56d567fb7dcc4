package fsm_test

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/state/codec"
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/state/model"
	"github.com/reprise/reprise/internal/verify/sim"
)

var recordLogs = flag.Bool("record-logs", false, "replace the recorded logs of the newest format; never those of a released one")

// recordedFormat is the newest that has been released. Its logs, and all earlier ones, never change.
const recordedFormat = 2

// recording is a log, and the SHA-256 of the snapshot that the recording build took after it.
type recording struct {
	Name    string
	Entries [][]byte
	State   string
}

func recordingsFile(format int) string {
	return filepath.Join("testdata", fmt.Sprintf("format-%d", format), "logs.cbor.gz")
}

func readRecordings(t testing.TB, file string) (recordings []recording) {
	t.Helper()
	packed, err := os.ReadFile(file)
	must(t, err)
	unpacker, err := gzip.NewReader(bytes.NewReader(packed))
	must(t, err)
	data, err := io.ReadAll(unpacker)
	must(t, errors.Join(err, codec.Unmarshal(data, &recordings)))
	return recordings
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// stateAfter replays a log and returns the hash of its state. After entry restoreAt, if that
// is not zero, it goes on from a snapshot.
func stateAfter(t *testing.T, log [][]byte, restoreAt int) string {
	t.Helper()
	m := fsm.New()
	for i, entry := range log {
		_, err := m.Apply(uint64(i)+1, entry)
		must(t, err)
		if i+1 == restoreAt {
			must(t, m.Restore(bytes.NewReader(snapshotOf(t, m))))
		}
	}
	return hashOf(t, m)
}

func hashOf(t *testing.T, m *fsm.Machine) string {
	t.Helper()
	return fmt.Sprintf("%x", sha256.Sum256(snapshotOf(t, m)))
}

func TestRecordedLogsReplayToTheirState(t *testing.T) {
	t.Parallel()
	var recordings []recording
	for format := command.FirstFormat; format <= recordedFormat; format++ {
		recordings = append(recordings, readRecordings(t, recordingsFile(format))...)
	}
	for _, r := range recordings {
		for _, restoreAt := range []int{0, len(r.Entries) / 2} {
			if got := stateAfter(t, r.Entries, restoreAt); got != r.State {
				t.Errorf("%s, restored after entry %d: the state is %s, and was recorded as %s", r.Name, restoreAt, got, r.State)
			}
		}
	}
}

// fieldsSetIn names the commands of an entry, as in Start, and the fields that they set, as in Start.From.
func fieldsSetIn(t testing.TB, data []byte) (names []string) {
	entry, err := command.Decode(data)
	must(t, err)
	for _, c := range entry.Commands {
		for kind, body := range reflect.ValueOf(c).Fields() {
			if body.Kind() != reflect.Pointer || body.IsNil() {
				continue
			}
			names = append(names, kind.Name)
			for field, value := range body.Elem().Fields() {
				if !value.IsZero() {
					names = append(names, kind.Name+"."+field.Name)
				}
			}
		}
	}
	return names
}

func TestRecordedLogsUseEveryCommandOfTheirFormat(t *testing.T) {
	t.Parallel()
	for format := command.FirstFormat; format <= recordedFormat; format++ {
		var used []string
		for _, r := range readRecordings(t, recordingsFile(format)) {
			for _, entry := range r.Entries {
				used = append(used, fieldsSetIn(t, entry)...)
			}
		}
		for field := range reflect.TypeFor[command.Command]().Fields() {
			since, _ := strconv.Atoi(field.Tag.Get("format")) // those of the first format have no tag
			if field.Name == "RaiseFormat" {
				since = command.FirstFormat + 1 // it is untagged since a cluster in the first format must accept it
			}
			if field.Type.Kind() == reflect.Pointer && since <= format && !slices.Contains(used, field.Name) {
				t.Errorf("the logs of format %d lack %s", format, field.Name)
			}
		}
	}
}

func TestRecordLogs(t *testing.T) {
	if !*recordLogs {
		t.Skip("it runs with -record-logs")
	}
	var recordings []recording
	keep := func(name string, log [][]byte) {
		recordings = append(recordings, recording{name, log, stateAfter(t, log, 0)})
	}
	for seed := range uint64(40) {
		log, err := sim.Simulate(seed)
		must(t, err)
		keep(fmt.Sprint("seed ", seed), log)
	}
	for _, story := range recordedStories {
		s := sim.Unchecked(t)
		story.play(s)
		keep(story.name, s.Log())
	}
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	file := recordingsFile(command.Format)
	must(t, errors.Join(codec.NewEncoder(packer).Encode(recordings), packer.Close()))
	must(t, errors.Join(os.MkdirAll(filepath.Dir(file), 0o750), os.WriteFile(file, packed.Bytes(), 0o600)))
}

// tasks lists count tasks, t0 and up, that have the same keys.
func tasks(count int, keys string) string {
	list := make([]string, count)
	for i := range list {
		list[i] = fmt.Sprintf("{name: t%d, %s}", i, keys)
	}
	return strings.Join(list, ", ")
}

// recordedStories go where the simulation does not: to the rarer commands, and past the limits.
var recordedStories = []struct {
	name string
	play func(*sim.Scenario)
}{
	{"access and the catalog", func(s *sim.Scenario) {
		for _, name := range []string{"first", "second"} {
			token := model.APIToken{Name: name, Hash: name, Role: "admin", Folders: []string{"sales"}}
			s.Do(command.Command{Action: "token create", Target: name, CreateAPIToken: &command.CreateAPIToken{Token: token}})
		}
		s.Do(command.Command{Action: "token revoke", Target: "first", RevokeAPIToken: &command.RevokeAPIToken{Name: "first"}})
		s.Do(command.Command{Action: "apply", Note: &command.Note{Outcome: model.AuditDenied}})
		s.Apply(`[{kind: calendar, name: a, dates: [2027-03-02]}, {kind: calendar, name: b, dates: [2027-03-03]}, {kind: pool, name: p, limit: 1}]`)
		s.Do(command.Command{Delete: &command.Delete{Calendar: "a"}})
		s.Do(command.Command{Delete: &command.Delete{Pool: "p"}})
		s.Kill("n3")
		s.Wait("1m")
		s.Do(command.Command{Forget: &command.Forget{Node: "n3"}})
	}},
	{"a checkpoint, a lost node and a notification", func(s *sim.Scenario) {
		id := s.Run(`{name: w, recovery: auto, notifications: [{on: [failure], webhook: "http://127.0.0.1/"}],
			tasks: [{name: a, mapping: {name: m, runner: load, args: ["@100 1h then @200 rows=5 fail"]}}]}`)
		s.Kill(s.Get(id).Home)
		s.Wait("1m")
		s.Do(command.Command{Delivered: &command.Delivered{ID: 1, Error: "down"}})
	}},
	{"a variable that is set by hand", func(s *sim.Scenario) {
		s.Run(`{name: w, variables: {v: {type: int, persistent: true}}, tasks: [{name: a, set: {v: vars.v + 1}}]}`)
		s.Do(command.Command{SetVariables: &command.SetVariables{Workflow: "default/w", Revision: 1, Values: map[string]string{"v": "7"}}})
		s.Start("w")
	}},
	{"a join after a decision", func(s *sim.Scenario) {
		s.Run(`{name: w, tasks: [{name: d, decision: {branches: [{when: "true", then: [a]}], default: [z]}},
			{name: a, needs: d, command: ok}, {name: z, needs: [d, a], command: ok}]}`)
	}},
	{"more children than the history keeps", func(s *sim.Scenario) {
		s.Run(`[{name: w, tasks: [` + tasks(30, "workflow: child") + `]},
			{name: child, history: {runs: 10}, tasks: [{name: a, command: flake then ok}]}]`)
		s.Do(sim.Recover(1))
	}},
	{"1,500 calls at once", func(s *sim.Scenario) {
		s.Run(`[{name: w, tasks: [` + tasks(1500, "workflow: child") + `]}, {name: child, tasks: [{name: a, command: 1h}]}]`)
		s.Do(sim.Abort(1))
	}},
	{"event data past the history's bytes", func(s *sim.Scenario) {
		s.Apply(`{name: small, tasks: [{name: a, command: ok}]}`)
		s.Start("small")
		s.Run(`{name: w, tasks: [` + tasks(1700, "wait: {event: e}") + `]}`)
		s.Do(command.Command{Raise: &command.Raise{Event: "e", Folder: "default", Data: map[string]string{"rows": strings.Repeat("x", 60_000)}}})
		s.Start("small")
	}},
	{"a long chain of triggers that run nothing", func(s *sim.Scenario) {
		chain := []string{`{name: w, tasks: [{name: a, command: ok, disabled: true}]}`}
		for i, before := 0, "w"; i < 900; i, before = i+1, fmt.Sprint("w", i) {
			chain = append(chain, fmt.Sprintf(`{name: w%d, trigger: %s, tasks: [{name: a, command: ok, disabled: true}]}`, i, before))
		}
		s.Run("[" + strings.Join(chain, ", ") + "]")
	}},
	{"a hung run, a deleted pool and a history that ages", func(s *sim.Scenario) {
		s.Apply(`[{kind: pool, name: p, limit: 1}, {name: w, history: {age: 1m}, notifications: [{on: [missed], webhook: "http://127.0.0.1/"}],
			schedule: {every: 10s}, tasks: [{name: a, command: 45s}, {name: b, needs: a, pool: p, command: ok}]}]`)
		s.Wait("3m")
		s.Apply(`{name: w, tasks: [{name: a, command: ok}]}`)
		_, _ = s.Try(command.Command{Delete: &command.Delete{Pool: "p"}}) // a refusal must replay too
		s.Wait("3m")
	}},
}
