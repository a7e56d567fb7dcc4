package importer

import (
	"fmt"
	"hash/crc32"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/workflow"
)

var (
	notInName    = regexp.MustCompile(`[^\w.-]+`)
	notInValue   = regexp.MustCompile(`\W`)
	reservedTask = regexp.MustCompile(`^(LD|DYLD|REPRISE)([_.-]|$)`)
	// claimed matches what a user's variable must not be called: the names that Reprise
	// reserves, those that a shell relies on, and those of $PM and $Param values.
	claimed = regexp.MustCompile(`(?i)^((PATH|HOME|USER|LOGNAME|SHELL|IFS|PWD|OLDPWD|PPID|UID|LANG|TZ|TMPDIR|ENV|CDPATH|OPTIND)$|(LD|DYLD|LC|REPRISE|PC)_|PM|PARAM|\d|$)`)
)

// Name returns a valid name for a folder, workflow or task: "Sales Data Mart" becomes
// "Sales_Data_Mart". It depends on the text alone, and keeps a name that is valid.
// Accents are removed. A name that loses letters, or is cut, ends in a hash of the text.
func Name(text string) string {
	if workflow.CheckName(text) == nil {
		return text
	}
	var lossy bool
	plain := strings.Map(func(r rune) rune {
		if unicode.Is(unicode.Mn, r) {
			return -1
		}
		lossy = lossy || r > unicode.MaxASCII && !unicode.IsSpace(r)
		return r
	}, norm.NFD.String(text))
	name := strings.TrimLeft(strings.Trim(notInName.ReplaceAllString(plain, "_"), "_"), ".-")
	if lossy || name == "" || len(name) > limits.NameBytes {
		return withHash(name, norm.NFC.String(text))
	}
	return name
}

// TaskName is Name for a PowerCenter task. One whose outputs would have reserved names
// gets a prefix: LD_Sales is pc_LD_Sales.
func TaskName(source string) string {
	name := Name(source)
	if reservedTask.MatchString(name) {
		return Name("pc_" + name)
	}
	return name
}

func withHash(name, source string) string {
	hash := fmt.Sprintf("_%08x", crc32.ChecksumIEEE([]byte(source)))
	return name[:min(len(name), limits.NameBytes-len(hash))] + hash
}

// ValueName returns the name of the parameter or variable for a PowerCenter name, which
// is its own without the dollar signs: $$Batch is Batch, and $PMRootDir is PMRootDir.
// One that would hide something else gets a prefix: $$HOME is pc_HOME.
func ValueName(source string) string {
	bare, user := strings.CutPrefix(source, "$$")
	name := notInValue.ReplaceAllString(Name(strings.TrimPrefix(bare, "$")), "_")
	if user && claimed.MatchString(name) {
		name = "pc_" + name
	}
	return shortened(name)
}

// StartName names the parameter that holds the start value of a variable that tasks
// assign: Batch_start for the variable Batch.
func StartName(variable string) string { return shortened(variable + "_start") }

// WorkletName names the parameter through which a workflow sets a parameter of one of
// its worklets: wl_Load__Batch.
func WorkletName(worklet, param string) string {
	return shortened(ValueName("$$"+worklet) + "__" + param)
}

// SessionName names the parameter that holds one session's value of a parameter that
// others use too: s_Load__InputFile.
func SessionName(task, param string) string { return WorkletName(task, param) }

func shortened(name string) string {
	if len(name) > limits.NameBytes {
		return withHash(name, strings.ToLower(name))
	}
	return name
}

// FileParam is the parameter in which a workflow names its own parameter file.
const FileParam = "PMParameterFile"

// FindParam returns the parameter of an imported workflow that a parameter file sets
// with a PowerCenter name such as $$Batch, in any letter case. The worklets, outermost
// first, are those of the section's heading.
func FindParam(w *workflow.Workflow, source string, worklets ...string) (name string, found bool) {
	declared := slices.Sorted(maps.Keys(w.Params))
	for _, wanted := range []string{ValueName(source), StartName(ValueName(source))} {
		for _, worklet := range slices.Backward(worklets) {
			wanted = WorkletName(worklet, wanted)
		}
		if i := slices.IndexFunc(declared, func(name string) bool { return strings.EqualFold(name, wanted) }); i >= 0 {
			return declared[i], true
		}
	}
	return "", false
}

// Value respells a value as PowerCenter writes it for a parameter of the given type. Only
// times differ: they are MM/DD/YYYY, with or without a time of day, on the zone's clock.
// Other text is returned as it is, for the parameter to judge.
func Value(kind workflow.ValueType, text string, zone *time.Location) string {
	if kind == workflow.TypeTime {
		for _, layout := range []string{"1/2/2006 15:04:05", "1/2/2006 15:04", "1/2/2006", "1/2/06 15:04:05", "1/2/06"} {
			if t, err := time.ParseInLocation(layout, strings.TrimSpace(text), zone); err == nil {
				return t.UTC().Format(time.RFC3339Nano)
			}
		}
	}
	return text
}
