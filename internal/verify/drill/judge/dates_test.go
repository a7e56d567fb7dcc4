package judge

import "testing"

// dated is a night on which a and b ran, and then what waits for both and what both trigger.
func dated() *story {
	s := &story{History: History{Horizon: at(10)}}
	for i, spec := range []Spec{{Name: "a"}, {Name: "b"}, {Name: "waiter", Needs: []string{"a", "b"}}, {Name: "all", Needs: []string{"a", "b"}, Gathers: true}} {
		spec.Tasks = []string{"t"}
		s.Workflows = append(s.Workflows, Workflow{Spec: spec})
		s.run(spec.Name, float64(i))
	}
	return s
}

func TestEachBreachOfADependencyIsFound(t *testing.T) {
	if verdict := Judge(dated().History); len(verdict.Violations) > 0 {
		t.Fatal(verdict.Violations)
	}
	for _, test := range []struct {
		name   string
		want   Rule
		breach func(*story)
	}{
		{"a wait passes too soon", Early, func(s *story) { s.execution("waiter@2", "t").Started = at(0.5) }},
		{"a wait passes on another date's success", Early, func(s *story) { s.execution("waiter@2", "t").Date = "2027-03-02" }},
		{"the trigger fires too soon", Early, func(s *story) { s.execution("all@3", "t").Started = at(0.5) }},
		{"the trigger fires twice", Doubled, func(s *story) { s.run("all", 4) }},
		{"the trigger never fires", Lost, func(s *story) { s.erase("all", 3) }},
	} {
		s := dated()
		test.breach(s)
		if violations := Judge(s.History).Violations; len(violations) == 0 || violations[0].Rule != test.want {
			t.Errorf("%s: got %v, want %s", test.name, violations, test.want)
		}
	}
}
