package judge

import "fmt"

// checkKept requires what the first task left behind to be that of the attempt which succeeded.
// Each attempt writes its run and its fencing token to the file that it keeps, and prints them.
func (h *hearing) checkKept() {
	for _, run := range h.Runs {
		if !h.Keeps || run.State != "succeeded" {
			continue
		}
		want := fmt.Sprintln(run.ID, run.Successes[h.Tasks[0]])
		if run.KeptFile != want {
			h.await(LostFile, run.ScheduledAt, "the file that run %s kept reads %q, and not %q", run.ID, run.KeptFile, want)
		}
		if h.history.DisksIntact && run.Output != want {
			h.await(LostFile, run.ScheduledAt, "the output of run %s reads %q, and not %q", run.ID, run.Output, want)
		}
	}
}
