// Package metrics describes a node to Prometheus.
//
// Everything but lateness is read at the scrape from counts that the state keeps, so a
// scrape costs the same whatever the number of workflows. Labels hold only fixed words, node
// ids, and the paths of a bounded number of workflows that ask for it.
package metrics

import (
	"math"
	"net/http"
	"runtime"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/store/history"
	"github.com/reprise/reprise/internal/version"
	"github.com/reprise/reprise/raftnode"
)

// Metrics serves one node's metrics.
type Metrics struct {
	registry *prometheus.Registry
	lateness prometheus.Histogram
}

// atScrape collects only when it is scraped. A CollectorFunc also does when it is registered, and would
// hold up the node's start by waiting for an archive that is not open yet.
type atScrape func(chan<- prometheus.Metric)

func (atScrape) Describe(chan<- *prometheus.Desc) {}

func (collect atScrape) Collect(out chan<- prometheus.Metric) { collect(out) }

// New returns the metrics of a node, whose clock is now. The function differs tells of a member
// whether its state differs from the others'. The cluster's metrics are left out until
// caughtUp has once been true: before that the state is a snapshot's, or empty, and its counters
// would seem to have been reset.
func New(
	machine *fsm.Machine, archive *history.History, raft *raftnode.Node,
	differs func(member string) bool, now func() time.Time, caughtUp func(fsm.View) bool,
) *Metrics {
	lateness := prometheus.NewHistogram(prometheus.HistogramOpts{
		Name:    "reprise_lateness_seconds",
		Help:    "Time from an occurrence, with its jitter, to the start of each first task of its run on this node.",
		Buckets: []float64{.005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 10, 30, 60, 300},
	})
	build := prometheus.NewGauge(prometheus.GaugeOpts{
		Name: "reprise_build_info", Help: "Always 1. The labels name the build and the newest command format that it reads.",
		ConstLabels: prometheus.Labels{"version": version.String(), "go_version": runtime.Version(), "format": strconv.Itoa(command.Format)},
	})
	build.Set(1)

	var known atomic.Bool
	registry := prometheus.NewRegistry()
	registry.MustRegister(
		collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}), lateness, build,
		atScrape(func(out chan<- prometheus.Metric) {
			var s samples
			archived := s.archive(archive)
			machine.Read(func(view fsm.View) {
				if !known.Load() && !caughtUp(view) {
					return
				}
				known.Store(true)
				s.schedules(view, now())
				s.runs(view, archived)
				s.nodes(view)
				s.workflows(view, now())
			})
			s.raft(raft, differs)
			for _, sample := range s {
				out <- sample
			}
		}),
	)
	return &Metrics{registry: registry, lateness: lateness}
}

// Handler serves a scrape that was made with a token of this expiry, which is zero for never.
func (m *Metrics) Handler(tokenExpiry time.Time) http.Handler {
	left := prometheus.NewGauge(prometheus.GaugeOpts{Name: "reprise_scrape_token_left_seconds", Help: "Time until the token of this scrape expires."})
	left.Set(math.Inf(1))
	if !tokenExpiry.IsZero() {
		left.Set(time.Until(tokenExpiry).Seconds())
	}
	ofScrape := prometheus.NewRegistry()
	ofScrape.MustRegister(left)
	return promhttp.HandlerFor(prometheus.Gatherers{m.registry, ofScrape}, promhttp.HandlerOpts{})
}

// ObserveLateness records how late a run began.
func (m *Metrics) ObserveLateness(lateness time.Duration) {
	m.lateness.Observe(max(lateness, 0).Seconds())
}
