package test

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/internal/verify/localcluster"
)

// linesWith counts how often a text is in the logs of some nodes.
func (c *cluster) linesWith(text string, nodes ...*localcluster.Node) (count int) {
	for _, node := range nodes {
		log, err := os.ReadFile(node.LogFile)
		c.must(err)
		count += strings.Count(string(log), text)
	}
	return count
}

func TestEndedRunsAreLoggedOnceAndMeasured(t *testing.T) {
	t.Parallel()
	c := startCluster(t, "--log-format", "json")
	c.apply(`[{name: w, metrics: true, params: {code: 0}, tasks: [{name: a, command: 'exit $code'}]}, {name: quiet, tasks: [{name: a, command: "true"}]}]`)
	began := time.Now()
	c.says(0, "succeeded", "start", "w", "--wait")
	c.says(1, "failed", "start", "w", "--wait", "--param", "code=3")
	c.until("the failure is logged", func() bool { return c.linesWith(`"run":"2","workflow":"default/w","state":"failed"`, c.Nodes...) > 0 })

	// The nodes now apply their logs again.
	c.KillAll()
	c.startAll()
	c.settles(c.start("quiet"), client.RunSucceeded)
	c.until("the last run is logged", func() bool { return c.linesWith(`"run":"3"`, c.Nodes...) > 0 })
	if lines := c.linesWith(`"msg":"run ended"`, c.Nodes...); lines != 3 {
		t.Errorf("three runs have %d lines", lines)
	}
	node := c.others(c.leader())[0]
	c.until("a follower has the metrics", func() bool { return strings.Contains(c.scrape(node), `state="failed",workflow="default/w"} 1`) })
	of := func(name string) float64 { return c.metric(node, "reprise_workflow_"+name+`{workflow="default/w"}`) }
	if of("failures_total") != 1 || of("last_duration_seconds") <= 0 || of("last_success_timestamp_seconds") < float64(began.Unix()) ||
		strings.Contains(c.scrape(node), "default/quiet") {
		t.Errorf("the metrics are\n%s", c.scrape(node))
	}
}
