package witness

import (
	"testing"
	"time"
)

func listenAsTask(t *testing.T) *Witness {
	t.Helper()
	for variable := range headerOf {
		t.Setenv(variable, "7")
	}
	t.Setenv("REPRISE_SCHEDULED_AT", "2027-03-01T09:00:00.25Z")
	w, err := Listen("127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(w.Close)
	return w
}

func TestBeatProvesLifeOnlyAtTheReportBefore(t *testing.T) {
	w := listenAsTask(t)
	id, err := report(t.Context(), w.URL+"/start")
	if err != nil {
		t.Fatal(err)
	}
	killed := time.Now()
	for _, wantAlive := range []bool{false, true} { // the first beat may have been on its way
		if _, err := report(t.Context(), w.URL+"/beat/"+id); err != nil {
			t.Fatal(err)
		}
		if e := w.Executions(time.Time{})[0]; e.AliveAt.After(killed) != wantAlive || e.Finished || e.Token != 7 {
			t.Errorf("got %+v, want alive after %s to be %v", e, killed, wantAlive)
		}
	}
}

func TestNextHoldDoesNotKeepAnEarlierTask(t *testing.T) {
	w := listenAsTask(t)
	release, ended := w.Hold(), make(chan error)
	go func() { ended <- Work(t.Context(), w.URL, 0) }()
	for beating := false; !beating; time.Sleep(time.Millisecond) {
		seen := w.Executions(time.Time{})
		beating = len(seen) > 0 && seen[0].AliveAt.After(seen[0].Started)
		if beating && seen[0].Finished {
			t.Fatal("a held task finished")
		}
	}
	release()
	w.Hold()
	if err := <-ended; err != nil || !w.Executions(time.Time{})[0].Finished {
		t.Errorf("the task did not finish: %v", err)
	}
}
