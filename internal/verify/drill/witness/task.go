package witness

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"time"
)

const (
	beatInterval = 50 * time.Millisecond
	released     = "released"
)

// headerOf names the header in which an HTTP task sends what a command finds in a variable.
var headerOf = map[string]string{
	"REPRISE_WORKFLOW":        "Reprise-Workflow",
	"REPRISE_RUN_ID":          "Reprise-Run-Id",
	"REPRISE_TASK":            "Reprise-Task",
	"REPRISE_ATTEMPT":         "Reprise-Attempt",
	"REPRISE_SCHEDULED_AT":    "Reprise-Scheduled-At",
	"REPRISE_DATE":            "Reprise-Date",
	"REPRISE_NODE":            "Reprise-Node",
	"REPRISE_FENCING_TOKEN":   "Reprise-Fencing-Token",
	"REPRISE_IDEMPOTENCY_KEY": "Idempotency-Key",
}

// Work is the body of a command task. It reports to the witness at url for that long or,
// if the duration is zero, for as long as the witness holds it.
func Work(ctx context.Context, url string, duration time.Duration) error {
	id, err := report(ctx, url+"/start")
	if err != nil {
		return err
	}
	for began, done := time.Now(), false; !done; {
		time.Sleep(beatInterval)
		answer, err := report(ctx, url+"/beat/"+id)
		if err != nil {
			return err
		}
		done = answer == released
		if duration > 0 {
			done = time.Since(began) >= duration
		}
	}
	_, err = report(ctx, url+"/end/"+id)
	return err
}

func report(ctx context.Context, url string) (string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, nil)
	if err != nil {
		return "", err
	}
	for variable, header := range headerOf {
		// With an Idempotency-Key the transport may send a request twice, but only on a
		// reused connection, so never the start.
		request.Header.Set(header, os.Getenv(variable))
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		return "", fmt.Errorf("the witness answered %s: %s", response.Status, answer)
	}
	return string(answer), err
}
