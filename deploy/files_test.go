// Package deploy_test checks the deployment files against the product.
package deploy_test

import (
	"bytes"
	"io"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/reprise/reprise/internal/cli"
	"github.com/reprise/reprise/internal/exec/supervisor"
	"github.com/reprise/reprise/internal/server/node/nodetest"
)

func TestMain(m *testing.M) {
	supervisor.MainIfRequested()
	os.Exit(m.Run())
}

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// requireAll checks that text holds the first group of each match of pattern in a file.
func requireAll(t *testing.T, text, file, pattern, prefix string) {
	t.Helper()
	matches := regexp.MustCompile(pattern).FindAllStringSubmatch(read(t, file), -1)
	if len(matches) == 0 {
		t.Errorf("nothing in %s matches %s", file, pattern)
	}
	for _, match := range matches {
		if !regexp.MustCompile(regexp.QuoteMeta(prefix+match[1]) + `[^\w-]`).MatchString(text) {
			t.Errorf("%s uses %s, which the server does not have", file, match[1])
		}
	}
}

func TestAlertsAndDashboardUseMetricsThatExist(t *testing.T) {
	url := nodetest.Start(t).URL()
	var said bytes.Buffer
	measured := strings.NewReader("{name: w, metrics: true, deadline: {success_within: 1h}, tasks: [{name: a, command: echo}]}")
	if code := cli.Run(t.Context(), []string{"apply", "-f", "-", "--server", url}, measured, &said, &said); code != 0 {
		t.Fatal(said.String())
	}
	response, err := http.Get(url + "/metrics")
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	metrics, err := io.ReadAll(response.Body)
	if err != nil {
		t.Fatal(err)
	}
	for _, file := range []string{"prometheus/alerts.yaml", "grafana/dashboard.json"} {
		requireAll(t, string(metrics), file, `\b((?:reprise|process)_\w+)`, "\n")
		requireAll(t, string(metrics), file, `state=\\?"(\w+)`, `state="`)
	}
}

func TestDeploymentsUseFlagsThatExist(t *testing.T) {
	var help bytes.Buffer
	if code := cli.Run(t.Context(), []string{"server", "--help"}, strings.NewReader(""), &help, &help); code != 0 {
		t.Fatal(help.String())
	}
	requireAll(t, help.String(), "kubernetes/reprise.yaml", `- --([a-z-]+)=`, "--")
	requireAll(t, help.String(), "systemd/reprise.service", `ExecStart=.* --([a-z-]+)`, "--")
}
