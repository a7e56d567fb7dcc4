package workflow

import (
	"math"
	"strings"
	"testing"
)

func TestUsersAndContainersAreValidated(t *testing.T) {
	mounts := func(texts ...string) Task { return Task{Container: &Container{Image: "etl", Mounts: texts}} }
	image := func(name string) Task { return Task{Container: &Container{Image: name}} }
	for _, c := range []struct {
		want string
		task Task
	}{
		{"", Task{User: "www-data", Container: &Container{Image: "etl:2027.03", Memory: "512 mb", CPUs: 0.25}}},
		{"", image("registry.example.com:5000/team/etl:v1@sha256:0a1b")},
		{"", mounts("/a b:/in:ro", "/a b:/out:rw")},
		{"not the name or number of a user", Task{User: "etl:root"}},
		{"not the name of an image", image("")},
		{"not the name of an image", image("--privileged")},
		{"false is no image", image("false")},
		{"not the name of an image", image("dir:secrets")},
		{"not a size", Task{Container: &Container{Image: "etl", Memory: "512"}}},
		{"give a number", Task{Container: &Container{Image: "etl", CPUs: math.NaN()}}},
		{"write a mount as", mounts("/srv")},
		{"not an absolute path", mounts("volume:/in")},
		{"neither ro nor rw", mounts("/srv:/in:z")},
		{"holds a comma", mounts("/srv:/in,source=/")},
		{"nothing can be mounted", mounts("/srv:/in/../.reprise/init")},
		{"already", mounts("/a:/in", "/b:/in/")},
	} {
		c.task.Name, c.task.Command = "t", &Command{Shell: "true"}
		err := (&Workflow{Name: "w", Tasks: []Task{c.task}}).Validate()
		if (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%+v: got %v, want %q", c.task.Container, err, c.want)
		}
	}
}
