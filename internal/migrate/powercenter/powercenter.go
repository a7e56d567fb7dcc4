// Package powercenter turns the XML exports of Informatica PowerCenter into workflows.
//
// A workflow or worklet becomes a unit, each of its task instances a node, and each node
// one or more steps, which are the tasks of the result. The steps of all nodes are laid
// out first and filled in later, since an expression may name any node.
package powercenter

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/migrate/importer"
	"github.com/reprise/reprise/workflow"
)

// DefaultRunner is the runner that sessions name unless Options says otherwise.
const DefaultRunner = "powercenter"

// Options steer a conversion.
type Options struct {
	importer.Options
	Runner string
	// Defaults gives values, by name, to what the export uses but does not declare.
	Defaults map[string]string
}

// Repository gathers exports, so that one may use what another defines. The zero value is empty.
type Repository struct {
	folders []*folder
	byName  map[string]*folder
	kept    int
}

// Read adds an export.
func (r *Repository) Read(source io.Reader) error {
	all, err := readExport(source, &r.kept)
	if err != nil {
		return err
	}
	if r.byName == nil {
		r.byName = map[string]*folder{}
	}
	for _, f := range all.Folders {
		known := r.byName[f.Name]
		if known == nil {
			r.folders, r.byName[f.Name] = append(r.folders, f), f
			continue
		}
		known.Schedulers, known.Tasks = append(known.Schedulers, f.Schedulers...), append(known.Tasks, f.Tasks...)
		known.Sessions, known.Worklets = append(known.Sessions, f.Sessions...), append(known.Worklets, f.Worklets...)
		known.Mappings, known.Configs = append(known.Mappings, f.Mappings...), append(known.Configs, f.Configs...)
		known.Workflows = append(known.Workflows, f.Workflows...)
	}
	return nil
}

type converter struct {
	options  Options
	now      time.Time
	result   importer.Result
	defaults map[string]string
	// defaulted holds the keys of defaults that were used.
	defaulted map[string]bool
	paths     map[string]bool
	built     map[string]*workflow.Workflow
	worklets  map[workletKey]*unit
}

// Convert returns the workflows of all that was read. Each of them is valid: one that
// cannot be made so is left out, and the report says why. The repository is emptied as
// the result grows, so that memory never holds both.
func (r *Repository) Convert(options Options) *importer.Result {
	options.Runner, options.Zone = cmp.Or(options.Runner, DefaultRunner), cmp.Or(options.Zone, time.UTC)
	c := &converter{
		options: options, now: time.Now(), defaults: map[string]string{}, defaulted: map[string]bool{},
		paths: map[string]bool{}, built: map[string]*workflow.Workflow{}, worklets: map[workletKey]*unit{},
	}
	for _, name := range slices.Sorted(maps.Keys(options.Defaults)) {
		c.defaults[defaultKey(name)] = options.Defaults[name]
	}
	folders := r.folders
	*r = Repository{}
	for i, f := range folders {
		folders[i] = nil
		c.convertFolder(f)
		clear(c.worklets)
	}
	for _, name := range slices.Sorted(maps.Keys(options.Defaults)) {
		if !c.defaulted[defaultKey(name)] {
			c.result.Report.Addf(importer.Dropped, "", "the default for %s: no workflow uses that name without declaring it", name)
		}
	}
	return &c.result
}

func defaultKey(name string) string { return fold(strings.TrimLeft(name, "$")) }

func (c *converter) convertFolder(f *folder) {
	name := cmp.Or(c.options.Folder, importer.Name(f.Name))
	if c.options.Folder == "" && name != f.Name {
		c.result.Report.Addf(importer.Changed, f.Name, "the folder is named %s", name)
	}
	shared := c.newScope(nil, &f.definitions, f.Name)
	c.define(shared, kindMapping, f.Mappings, f.Name)
	c.define(shared, kindConfig, f.Configs, f.Name)
	// Workflows take their names before any worklet does, since scripts start them by name.
	var units []*unit
	for _, source := range c.define(shared, kindWorkflow, f.Workflows, f.Name) {
		units = append(units, c.newUnit(source, shared, f.Name+"/"+source.Name, name, source.Name))
	}
	for _, u := range units {
		u.folder = f.Name
		if err := u.buildWorkflow(); err != nil {
			u.notef(importer.Dropped, nil, "the whole workflow: %v", err)
		} else {
			c.emit(u)
		}
	}
	for _, unused := range slices.Concat(f.Sessions, f.Worklets, f.Tasks, f.Schedulers) {
		if !shared.used[fold(unused.Name)] {
			c.result.Report.Addf(importer.Dropped, f.Name, "no workflow uses %s", unused.Name)
		}
	}
}

