package digest

import (
	"context"
	"io"
	"log/slog"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/reprise/reprise/internal/state/codec"
)

const (
	comparisonPause = 2 * time.Second
	mostAnswerBytes = 4 << 10
)

// Comparison is the leader's knowledge of which replicas differ.
type Comparison struct {
	Self    string
	Own     *Recent
	Members func() []string
	// Transport reaches the node whose id is the host of a URL.
	Transport http.RoundTripper
	Logger    *slog.Logger

	differing sync.Map
}

// Differs reports whether a node's state differed when it was last compared.
func (c *Comparison) Differs(node string) bool {
	_, differs := c.differing.Load(node)
	return differs
}

// Run compares the members' digests for as long as this node leads.
func (c *Comparison) Run(ctx context.Context) {
	defer c.differing.Clear()
	for tick := time.Tick(comparisonPause); ; {
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
		for node, differs := range verdicts(c.collect(ctx)) {
			if !differs {
				c.differing.Delete(node)
			} else if _, known := c.differing.Swap(node, true); !known {
				c.Logger.Error("a node's state differs from the others'; see \"A replica that differs\" in the manual", "node", node)
			}
		}
	}
}

func (c *Comparison) collect(ctx context.Context) map[string][]digest {
	ctx, cancel := context.WithTimeout(ctx, comparisonPause)
	defer cancel()
	members := c.Members()
	answers := make([][]digest, len(members))
	var asking sync.WaitGroup
	for i, node := range members {
		asking.Go(func() { answers[i] = c.ask(ctx, node) })
	}
	asking.Wait()
	byNode := map[string][]digest{}
	for i, node := range members {
		byNode[node] = answers[i]
	}
	return byNode
}

// ask returns nothing for a node that is down, or whose build takes no digests.
func (c *Comparison) ask(ctx context.Context, node string) (digests []digest) {
	if node == c.Self {
		return c.Own.list()
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+node+Path, nil)
	if err != nil {
		return nil
	}
	response, err := c.Transport.RoundTrip(request)
	if err != nil {
		return nil
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK || codec.NewDecoder(io.LimitReader(response.Body, mostAnswerBytes)).Decode(&digests) != nil {
		return nil
	}
	return digests
}

// verdicts says of each node that can be compared whether it differs: whether no more than
// half of the nodes that took a digest at the same index got its sum. Each is judged at the
// index that most nodes share with it, and the newest of those.
func verdicts(byNode map[string][]digest) map[string]bool {
	atIndex, withSum := map[uint64]int{}, map[digest]int{}
	for _, digests := range byNode {
		for _, d := range digests {
			atIndex[d.Index]++
			withSum[d]++
		}
	}
	differs := map[string]bool{}
	for node, digests := range byNode {
		compared := 1
		for _, d := range slices.Backward(digests) {
			if atIndex[d.Index] > compared {
				compared, differs[node] = atIndex[d.Index], withSum[d] <= atIndex[d.Index]/2
			}
		}
	}
	return differs
}
