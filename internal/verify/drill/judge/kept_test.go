package judge

import "testing"

func TestKeptFilesOutputAndPoolsAreJudged(t *testing.T) {
	for _, test := range []struct {
		name, want string
		change     func(*story)
	}{
		{"nothing is amiss", "[]", func(*story) {}},
		{"the file is gone", "[lost file or output]", func(s *story) { s.record("w", "w@1").KeptFile = "" }},
		{"the file is another attempt's", "[lost file or output]", func(s *story) { s.record("w", "w@1").KeptFile = "w@1 9\n" }},
		{"the output is cut short", "[lost file or output]", func(s *story) { s.record("w", "w@1").Output = "w@1" }},
		{"the output went with a disk", "[]", func(s *story) { s.record("w", "w@1").Output, s.DisksIntact = "", false }},
		{"two runs hold the pool", "[overlapping attempts]", func(s *story) { s.execution("w@1", "read").AliveAt = at(2.05) }},
	} {
		spec := Spec{Name: "w", Pooled: true, Keeps: true, Tasks: []string{"write", "read"}}
		s := &story{History: History{Horizon: at(10), DisksIntact: true, Workflows: []Workflow{{Spec: spec}}}}
		for i, left := range []string{"w@1 10\n", "w@2 30\n"} {
			run := s.run("w", float64(i+1))
			run.KeptFile, run.Output = left, left
		}
		test.change(s)
		if got := brokenRules(s); got != test.want {
			t.Errorf("%s: got %s, want %s", test.name, got, test.want)
		}
	}
}
