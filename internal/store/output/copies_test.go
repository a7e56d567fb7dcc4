package output

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/reprise/reprise/internal/store/offsite"
)

// site is three stores that talk over loopback. Tests call Flush and repair in place of Run.
type site struct {
	t       *testing.T
	bounds  bounds
	archive offsite.Store
	posts   atomic.Int64

	mu      sync.Mutex
	members []*member
	held    bool
	needs   map[uint64]Need // by run
}

type member struct {
	// behind gives it the empty replica of a node that has just started.
	behind bool

	*Store
	site   *site
	id     string
	boot   uint64
	down   bool
	server *httptest.Server
}

func newSite(t *testing.T, b bounds, archive offsite.Store) (s *site, n1, n2, n3 *member) {
	s = &site{t: t, bounds: b, archive: archive, needs: map[uint64]Need{}}
	for _, id := range []string{"n1", "n2", "n3"} {
		m := &member{site: s, id: id}
		s.members = append(s.members, m)
		m.start(t.TempDir())
	}
	return s, s.members[0], s.members[1], s.members[2]
}

func (m *member) start(dir string) {
	t := m.site.t
	store, err := open(Config{Dir: dir, Cluster: m, Archive: m.site.archive, Logger: slog.New(slog.DiscardHandler)}, m.site.bounds)
	if err != nil {
		t.Fatal(err)
	}
	routes := http.NewServeMux()
	store.Mount(routes)
	server := httptest.NewServer(routes)
	t.Cleanup(func() { server.Close(); store.Close() })
	m.site.mu.Lock()
	defer m.site.mu.Unlock()
	m.Store, m.server, m.down, m.boot = store, server, false, m.boot+1
}

func (m *member) kill() {
	m.server.Close()
	m.site.mu.Lock()
	defer m.site.mu.Unlock()
	m.down = true
}

func (m *member) Group() Group {
	m.site.mu.Lock()
	defer m.site.mu.Unlock()
	group := Group{ID: "cluster", Self: m.id, Shares: !m.site.held}
	if m.behind {
		group = Group{Self: m.id}
	}
	at := slices.Index(m.site.members, m)
	for _, peer := range slices.Concat(m.site.members[at+1:], m.site.members[:at]) {
		group.Peers = append(group.Peers, Peer{peer.id, peer.boot, !peer.down})
	}
	return group
}

func (m *member) Transport() http.RoundTripper { return m.site }

func (m *member) Needs(_ context.Context, files []KeptFile) (needs []Need, _ error) {
	for _, file := range files {
		needs = append(needs, m.site.needs[file.Run])
	}
	return needs, nil
}

func (s *site) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.Method == http.MethodPost {
		s.posts.Add(1)
	}
	s.mu.Lock()
	server := s.members[slices.IndexFunc(s.members, func(m *member) bool { return m.id == r.URL.Host })].server
	s.mu.Unlock()
	r = r.Clone(r.Context())
	r.URL.Host = server.Listener.Addr().String()
	return server.Client().Transport.RoundTrip(r)
}

func (m *member) mustRepair() {
	m.site.t.Helper()
	if err := m.repair(m.site.t.Context()); err != nil {
		m.site.t.Fatal(err)
	}
}

func (m *member) expect(token uint64, want string) {
	m.site.t.Helper()
	if got := read(m.site.t, m.Store, token, 0); got != want {
		m.site.t.Fatalf("%s has %q of output %d, want %q", m.id, got, token, want)
	}
}

func (m *member) fileOf(name string) string {
	e, _ := m.shelfOf(name).get(name)
	return m.shelfOf(name).path(e)
}

func (m *member) keep(run uint64, content string) Blob {
	t := m.site.t
	blob, err := m.Keep(KeptFile{Run: run, Token: 1}, strings.NewReader(content), int64(len(content)))
	if err := errors.Join(err, m.Secure(t.Context(), []string{blob.Name})); err != nil {
		t.Fatal(err)
	}
	return blob
}

