package watch

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/reprise/reprise/internal/limits"
)

// These keep a large folder cheap to watch.
const (
	// rechecksPerLook is how many of the stable files one look asks about again, in turn.
	rechecksPerLook = 1_000
	// restPerName spaces the listings of a folder that keeps changing.
	restPerName = 50 * time.Microsecond
	// coarsestTimes is the step of a folder's times: a second change within it may not show.
	coarsestTimes = 2 * time.Second
	// longestUnlisted covers file systems on which a folder's times say nothing.
	longestUnlisted = time.Minute
)

// File is a match of a Glob.
type File struct {
	Path string
	Info
	// since is when this version was first seen.
	since           time.Time
	present, stable bool
	// listings counts the folders' listings that name it.
	listings int
}

// Stable reports whether the file was there at its last check, and had not changed for long enough.
func (f *File) Stable() bool { return f.stable }

// Glob follows the files that match a pattern. It measures how long one is unchanged on its own
// clock, as a file's time may come from another machine, or be set by the program that copies it.
type Glob struct {
	// Gone, if set, is told of each file that is no longer there.
	Gone func(path string)

	disk    Disk
	clock   func() time.Time
	pattern Pattern
	stable  time.Duration
	base    string
	parts   []string

	listings map[listingKey]*listing
	looks    int
	files    map[string]*File
	// changing is checked at every look, and turns holds the others that have yet to be checked in this pass.
	changing map[*File]bool
	turns    []*File
}

type listingKey struct {
	folder string
	depth  int
}

// listing is the paths in a folder that match one part of the glob.
type listing struct {
	paths []string
	names int
	// info has been the folder's since the time changed.
	info            Info
	changed, listed time.Time
	look            int
	// err is why the last listing was of no use.
	err error
}

// NewGlob returns a Glob that has not looked yet.
func NewGlob(disk Disk, clock func() time.Time, pattern Pattern, stable time.Duration) *Glob {
	g := &Glob{
		disk: disk, clock: clock, pattern: pattern, stable: stable,
		listings: map[listingKey]*listing{}, files: map[string]*File{}, changing: map[*File]bool{},
	}
	g.base, g.parts = pattern.split()
	g.follow([]string{pattern.exact}, 1)
	return g
}

// Look returns the files that have become stable since the last look. An error concerns some
// folder or file, and the rest was looked at all the same.
func (g *Glob) Look() (settled []*File, err error) {
	g.looks++
	if len(g.parts) > 0 {
		err = g.walk(g.base, 0)
	}
	for key, l := range g.listings {
		if l.look != g.looks {
			g.replace(key, l, nil)
			delete(g.listings, key)
		}
	}
	if len(g.turns) == 0 {
		g.turns = slices.Collect(maps.Values(g.files))
	}
	count := min(len(g.turns), rechecksPerLook)
	for _, f := range g.turns[:count] {
		if f.listings > 0 && !g.changing[f] {
			g.Confirm(f)
		}
	}
	g.turns = g.turns[count:]
	var first *File
	var firstErr error
	for f := range g.changing {
		began := g.clock()
		checkErr := g.check(f)
		if checkErr != nil && (first == nil || f.Path < first.Path) { // so that each look gives the same error
			first, firstErr = f, checkErr
		}
		f.stable = f.present && (g.stable == 0 || began.Sub(f.since) >= g.stable)
		if f.stable {
			settled = append(settled, f)
			delete(g.changing, f)
		} else if !f.present && checkErr == nil && f.Path != g.pattern.exact {
			delete(g.changing, f) // a folder, say, which can wait its turn
		}
	}
	return settled, cmp.Or(err, firstErr)
}

// Confirm checks now whether a file is still stable.
func (g *Glob) Confirm(f *File) bool {
	_ = g.check(f) // the next look meets the error again
	if !f.stable && f.listings > 0 {
		g.changing[f] = true
	}
	return f.stable
}

