package watch

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/reprise/reprise/internal/state/model"
	"github.com/reprise/reprise/workflow"
)

// folder is a real one, with a clock that the test moves and a count of the calls to the disk.
type folder struct {
	testing.TB
	OS
	dir             string
	now             time.Time
	stats, listings int
}

func newFolder(t testing.TB, names ...string) *folder {
	f := &folder{TB: t, dir: filepath.Join(t.TempDir(), "in [1]"), now: time.Now()}
	for _, name := range names {
		f.write(name, "")
	}
	return f
}

func (f *folder) Stat(path string) (Info, error) {
	f.stats++
	return f.OS.Stat(path)
}

func (f *folder) Names(path string) ([]string, error) {
	f.listings++
	return f.OS.Names(path)
}

func (f *folder) clock() time.Time { return f.now }

func (f *folder) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *folder) write(name, content string) {
	path := filepath.Join(f.dir, name)
	f.must(os.MkdirAll(filepath.Dir(path), 0o700))
	f.must(os.WriteFile(path, []byte(content), 0o600))
}

func (f *folder) glob(pattern string, stable time.Duration) *Glob {
	return NewGlob(f, f.clock, NewPattern(f.dir, pattern, pattern), stable)
}

// expect looks a second later, and requires these files to have become stable.
func (f *folder) expect(g *Glob, want ...string) {
	f.Helper()
	f.now = f.now.Add(time.Second)
	settled, err := g.Look()
	var got []string
	for _, file := range settled {
		got = append(got, strings.TrimPrefix(file.Path, f.dir+"/"))
	}
	if slices.Sort(got); err != nil || !slices.Equal(got, want) {
		f.Errorf("%s: got %q, %v; want %q", g.pattern, got, err, want)
	}
}

func TestWhatAGlobMatches(t *testing.T) {
	f := newFolder(t, "a.csv", "b 'c\"\n$(d).csv", ".partial.csv", "a.csv.tmp", "x[1].txt", "x1.txt", "y[.txt", "eu/a.csv", "us/a.csv", "folder.csv/a")
	for pattern, want := range map[string][]string{
		"*.csv":       {"a.csv", "b 'c\"\n$(d).csv"},
		".*.csv":      {".partial.csv"},
		"*/a.csv":     {"eu/a.csv", "us/a.csv"},
		"e?/*":        {"eu/a.csv"},
		"x[1].txt":    {"x1.txt", "x[1].txt"},
		`x\[1].txt`:   {"x[1].txt"},
		"y[.txt":      {"y[.txt"},
		"eu":          {"eu"},
		"missing/*":   nil,
		"a.csv/*.csv": nil,
	} {
		f.expect(f.glob(pattern, 0), want...)
	}
}

func TestAFileIsStableOnlyOnceItStopsChanging(t *testing.T) {
	f := newFolder(t)
	g := f.glob("*.csv", 2*time.Second)
	f.expect(g)
	longAgo := time.Now().Add(-time.Hour)
	for size := range 5 {
		f.write("a.csv", strings.Repeat("x", size))
		f.must(os.Chtimes(filepath.Join(f.dir, "a.csv"), longAgo, longAgo)) // as a copy that keeps times may
		f.expect(g)
	}
	f.expect(g)
	f.expect(g, "a.csv")
	f.expect(g)

	f.write("a.csv", "yyyy")
	f.expect(g)
	f.expect(g)
	f.expect(g, "a.csv")
}

// settled returns a watcher of a folder with so many files, once the state remembers them all.
func settled(t testing.TB, files int) (*folder, *Watcher, model.Watch) {
	f := newFolder(t, "first")
	for i := range files {
		f.must(os.WriteFile(filepath.Join(f.dir, fmt.Sprintf("orders-%07d.csv", i)), nil, 0o600))
	}
	w := NewWatcher(Config{Node: "n1", Dir: f.dir, Disk: f, Clock: f.clock})
	known := &model.Arrivals{Since: map[string]model.Time{"*.csv": model.TimeOf(f.now.Add(2 * time.Hour))}, Watchers: map[string]model.WatcherState{"n1": {}}}
	watch := model.Watch{Triggers: []workflow.Trigger{{File: "*.csv"}}, Arrivals: known, Room: 10}
	for range 20 {
		f.now = f.now.Add(time.Second)
		if report := w.Look(watch); report != nil {
			known.Current = known.Current.With(report.Old...)
		}
	}
	if known.Len() != files {
		t.Fatalf("%d of %d files are remembered", known.Len(), files)
	}
	return f, w, watch
}

func TestOldFilesCostABoundedNumberOfCalls(t *testing.T) {
	f, w, watch := settled(t, 3*rechecksPerLook)
	f.stats, f.listings = 0, 0
	if report := w.Look(watch); report != nil || f.stats > rechecksPerLook+5 || f.listings > 0 {
		t.Errorf("a look made %d checks and %d listings, and reported %+v", f.stats, f.listings, report)
	}
}

// A mark is stored, so another way of making it would run every file again.
func TestTheMarkOfAFileNeverChanges(t *testing.T) {
	if got := markOf(&File{Path: "/in/a.csv", Info: Info{Version: Version{Size: 3, Modified: 4}}}); got != 0x9e2f137b8bf3ef63 {
		t.Errorf("got %#x", got)
	}
}

// BenchmarkLook gives the cost of one second of watching, in a folder at rest and in one that changes all the time.
func BenchmarkLook(b *testing.B) {
	for _, files := range []int{10_000, 100_000} {
		f, w, watch := settled(b, files)
		for _, busy := range []bool{false, true} {
			b.Run(fmt.Sprintf("files=%d/busy=%t", files, busy), func(b *testing.B) {
				for b.Loop() {
					if f.now = f.now.Add(time.Second); busy {
						f.write("other", "")
						f.must(os.Remove(filepath.Join(f.dir, "other")))
					}
					w.Look(watch)
				}
			})
		}
	}
}
