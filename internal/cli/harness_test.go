package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/internal/exec/supervisor"
	"github.com/reprise/reprise/internal/server/node"
	"github.com/reprise/reprise/internal/server/node/nodetest"
)

// patience bounds a wait that only a fault would use up.
const patience = time.Minute

func TestMain(m *testing.M) {
	supervisor.MainIfRequested()
	// The demo starts its nodes from the running binary.
	if len(os.Args) > 1 && os.Args[1] == "server" {
		os.Exit(Main(os.Args))
	}
	for _, entry := range os.Environ() {
		if name, _, _ := strings.Cut(entry, "="); strings.HasPrefix(name, "REPRISE_") {
			os.Unsetenv(name)
		}
	}
	os.Exit(m.Run())
}

// terminal types commands, as a user would.
type terminal struct {
	t *testing.T
	// flags begin every command. workDir is where tasks run.
	flags   []string
	workDir string
}

// terminalWithNode returns a terminal whose commands reach a node of its own.
func terminalWithNode(t *testing.T, changes ...func(*node.Config)) *terminal {
	t.Parallel()
	term := &terminal{t: t}
	n := nodetest.Start(t, func(config *node.Config) {
		term.workDir = config.WorkDir
		for _, change := range changes {
			change(config)
		}
	})
	term.flags = []string{"--server", n.URL()}
	return term
}

// screen is what a command has printed so far.
type screen struct {
	t    *testing.T
	mu   sync.Mutex
	text bytes.Buffer
}

func (s *screen) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.text.Write(p)
}

func (s *screen) String() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.text.String()
}

// shows checks that the patterns match, in this order.
func (s *screen) shows(patterns ...string) {
	s.t.Helper()
	rest := s.String()
	for _, pattern := range patterns {
		at := regexp.MustCompile("(?m)" + pattern).FindStringIndex(rest)
		if at == nil {
			s.t.Fatalf("%q is missing or out of order in:\n%s", pattern, s)
		}
		rest = rest[at[1]:]
	}
}

// await waits for a pattern and returns its groups.
func (s *screen) await(pattern string) []string {
	s.t.Helper()
	wanted := regexp.MustCompile("(?m)" + pattern)
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		if groups := wanted.FindStringSubmatch(s.String()); groups != nil {
			return groups
		}
	}
	s.t.Fatalf("%q did not appear in:\n%s", pattern, s)
	return nil
}

// job is a command that has been typed.
type job struct {
	stdout, stderr *screen
	interrupt      context.CancelFunc
	done           chan struct{}
	code           int
}

func (term *terminal) background(stdin string, args ...string) *job {
	ctx, cancel := context.WithTimeout(context.Background(), 2*patience)
	j := &job{stdout: &screen{t: term.t}, stderr: &screen{t: term.t}, interrupt: cancel, done: make(chan struct{})}
	go func() {
		defer close(j.done)
		j.code = Run(ctx, append(term.flags[:len(term.flags):len(term.flags)], args...), strings.NewReader(stdin), j.stdout, j.stderr)
	}()
	term.t.Cleanup(func() { cancel(); <-j.done })
	return j
}

func (j *job) exits(code int) *job {
	j.stdout.t.Helper()
	<-j.done
	if j.code != code {
		j.stdout.t.Fatalf("exit %d, want %d\nstdout:\n%s\nstderr:\n%s", j.code, code, j.stdout, j.stderr)
	}
	return j
}

func (term *terminal) ok(args ...string) *screen {
	term.t.Helper()
	return term.background("", args...).exits(exitSuccess).stdout
}

func (term *terminal) fails(code int, args ...string) *job {
	term.t.Helper()
	return term.background("", args...).exits(code)
}

func (term *terminal) apply(file string) *job {
	term.t.Helper()
	return term.background(file, "apply", "-f", "-").exits(exitSuccess)
}

func (term *terminal) start(name string) string {
	term.t.Helper()
	return string(decoded[client.Run](term.ok("start", name, "-o", "json")).ID)
}

// touch makes a file that a task waits for.
func (term *terminal) touch(name string) {
	writeFiles(term.t, term.workDir, map[string]string{name: ""})
}

func decoded[T any](s *screen) (value T) {
	s.t.Helper()
	if err := json.Unmarshal([]byte(s.String()), &value); err != nil {
		s.t.Fatalf("%v in:\n%s", err, s)
	}
	return value
}

func writeFiles(t *testing.T, dir string, files map[string]string) string {
	t.Helper()
	for name, text := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}
