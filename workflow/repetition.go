package workflow

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/reprise/reprise/internal/limits"
)

// ForEach runs a task once for each item of a list.
type ForEach struct {
	Items Items `json:"items"`
	// As is the item's name in the environment and in templates. The default is "item".
	As string `json:"as,omitempty"`
	// Limit is how many items may be under way at once. The default, 1,000, is also the most.
	Limit int `json:"limit,omitempty"`
}

// Variable returns As, or its default.
func (f *ForEach) Variable() string { return cmp.Or(f.As, "item") }

// Items is a list of texts. In a file it is a list, for List, or a string, for Expression.
type Items struct {
	List []string `json:"list,omitempty"`
	// Expression gives the list when the task is due. Without it, List is used, even if it is empty.
	Expression string `json:"expression,omitempty"`
}

// MarshalJSON implements json.Marshaler.
func (i Items) MarshalJSON() ([]byte, error) { return marshalForm(i) }

// UnmarshalJSON implements json.Unmarshaler.
func (i *Items) UnmarshalJSON(data []byte) error { return unmarshalForm(data, i) }

// Poll repeats a command or a request, within one attempt, until it succeeds.
type Poll struct {
	// Every is the pause between the end of one try and the start of the next.
	Every Duration `json:"every"`
	// Until is a condition that a try which succeeded must also meet. It reads that try as self.
	Until string `json:"until,omitempty"`
}

func (v *validator) checkForEach(at place, t *Task) {
	each := t.ForEach
	if each == nil {
		return
	}
	items := at.key("items")
	if each.Items.Expression != "" && len(each.Items.List) > 0 {
		v.failf(items, "give either a list or an expression")
	} else if each.Items.Expression != "" {
		err := v.declared.CheckList(each.Items.Expression)
		if err != nil && !strings.ContainsAny(each.Items.Expression, "(.[") {
			err = fmt.Errorf("%w; text is read as an expression, so write a fixed list as [eu, us]", err)
		}
		v.check(items, err)
	}
	v.atMost(items, len(each.Items.List), limits.ItemsPerRun, "items")
	for i, item := range each.Items.List {
		v.atMost(items.item(i), len(item), limits.ValueBytes, "bytes")
	}
	v.between(at.key("limit"), each.Limit, 0, limits.ItemsAtOnce)
	name := each.Variable()
	v.checkValueName(at.key("as"), name)
	v.checkUnused(at.key("as"), name)
	if v.inEnv(t, name) || slices.Contains(t.Secrets, name) {
		v.failf(at.key("as"), "%q collides with the entry of that name in env or secrets", name)
	}
}

func (v *validator) checkPoll(at place, t *Task) {
	if t.Poll == nil {
		return
	}
	if time.Duration(t.Poll.Every) < limits.LeastInterval {
		v.failf(at.key("every"), "give the pause between two tries, of at least %s", limits.LeastInterval)
	}
	if t.Poll.Until == "" {
		return
	}
	v.check(at.key("until"), v.declared.CheckUntil(t.Poll.Until))
	if len(t.Keep) > 0 {
		v.failf(at.key("until"), "a task with `until` cannot `keep` files; let the command fail until it is done, or keep them in the next task")
	}
}
