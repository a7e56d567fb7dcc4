package api

import (
	"cmp"
	"encoding/base64"
	"net/http"
	"strconv"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/state/model"
)

// Paging is the parameters of a list. It is exported only so that huma reads its fields.
type Paging struct {
	Limit  int    `query:"limit" minimum:"1" doc:"The most items to return: 100 by default, and never over 1,000."`
	Cursor string `query:"cursor" doc:"The next of the page before."`
}

// pager gathers one page from an ordered walk. A cursor is the key of the last entry that
// was looked at, so entries that come and go between pages shift nothing.
type pager[T any] struct {
	page client.Page[T]
	// after is the key at which the walk goes on, exclusive.
	after string

	limit, parts, visited int
	// step counts the entries visited under the present hold of the lock.
	step   int
	paused bool
}

// list makes a page by walking the state from p.after. So that a filter which matches
// little cannot hold up the log, a long walk is cut into steps, each a call of its own.
func list[T any](s *Server, paging Paging, walk func(v fsm.View, p *pager[T]) error) (*body[client.Page[T]], error) {
	p, err := walkPage(s, paging, walk)
	return answer(orZero(p).page, err)
}

func walkPage[T any](s *Server, paging Paging, walk func(v fsm.View, p *pager[T]) error) (*pager[T], error) {
	after, err := base64.RawURLEncoding.DecodeString(paging.Cursor)
	if err != nil {
		return nil, badCursor()
	}
	p := &pager[T]{page: client.Page[T]{Items: []T{}}, after: string(after), limit: limits.DefaultPageItems, paused: true}
	if paging.Limit > 0 {
		p.limit = min(paging.Limit, limits.PageItems)
	}
	for p.paused && err == nil {
		p.step, p.paused = 0, false
		s.machine.Read(func(v fsm.View) { err = walk(v, p) })
	}
	return p, err
}

func cursorOf(key string) string { return base64.RawURLEncoding.EncodeToString([]byte(key)) }

// runAt returns the run that a sound cursor names, or zero for none.
func runAt(cursor string) model.RunID {
	key, _ := base64.RawURLEncoding.DecodeString(cursor)
	id, _ := strconv.ParseUint(string(key), 10, 64)
	return model.RunID(id)
}

func badCursor() *refusal {
	return refuse(http.StatusUnprocessableEntity, "the cursor is not the next of a page of this list")
}

// visit reports whether the walk may look at the entry with this key. If not, it must end.
func (p *pager[T]) visit(key string) bool {
	if len(p.page.Items) == p.limit || p.parts >= limits.PageParts || p.visited == limits.PageScan {
		p.page.Next = cursorOf(p.after)
		return false
	}
	p.paused = p.step == limits.ScanStep
	if p.paused {
		return false
	}
	p.after = key
	p.visited++
	p.step++
	return true
}

// add appends an item that holds this many parts, such as tasks.
func (p *pager[T]) add(item T, parts int) {
	p.page.Items = append(p.page.Items, item)
	p.parts += parts
}

// afterNumber returns the cursor of a list whose keys are numbers, or zero at its start.
func (p *pager[T]) afterNumber() (uint64, error) {
	n, err := strconv.ParseUint(cmp.Or(p.after, "0"), 10, 64)
	if err != nil {
		return 0, badCursor()
	}
	return n, nil
}