func (g *Glob) check(f *File) error {
	info, err := g.disk.Stat(f.Path)
	present := err == nil && (info.Regular || f.Path == g.pattern.exact)
	if !present || !f.present || info.Version != f.Version {
		f.since, f.stable = g.clock(), false
	}
	if f.present && !present && g.Gone != nil {
		g.Gone(f.Path)
	}
	f.Info, f.present = info, present
	if isAbsent(err) {
		return nil
	}
	return err
}

// Stable returns the stable files, in the order of their paths.
func (g *Glob) Stable() (files []*File) {
	for _, f := range g.files {
		if f.stable {
			files = append(files, f)
		}
	}
	slices.SortFunc(files, func(a, b *File) int { return cmp.Compare(a.Path, b.Path) })
	return files
}

// Changing reports whether any file is there that is not yet stable.
func (g *Glob) Changing() bool {
	for f := range g.changing {
		if f.present {
			return true
		}
	}
	return false
}

func (g *Glob) walk(folder string, depth int) error {
	key := listingKey{folder, depth}
	if g.listings[key] == nil {
		if len(g.listings) >= limits.WatchedFolders {
			return fmt.Errorf("%s leads through more than the limit of %d folders", g.pattern, limits.WatchedFolders)
		}
		g.listings[key] = &listing{}
	}
	l := g.listings[key]
	l.look = g.looks
	err := g.refresh(key, l)
	if depth+1 < len(g.parts) {
		for _, path := range l.paths {
			err = cmp.Or(err, g.walk(path, depth+1))
		}
	}
	return err
}

// refresh lists a folder again if it may have changed, and has rested for long enough.
func (g *Glob) refresh(key listingKey, l *listing) error {
	now := g.clock()
	info, err := g.disk.Stat(key.folder)
	if isAbsent(err) || err == nil && !info.IsFolder {
		g.replace(key, l, nil)
		l.listed = time.Time{}
		return nil
	} else if err != nil {
		return err
	}
	if info != l.info {
		l.info, l.changed = info, now
	}
	rested := now.Sub(l.listed)
	upToDate := l.listed.Sub(l.changed) >= coarsestTimes && rested < longestUnlisted
	if upToDate || rested < time.Duration(l.names)*restPerName {
		return l.err
	}
	l.listed = now
	l.err = g.list(key, l)
	if l.err != nil {
		l.changed = now // it may pass with no change to the folder
	}
	return l.err
}

func (g *Glob) list(key listingKey, l *listing) (err error) {
	part, last := g.parts[key.depth], key.depth+1 == len(g.parts)
	name, plain := plainName(part)
	names := []string{name}
	if !plain {
		names, err = g.disk.Names(key.folder)
	}
	l.names = len(names)
	if err != nil {
		return err
	}
	prefix := strings.TrimSuffix(key.folder, "/") + "/"
	var paths []string
	for _, name := range names {
		if matches(part, name) {
			paths = append(paths, prefix+name)
		}
	}
	if last && len(g.files)-len(l.paths)+len(paths) > limits.WatchedFiles+1 { // the exact path is always among them
		return fmt.Errorf("%s matches more than the limit of %d files; move the old ones away", g.pattern, limits.WatchedFiles)
	}
	g.replace(key, l, paths)
	return nil
}

func (g *Glob) replace(key listingKey, l *listing, paths []string) {
	if key.depth+1 == len(g.parts) {
		g.follow(paths, 1)
		g.follow(l.paths, -1)
	}
	l.paths = paths
}

// follow counts the paths in or out. It makes each share its text with the file's.
func (g *Glob) follow(paths []string, count int) {
	for i, path := range paths {
		f := g.files[path]
		if f == nil {
			f = &File{Path: path}
			g.files[path], g.changing[f] = f, true
		}
		paths[i], f.listings = f.Path, f.listings+count
		if f.listings > 0 {
			continue
		}
		if f.present && g.Gone != nil {
			g.Gone(path)
		}
		f.present, f.stable = false, false
		delete(g.files, path)
		delete(g.changing, f)
	}
}
