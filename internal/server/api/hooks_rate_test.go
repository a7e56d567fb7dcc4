package api

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/reprise/reprise/internal/limits"
)

func TestEachWorkflowHasItsOwnRateOfDeliveries(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := newHookLimits()
		allowed := func(path string) (count int) {
			for count <= limits.WaitingRuns && l.allowSigned(path) {
				count++
			}
			return count
		}
		burst, other := allowed("a/a"), allowed("a/b")
		time.Sleep(time.Second)
		if next := allowed("a/a"); burst != limits.WaitingRuns || other != burst || next != limits.WebhookRate {
			t.Errorf("got bursts of %d and %d, and then %d", burst, other, next)
		}
	})
}