// emit adds a workflow to the result, followed by its worklets.
func (c *converter) emit(u *unit) {
	if !u.emitted {
		u.emitted, c.result.Workflows = true, append(c.result.Workflows, u.out)
		for _, child := range u.children {
			c.emit(child)
		}
	}
}

// unique returns the valid form of a name, numbered if its key is taken, and takes that key.
func unique(wanted string, taken map[string]bool, key func(string) string) string {
	base := importer.Name(wanted)
	name := base
	for n := 2; taken[key(name)]; n++ {
		if n > 9 { // many alike would make the search quadratic
			n += len(taken)
		}
		suffix := fmt.Sprintf("_%d", n)
		name = base[:min(len(base), limits.NameBytes-len(suffix))] + suffix
	}
	taken[key(name)] = true
	return name
}

// An objectKind is a type of task, folded and without spaces, or another kind of definition.
type objectKind string

const (
	kindStart      objectKind = "start"
	kindSession    objectKind = "session"
	kindWorklet    objectKind = "worklet"
	kindCommand    objectKind = "command"
	kindDecision   objectKind = "decision"
	kindAssignment objectKind = "assignment"
	kindTimer      objectKind = "timer"
	kindEventWait  objectKind = "eventwait"
	kindEventRaise objectKind = "eventraise"
	kindControl    objectKind = "control"
	kindEmail      objectKind = "email"

	kindWorkflow  objectKind = "<workflow>"
	kindScheduler objectKind = "<scheduler>"
	kindMapping   objectKind = "<mapping>"
	kindConfig    objectKind = "<config>"
)

var separators = strings.NewReplacer(" ", "", "-", "", "_", "")

// keyword folds a fixed phrase, whose words exports join in several ways.
func keyword(text string) string { return separators.Replace(fold(text)) }

type objectKey struct {
	kind objectKind
	name string
}

// A scope holds the definitions of a folder, a workflow or a worklet.
type scope struct {
	outer   *scope
	objects map[objectKey]*definition
	used    map[string]bool
}

func (c *converter) newScope(outer *scope, d *definitions, where string) *scope {
	s := &scope{outer, map[objectKey]*definition{}, map[string]bool{}}
	c.define(s, kindScheduler, d.Schedulers, where)
	c.define(s, kindSession, d.Sessions, where)
	c.define(s, kindWorklet, d.Worklets, where)
	c.define(s, "", d.Tasks, where)
	return s
}

// define returns the definitions that are new to the scope. Exports repeat what they share.
func (c *converter) define(s *scope, kind objectKind, all []*definition, where string) (added []*definition) {
	for _, d := range all {
		key := objectKey{cmp.Or(kind, objectKind(keyword(d.Type))), fold(d.Name)}
		if first := s.objects[key]; first == nil {
			s.objects[key], added = d, append(added, d)
		} else if !reflect.DeepEqual(first, d) {
			c.result.Report.Addf(importer.Dropped, where, "a second, different definition of %s", d.Name)
		}
	}
	return added
}

// find looks from the inside out, and for a reusable object from the outside in.
func (s *scope) find(kind objectKind, name string, reusable bool) (found *definition, in *scope) {
	for ; s != nil && (found == nil || reusable); s = s.outer {
		if d := s.objects[objectKey{kind, fold(name)}]; d != nil {
			found, in = d, s
		}
	}
	if found != nil {
		in.used[fold(name)] = true
	}
	return found, in
}