func (m *member) readKept(blob Blob) (content string, err error) {
	err = m.ReadKept(m.site.t.Context(), blob, func(r io.Reader) error {
		read, err := io.ReadAll(r)
		content = string(read)
		return err
	})
	return content, err
}

func flipAByte(t *testing.T, path string) {
	t.Helper()
	content, err := os.ReadFile(path)
	if err == nil {
		content[len(content)-1] ^= 1
		err = os.WriteFile(path, content, 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
}

func TestACopyReadsAsItsOriginalAfterEveryFlush(t *testing.T) {
	_, n1, n2, _ := newSite(t, small, nil)
	random := rand.New(rand.NewPCG(3, 4))
	for token := range uint64(20) {
		w := n1.Begin(token)
		for range 8 {
			for range random.IntN(3) {
				piece := make([]byte, random.IntN(1+int(token)*6))
				for i := range piece {
					piece[i] = byte('a' + random.IntN(26))
				}
				w.Append(piece)
			}
			n1.Flush(t.Context())
			n2.expect(token, read(t, n1.Store, token, 0))
		}
		if err := w.End([]byte("bye")); err != nil {
			t.Fatal(err)
		}
		n1.Flush(t.Context())
		n2.expect(token, read(t, n1.Store, token, 0))
	}
}

func TestSilenceCostsNoCopyAndAFloodOneRequest(t *testing.T) {
	s, n1, n2, _ := newSite(t, small, nil)
	running := n1.Begin(1)
	store(t, n1.Store, 2, "", "")
	n1.Flush(t.Context())
	if files, _ := usage(t, n2.dir); files != 0 || s.posts.Load() != 0 || running.Printed() != 0 {
		t.Fatalf("silence cost %d files and %d requests", files, s.posts.Load())
	}
	for token := uint64(10); token < 40; token++ {
		store(t, n1.Store, token, "", fmt.Sprint("ok ", token))
		store(t, n1.Store, 100+token, "line", "")
	}
	n1.Flush(t.Context())
	n1.Flush(t.Context())
	for token := uint64(10); token < 40; token++ {
		n2.expect(token, fmt.Sprint("ok ", token))
		n2.expect(100+token, "line")
	}
	if posts := s.posts.Load(); posts != 1 {
		t.Errorf("%d requests", posts)
	}
}

func TestNothingIsSentOrSealedWhileTheFormatIsHeld(t *testing.T) {
	s, n1, n2, _ := newSite(t, small, nil)
	s.held = true
	store(t, n1.Store, 1, "old", "")
	n1.Flush(t.Context())
	n1.mustRepair()
	if _, err := os.Stat(filepath.Join(n1.dir, "1.log")); err != nil || s.posts.Load() != 0 {
		t.Fatalf("%d requests; %v", s.posts.Load(), err)
	}
	s.held = false
	n1.mustRepair()
	n2.expect(1, "old")
}

func TestTheOutputOfAFormat1BuildOpens(t *testing.T) {
	dir, record := t.TempDir(), func(token byte, text string) string {
		return string([]byte{0, 0, 0, 0, 0, 0, 0, token, 0, 0, 0, byte(len(text))}) + text
	}
	for name, content := range map[string]string{
		"1.log": "one", "2-3.pack": record(3, "three") + record(2, "two"), "pack.open": record(4, "four") + record(5, "cut short")[:15],
		"6.log": strings.Repeat("a", 50) + "c" + strings.Repeat("b", 49) + "\x00\x00\x00\x00\x00\x00\x00\x65",
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	_, n1, n2, _ := newSite(t, small, nil)
	n1.start(dir)
	n1.mustRepair()
	wrapped := strings.Repeat("a", 50) + "\n[... 1 bytes left out ...]\n" + strings.Repeat("b", 49) + "c"
	for token, want := range []string{"", "one", "two", "three", "four", "", wrapped} {
		n1.expect(uint64(token), want)
		n2.expect(uint64(token), want)
	}
}

func TestCopiesAreMadeUpAfterEachLoss(t *testing.T) {
	_, n1, n2, n3 := newSite(t, small, nil)
	n1.site.needs[7] = Needed
	store(t, n1.Store, 1, "ended", "")
	store(t, n1.Store, 2, "", "packed")
	cutOff := n1.Begin(3)
	cutOff.Append([]byte("so far"))
	blob := n1.keep(7, "kept")
	n1.Flush(t.Context())
	n2.mustRepair()
	if files, _ := usage(t, n3.dir); files != 0 {
		t.Fatalf("%d third copies", files)
	}

	cutOff.Append([]byte(", and the last second"))
	n1.kill()
	n2.mustRepair()
	n2.kill()
	for token, want := range []string{"", "ended", "packed", "so far"} {
		n3.expect(uint64(token), want)
	}
	if got, err := n3.readKept(blob); got != "kept" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
	if err := n3.repair(t.Context()); err != nil || n3.Health().Single != 4 {
		t.Errorf("alone, n3 says %+v, %v", n3.Health(), err)
	}

	n1.start(n1.dir)
	n1.mustRepair()
	n3.expect(3, "so far, and the last second")
	if place, err := n3.FindCopy(t.Context(), "n1", 3, -1); place.Length != cutOff.Printed() || err != nil {
		t.Errorf("found %+v, %v", place, err)
	}
}

func TestAStreamGoesOnWhenItsSecondNodeIsLostOrMistaken(t *testing.T) {
	_, n1, n2, n3 := newSite(t, small, nil)
	w := n1.Begin(1)
	say := func(text string) { w.Append([]byte(text)); n1.Flush(t.Context()) }
	say("a")
	n1.down = true // as n2 sees it
	n2.mustRepair()
	n1.down = false
	say("b")
	n2.expect(1, "ab")

	n2.start(t.TempDir())
	say("")
	n2.expect(1, "ab")

	n2.server.Close() // and nobody has noticed
	say("c")
	n3.expect(1, "abc")
}

func TestDamageIsNoticedAndFetchedAgain(t *testing.T) {
	for how, damage := range map[string]func(*testing.T, string){
		"changed": flipAByte,
		"emptied": func(_ *testing.T, path string) { _ = os.Truncate(path, 0) },
		"deleted": func(_ *testing.T, path string) { _ = os.Remove(path) },
	} {
		t.Run(how, func(t *testing.T) {
			s, n1, n2, n3 := newSite(t, small, nil)
			s.needs[7] = Needed
			store(t, n1.Store, 1, "read", "")
			store(t, n1.Store, 2, "never read", "")
			blob := n1.keep(7, "kept")
			n1.Flush(t.Context())
			for _, name := range []string{"1.log", "2.log", blob.Name} {
				damage(t, n1.fileOf(name))
			}
			if place, _ := n3.FindCopy(t.Context(), "n1", 1, -1); place != (Place{"n2", 4}) {
				t.Errorf("found %+v", place)
			}
			if got, err := n3.readKept(blob); got != "kept" || err != nil {
				t.Errorf("got %q, %v", got, err)
			}
			n1.checkAll(t.Context())
			n1.mustRepair()
			n2.kill()
			n1.expect(1, "read")
			n1.expect(2, "never read")
			if got, err := n1.readKept(blob); got != "kept" || err != nil || n1.Health().Damaged != 3 {
				t.Errorf("got %q, %v, %+v", got, err, n1.Health())
			}
		})
	}
}

func TestADamagedOnlyCopyIsNeitherGivenNorSpread(t *testing.T) {
	s, n1, n2, n3 := newSite(t, small, nil)
	s.needs[7] = Needed
	blob := n1.keep(7, "kept")
	n2.start(t.TempDir())
	flipAByte(t, n1.fileOf(blob.Name))
	if err := n1.repair(t.Context()); err == nil {
		t.Error("the repair saw nothing wrong")
	}
	if got, err := n3.readKept(blob); got != "" || !errors.Is(err, ErrGone) {
		t.Errorf("got %q, %v", got, err)
	}
	if _, taken := n2.kept.get(blob.Name); taken {
		t.Error("n2 took it")
	}
	given, err := io.ReadAll(checked(bytes.NewReader([]byte("kepu")), blob.Length, blob.Sum, nil))
	if len(given) == int(blob.Length) || !errors.Is(err, ErrDamaged) {
		t.Errorf("a reader got %q, %v", given, err)
	}
}

func TestAFileIsNotSecureUntilASecondNodeHasIt(t *testing.T) {
	_, n1, n2, n3 := newSite(t, small, nil)
	n2.kill()
	n3.bounds.minFree = 1 << 60
	blob, err := n1.Keep(KeptFile{Run: 1}, strings.NewReader("x"), 1)
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), securePause/2)
	defer cancel()
	if err := n1.Secure(ctx, []string{blob.Name}); err == nil {
		t.Error("it is secure with one node down and the other full")
	}
	if _, err := n3.Keep(KeptFile{Run: 2}, strings.NewReader("x"), 1); err == nil || !strings.Contains(err.Error(), "--min-free") {
		t.Errorf("a full disk: %v", err)
	}
}

func TestANodeThatIsBehindStillMakesASecondCopyOfAFile(t *testing.T) {
	_, n1, n2, _ := newSite(t, small, nil)
	n1.behind = true
	if _, found := n2.kept.get(n1.keep(1, "x").Name); !found {
		t.Error("n2 has no copy")
	}
}

func TestKeptFilesGoUnlessTheyAreNeeded(t *testing.T) {
	b := small
	b.keptBytes = 10
	s, n1, _, _ := newSite(t, b, nil)
	s.needs = map[uint64]Need{1: Needed, 2: Wanted, 3: Wanted, 4: Wanted, 5: Unneeded, 6: Wanted}
	var blobs []Blob
	for run := range uint64(6) {
		blobs = append(blobs, n1.keep(run+1, "12345"))
	}
	for _, old := range []Blob{blobs[0], blobs[5]} {
		if err := n1.kept.change(old, func(e *entry) { e.written = time.Now().Add(-2 * b.age) }); err != nil {
			t.Fatal(err)
		}
	}
	n1.mustRepair()
	var left []string
	for _, e := range n1.kept.list(anyEntry) {
		left = append(left, e.Name)
	}
	if files, _ := usage(t, n1.dir); files != 3 || !slices.Equal(left, []string{blobs[0].Name, blobs[2].Name, blobs[3].Name}) {
		t.Errorf("%d files are left: %v", files, left)
	}
}

func TestWhatHadToGoIsNotSentBack(t *testing.T) {
	s, n1, n2, n3 := newSite(t, small, nil)
	n3.kill()
	store(t, n1.Store, 1, "oldest", "")
	n1.Flush(t.Context())
	for token := range uint64(small.files) {
		store(t, n1.Store, 10+token, "x", "")
	}
	n1.expect(1, "")
	n2.mustRepair()
	if posts := s.posts.Load(); posts != 1 || n2.Health().Single != 0 {
		t.Errorf("%d requests, %+v", posts, n2.Health())
	}
}

func TestAFileGoesToAnotherNodeOnceAFrozenOneCountsAsDown(t *testing.T) {
	t.Parallel()
	s, n1, n2, n3 := newSite(t, small, nil)
	ctx, cancel := context.WithTimeout(t.Context(), longSilence/2)
	defer cancel()
	n2.server = httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		s.mu.Lock()
		n2.down = true
		s.mu.Unlock()
		<-ctx.Done()
	}))
	t.Cleanup(n2.server.Close)
	blob, err := n1.Keep(KeptFile{Run: 1}, strings.NewReader("x"), 1)
	if err := errors.Join(err, n1.Secure(ctx, []string{blob.Name})); err != nil {
		t.Fatal(err)
	}
	if _, found := n3.kept.get(blob.Name); !found {
		t.Error("n3 has no copy")
	}
}
