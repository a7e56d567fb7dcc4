package importer

import (
	"strings"
	"testing"

	"github.com/reprise/reprise/workflow"
)

func TestNamesAreValidAndApart(t *testing.T) {
	if got := Name("Dépôt Nord (alt)"); got != "Depot_Nord_alt" {
		t.Errorf("got %q", got)
	}
	seen := map[string]bool{}
	for _, text := range []string{"", "..", "売上", "在庫", strings.Repeat("a", 200), strings.Repeat("a", 201)} {
		name := Name(text)
		if err := workflow.CheckName(name); err != nil || seen[name] {
			t.Errorf("%q became %q: %v", text, name, err)
		}
		seen[name] = true
	}
}

func TestFindParamTakesPowerCenterNames(t *testing.T) {
	w := &workflow.Workflow{Params: map[string]workflow.Param{"Batch_start": {}, "pc_HOME": {}, "PMRootDir": {}, "a__b__N": {}}}
	for path, want := range map[string]string{"$$BATCH": "Batch_start", "$$home": "pc_HOME", "$PMRootDir": "PMRootDir", "$$n a b": "a__b__N", "$$n": ""} {
		words := strings.Fields(path)
		if got, _ := FindParam(w, words[0], words[1:]...); got != want {
			t.Errorf("%s: got %q, want %q", path, got, want)
		}
	}
}

func TestTaskName(t *testing.T) {
	for source, want := range map[string]string{"LD_Sales": "pc_LD_Sales", "REPRISE": "pc_REPRISE", "DYLD.pre": "pc_DYLD.pre", "LDAP sync": "LDAP_sync", "ld_x": "ld_x"} {
		if got := TaskName(source); got != want {
			t.Errorf("TaskName(%q) = %q, want %q", source, got, want)
		}
	}
}
