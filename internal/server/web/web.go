// Package web serves the monitor: one page, and the scripts and styles that it loads.
package web

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"fmt"
	"html/template"
	"io/fs"
	"net/http"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"
)

var (
	//go:embed assets
	assets embed.FS
	//go:embed page.html
	pageSource string
	page       = template.Must(template.New("page").Parse(pageSource))
)

// views are the addresses that assets/main.js has a page for.
var views = []string{
	"/{$}", "/tonight", "/workflows", "/workflows/{folder}/{name}", "/workflows/{folder}/{name}/edit", "/new", "/runs", "/runs/{id}", "/cluster", "/sign-in",
	"/workflows/{folder}/{name}/revisions", "/agents", "/pools", "/calendars", "/tokens", "/audit",
}

// policy lacks only the other nodes. With Trusted Types and no policy to make them, the
// browser refuses every way of turning text into markup or script.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; base-uri 'none'; " +
	"form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'; connect-src 'self'"

// plainOrigin is an origin that a policy can name. Its grammar has no IPv6 addresses.
var plainOrigin = regexp.MustCompile(`^https?://[A-Za-z0-9.-]+(:\d+)?$`)

type monitor struct {
	nodeURLs        func() []string
	Scripts, Styles []string
}

// Handler serves the monitor. A page may call the nodes that nodeURLs names when it is
// loaded, which is how it outlives the node that served it.
func Handler(nodeURLs func() []string) http.Handler {
	m, mux := &monitor{nodeURLs: nodeURLs}, http.NewServeMux()
	err := fs.WalkDir(assets, "assets", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		switch path.Ext(name) {
		case ".js":
			m.Scripts = append(m.Scripts, "/"+name)
		case ".css":
			m.Styles = append(m.Styles, "/"+name)
		}
		data, err := assets.ReadFile(name)
		mux.Handle("GET /"+name, asset(name, data))
		return err
	})
	if err != nil {
		panic(err) // the files are part of the binary
	}
	for _, view := range views {
		mux.Handle("GET "+view, m.page(http.StatusOK))
	}
	mux.Handle("GET /", m.page(http.StatusNotFound))
	return mux
}

// asset is checked again at each load, so that an upgrade never mixes two versions.
func asset(name string, data []byte) http.HandlerFunc {
	tag := fmt.Sprintf(`"%.12x"`, sha256.Sum256(data))
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Cache-Control", "no-cache")
		w.Header().Set("ETag", tag)
		http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(data))
	}
}

func (m *monitor) page(status int) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		origins := slices.DeleteFunc(slices.Clone(m.nodeURLs()), func(url string) bool { return !plainOrigin.MatchString(url) })
		nodes := strings.Join(origins, " ")
		header := w.Header()
		header.Set("Content-Type", "text/html; charset=utf-8")
		header.Set("Content-Security-Policy", strings.TrimSpace(policy+" "+nodes))
		header.Set("Cross-Origin-Opener-Policy", "same-origin")
		header.Set("Referrer-Policy", "same-origin")
		header.Set("Cache-Control", "no-store")
		w.WriteHeader(status)
		// It fails only if the browser has gone.
		_ = page.Execute(w, struct {
			*monitor
			Nodes string
		}{m, nodes})
	}
}
