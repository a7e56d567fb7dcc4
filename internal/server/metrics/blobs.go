package metrics

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/reprise/reprise/internal/store/output"
)

// WatchBlobs adds the metrics of the node's output and kept files.
func (m *Metrics) WatchBlobs(health func() output.Health) {
	m.registry.MustRegister(prometheus.CollectorFunc(func(out chan<- prometheus.Metric) {
		var s samples
		h := health()
		s.gauge("blobs_single", "Outputs and kept files on this node for which the last repair found no second node.")(float64(h.Single))
		s.counter("blobs_damaged_total", "Outputs and kept files on this node that were found damaged.")(float64(h.Damaged))
		s.gauge("blobs_unarchived", "Outputs on this node that --archive has yet to take.")(float64(h.Unarchived))
		s.gauge("blobs_archive_failing", "1 while --archive takes no output from this node.")(oneIf(h.ArchiveFailing))
		s.counter("blobs_dropped_total", "Outputs that this node deleted before --archive took them.")(float64(h.Dropped))
		for _, sample := range s {
			out <- sample
		}
	}))
}

// WatchBackups adds the metric of --backup-every.
func (m *Metrics) WatchBackups(overdue func() time.Duration) {
	m.registry.MustRegister(prometheus.CollectorFunc(func(out chan<- prometheus.Metric) {
		var s samples
		s.gauge("backup_overdue_seconds", "On the leader, how long the archive has lacked the backup that is due.")(overdue().Seconds())
		out <- s[0]
	}))
}
