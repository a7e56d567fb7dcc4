package drill

import (
	_ "embed" // for the page's template
	"html/template"
	"io"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/reprise/reprise/internal/verify/drill/judge"
)

//go:embed page.html
var pageSource string

// The timeline's measures, in pixels. A long drill scrolls rather than crowds.
const (
	leastWidth      = 960
	leastPerSecond  = 12
	headerHeight    = 56
	laneHeight      = 26
	nameWidth       = 120
	axisHeight      = 24
	secondsPerLabel = 5
)

type page struct {
	*Report
	Width, Height, Bottom int
	Lanes                 []lane
	Bands                 []band
	Labels                []label
	Breaches              []float64
}

type lane struct {
	Name  string
	Y     int
	Marks []mark
}

type mark struct {
	X float64
	judge.Occurrence
}

type band struct {
	X, Width float64
	TextY    int
	// Last says that the name must end at the band, or it would leave the picture.
	Last  bool
	Fault Fault
}

type label struct {
	X    float64
	Text time.Duration
}

// WriteHTML writes the report as one page that needs no other file and no script.
func (r *Report) WriteHTML(w io.Writer) error {
	layout, err := template.New("page").Funcs(template.FuncMap{"join": strings.Join}).Parse(pageSource)
	if err != nil {
		return err
	}
	length := r.Ended.Sub(r.Began)
	p := page{Report: r, Width: max(leastWidth, int(length.Seconds()*leastPerSecond))}
	x := func(t time.Time) float64 {
		return float64(int(10*float64(p.Width)*t.Sub(r.Began).Seconds()/length.Seconds())) / 10
	}
	for _, o := range r.occurrences {
		// The canaries that are made for each fault share a lane.
		name := strings.TrimSuffix(strings.TrimRight(path.Base(o.Workflow), "0123456789"), "-")
		i := slices.IndexFunc(p.Lanes, func(l lane) bool { return l.Name == name })
		if i < 0 {
			i, p.Lanes = len(p.Lanes), append(p.Lanes, lane{Name: name, Y: headerHeight + len(p.Lanes)*laneHeight})
		}
		p.Lanes[i].Marks = append(p.Lanes[i].Marks, mark{x(o.At), o})
	}
	for i, fault := range r.Faults {
		p.Bands = append(p.Bands, band{x(fault.Began), max(x(fault.Repaired)-x(fault.Began), 2), 14 + i%3*15, x(fault.Began) > float64(p.Width-nameWidth), fault})
	}
	for after := time.Duration(0); after < length; after += secondsPerLabel * time.Second {
		p.Labels = append(p.Labels, label{x(r.Began.Add(after)), after})
	}
	for _, violation := range r.Violations {
		p.Breaches = append(p.Breaches, x(violation.At))
	}
	p.Bottom = headerHeight + len(p.Lanes)*laneHeight
	p.Height = p.Bottom + axisHeight
	return layout.Execute(w, p)
}
