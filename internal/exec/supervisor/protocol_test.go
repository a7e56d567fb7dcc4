package supervisor

import (
	"bytes"
	"encoding/gob"
	"errors"
	"flag"
	"os"
	"reflect"
	"syscall"
	"testing"
	"time"
)

var writeHandover = flag.Bool("write-handover", false, "replace the stored messages; only along with a new HandoverFormat")

// After a reload the supervisor and its server are different builds. Every field is set, since gob passes over one that was renamed.
func TestTheMessagesOfAnEarlierBuildAreRead(t *testing.T) {
	const file = "testdata/messages.gob"
	start := Command{
		Path: "/bin/sh", Args: []string{"sh"}, Env: []string{"A=b"}, Dir: "/work", User: &syscall.Credential{Uid: 1, Gid: 2}, Nice: 3,
		Tether: &Tether{Path: "/pipe", Message: []byte("m"), Cleanup: time.Second}, StartWithin: 2 * time.Second, Linger: 3 * time.Second, OutlivesLease: true,
	}
	who := identity{Realm: [64]byte{1}, LockFile: [2]uint64{2, 3}, Nonce: [26]byte{4}, Session: 5, LastAlive: 6}
	messages := []any{
		&Config{Dir: "/data"},
		&greeting{Error: "none", Identity: who, Note: []byte("note"), Lease: 7, LastID: 8},
		&[]request{{Detach: true, ID: 9, Start: &start, Grace: time.Minute, Lease: 10}},
		&event{Detached: true, ID: 9, Output: []byte("rows"), Exit: &Exit{Ending: Detached, NeverRan: true, Status: 256, Errno: 2, CutShort: true, Leftovers: "sleep", Backlog: 11}},
	}
	if *writeHandover {
		var stream bytes.Buffer
		encoder, err := gob.NewEncoder(&stream), os.MkdirAll("testdata", 0o750)
		for _, message := range messages {
			err = errors.Join(err, encoder.Encode(message))
		}
		if err := errors.Join(err, os.WriteFile(file, stream.Bytes(), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	stream, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	decoder := gob.NewDecoder(bytes.NewReader(stream))
	for _, want := range messages {
		got := reflect.New(reflect.TypeOf(want).Elem()).Interface()
		if err := decoder.Decode(got); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v, %v; want %+v", got, err, want)
		}
	}
}
