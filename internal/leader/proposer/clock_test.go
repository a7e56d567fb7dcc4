package proposer

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/reprise/reprise/internal/leader/requests"
	"github.com/reprise/reprise/internal/state/command"
)

func wantAbout(t *testing.T, what string, got time.Time, offset time.Duration) {
	t.Helper()
	if want := time.Now().Add(offset); got.Sub(want).Abs() > time.Hour {
		t.Errorf("%s is %s, want about %s", what, got, want)
	}
}

func (m *member) wantDropped(err error) {
	m.t.Helper()
	if !errors.Is(err, requests.ErrNotLeader) || m.safeMode() {
		m.t.Fatalf("the proposal gave %v; written: %t", err, m.safeMode())
	}
}

func TestCommandsFromAStepThatIsUndoneAreDropped(t *testing.T) {
	t.Parallel()
	for _, step := range []time.Duration{year, -year} {
		m := form(t, 1)[0]
		<-m.serveTerm()
		m.whenGreeted(func() []command.Command { m.setClock(0); return nil })
		m.setClock(step)
		_, err := m.propose(marker)
		m.wantDropped(err)
		wantAbout(t, "the time to plan on", m.Now(), 0)

		_, err = m.propose(marker)
		must(t, err)
		wantAbout(t, "the next entry's time", m.lastEntryAt(), 0)
	}
}

func TestCommandsThatWaitedOnAWrongClockForTheTermAreDropped(t *testing.T) {
	t.Parallel()
	m, proposed := form(t, 1)[0], make(chan struct{})
	var first sync.Once
	m.Clock = func() time.Time {
		now := time.Now()
		first.Do(func() { now = now.Add(year); close(proposed) })
		return now
	}
	result := make(chan error)
	go func() {
		_, err := m.propose(marker)
		result <- err
	}()
	<-proposed
	m.serveTerm()
	m.wantDropped(<-result)
}

func TestPlannersFollowAStepOnlyOnceItIsBorneOut(t *testing.T) {
	t.Parallel()
	m := form(t, 1)[0]
	<-m.serveTerm()
	m.setClock(year)
	wantAbout(t, "the time just after the step", m.Now(), 0)
	await(t, "the step is followed, with nothing proposed", func() bool { return time.Until(m.Now()) > year/2 })
}

func TestCommandsFromBeforeAStepIsBorneOutAreDropped(t *testing.T) {
	t.Parallel()
	m := form(t, 1)[0]
	<-m.serveTerm()
	m.setClock(-year)
	_, err := m.propose(marker)
	m.wantDropped(err)
	_, err = m.propose(marker)
	must(t, err)
	wantAbout(t, "the next entry's time", m.lastEntryAt(), -year)
}

func TestALeaderWhoseClockIsWrongWritesNothingAndHandsOver(t *testing.T) {
	t.Parallel()
	for _, when := range []string{"at its election", "as leader"} {
		t.Run(when, func(t *testing.T) {
			t.Parallel()
			m := form(t, 3)[0]
			if when == "as leader" {
				<-m.serveTerm()
				m.setClock(year)
				m.Now()
			} else {
				m.setClock(year)
				m.serveTerm()
			}
			await(t, "it has handed over", func() bool { return !m.leads() })
			if at := m.lastEntryAt(); time.Until(at) > time.Hour {
				t.Errorf("it wrote an entry at %s", at)
			}
		})
	}
}

func TestAHandoverThatSucceedsIsNotLoggedAsFailed(t *testing.T) {
	t.Parallel()
	m := form(t, 3)[0]
	var log strings.Builder
	m.Logger = slog.New(slog.NewTextHandler(&log, nil))
	m.setClock(year)
	// The term ends while the handover waits for the next leader.
	ctx, endTerm := context.WithCancel(t.Context())
	_, changed := m.Raft.Leader()
	go func() { <-changed; endTerm() }()
	if m.verifyClock(ctx); strings.Contains(log.String(), context.Canceled.Error()) {
		t.Errorf("it logged:\n%s", &log)
	}
}

func TestTheReferenceClockIsTheMedianVotersOrTheEarlierOfTwo(t *testing.T) {
	voter := func(node string, ahead time.Duration) greeting {
		return greeting{node: node, voter: true, ahead: ahead}
	}
	worker := greeting{node: "worker", ahead: -year}
	for want, heard := range map[string][]greeting{
		"median":  {voter("fast", year), voter("slow", -year), voter("median", 0)},
		"earlier": {voter("later", 0), voter("earlier", -year)},
		"voter":   {worker, voter("voter", 0), worker},
	} {
		if got := referenceClock(heard).node; got != want {
			t.Errorf("the reference is %s, want %s", got, want)
		}
	}
}
