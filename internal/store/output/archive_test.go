package output

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/reprise/reprise/internal/store/offsite/s3test"
)

func (m *member) mustArchive() {
	t := m.site.t
	t.Helper()
	m.Flush(t.Context())
	if err := m.archiveAll(t.Context()); err != nil || m.Health().Unarchived != 0 {
		t.Fatalf("%+v, %v", m.Health(), err)
	}
}

func (m *member) expectArchived(token uint64, want string) {
	t := m.site.t
	t.Helper()
	var got strings.Builder
	place, err := m.FindCopy(t.Context(), "n1", token, -1)
	err = errors.Join(err, m.CopyFrom(t.Context(), &got, place.Node, token, 0, false))
	if err != nil || place.Node != "" || got.String() != want {
		t.Fatalf("output %d is %q at %+v, %v; want %q in the archive", token, &got, place, err, want)
	}
}

func TestTheArchiveGivesOutputThatNoNodeHas(t *testing.T) {
	_, n1, n2, n3 := newSite(t, small, s3test.Start(t).Open(t))
	texts := map[uint64][2]string{1: {"plain", ""}, 2: {strings.Repeat("wraps ", 40), ""}, tokensPerFolder - 1: {"", "packed"}, tokensPerFolder: {"", "next"}}
	want := map[uint64]string{}
	for token, text := range texts {
		store(t, n1.Store, token, text[0], text[1])
		want[token] = read(t, n1.Store, token, 0)
	}
	n1.pruneByAge()
	n1.mustArchive()
	n1.start(t.TempDir())
	n2.start(t.TempDir())
	for token, text := range want {
		n3.expectArchived(token, text)
	}
	if place, err := n3.FindCopy(t.Context(), "n1", 3, -1); place.Length != 0 || err != nil {
		t.Errorf("a silent attempt: %+v, %v", place, err)
	}
}

func TestOutputIsArchivedOnlyOnceTheNodeKnowsItsCluster(t *testing.T) {
	_, n1, n2, n3 := newSite(t, small, s3test.Start(t).Open(t))
	store(t, n1.Store, 1, "text", "")
	n1.Flush(t.Context())
	n1.behind = true
	if err := n1.archiveAll(t.Context()); err != nil || n1.Health().Unarchived != 1 {
		t.Errorf("%+v, %v", n1.Health(), err)
	}
	n1.behind = false
	n1.mustArchive()
	n1.start(t.TempDir())
	n2.start(t.TempDir())
	n3.expectArchived(1, "text")
}

func TestOutputWaitsBeyondItsLimitForAnArchiveThatIsDown(t *testing.T) {
	server, b := s3test.Start(t), small
	b.files = 3
	_, n1, n2, _ := newSite(t, b, server.Open(t))
	server.Refuses.Store(true)
	const held = 3 * 4
	for token := range uint64(held + 1) {
		store(t, n1.Store, token, fmt.Sprint("output ", token), "")
		n1.Flush(t.Context())
	}
	if err := n1.archiveAll(t.Context()); err == nil || n1.Health() != (Health{Unarchived: held, Dropped: 1}) {
		t.Fatalf("%+v, %v", n1.Health(), err)
	}
	if _, err := n1.FindCopy(t.Context(), "n1", 0, 8); !errors.Is(err, ErrArchive) {
		t.Errorf("looking for what is gone: %v", err)
	}

	server.Refuses.Store(false)
	for _, m := range []*member{n1, n2} {
		m.mustArchive()
		m.pruneByAge()
		if files, _ := usage(t, m.dir); files != b.files {
			t.Errorf("%s has %d files left", m.id, files)
		}
	}
	n2.start(t.TempDir()) // its times are rounded, so it may have kept other outputs than n1
	for token := uint64(1); token <= held-3; token++ {
		n1.expectArchived(token, fmt.Sprint("output ", token))
	}
}

func TestADamagedOutputInTheArchiveIsNotGiven(t *testing.T) {
	archive := s3test.Start(t).Open(t)
	_, n1, n2, _ := newSite(t, small, archive)
	store(t, n1.Store, 1, "sound", "")
	n1.mustArchive()
	e, _ := n1.logs.get("1.log")
	if err := archive.Put(t.Context(), archiveNames(n1.Group(), e.Blob)[0], strings.NewReader("sounD"), 5); err != nil {
		t.Fatal(err)
	}
	n1.start(t.TempDir())
	n2.start(t.TempDir())
	if place, err := n1.FindCopy(t.Context(), "n1", 1, 5); place.Length != 0 || !errors.Is(err, ErrArchive) {
		t.Errorf("found %+v, %v", place, err)
	}
}

func TestOutputThatWaitsForTheArchiveLeavesTheDiskItsRoom(t *testing.T) {
	b := small
	b.files, b.minFree = 3, 1<<60
	_, n1, _, _ := newSite(t, b, s3test.Start(t).Open(t))
	for token := range uint64(5) {
		store(t, n1.Store, token, "output", "")
		n1.Flush(t.Context())
	}
	if files, _ := usage(t, n1.dir); files != b.files || n1.Health().Dropped != 2 {
		t.Errorf("%d files are left; %+v", files, n1.Health())
	}
}
