package examples_test

import (
	"io/fs"
	"testing"

	"github.com/reprise/reprise/examples"
	"github.com/reprise/reprise/workflow"
)

func TestTheExamplesAreOneValidBundle(t *testing.T) {
	names, err := fs.Glob(examples.Files, "*.yaml")
	if err != nil || len(names) == 0 {
		t.Fatalf("found %v: %v", names, err)
	}
	var all workflow.Bundle
	for _, name := range names {
		data, err := examples.Files.ReadFile(name)
		if err != nil {
			t.Fatal(err)
		}
		bundle, err := workflow.Parse(name, data)
		if err == nil {
			err = all.Add(bundle)
		}
		if err != nil {
			t.Error(err)
		}
	}
}
