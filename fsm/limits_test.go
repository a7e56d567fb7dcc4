package fsm

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/reprise/reprise/internal/limits"
)

// pinnedLimits are part of the format: replicas that disagreed on one would part, and a stored log
// would replay to another state. To change one, make it a rule of a new format in format.go.
var pinnedLimits = map[string]bool{
	"Workflows":          limits.Workflows == 2_000_000,
	"Calendars":          limits.Calendars == 10_000,
	"PersonSessions":     limits.PersonSessions == 10,
	"Pools":              limits.Pools == 10_000,
	"TasksPerWorkflow":   limits.TasksPerWorkflow == 10_000,
	"ChildNesting":       limits.ChildNesting == 16,
	"LiveRuns":           limits.LiveRuns == 200_000,
	"TasksAwaitingSlot":  limits.TasksAwaitingSlot == 100_000,
	"ArrivalDays":        limits.ArrivalDays == 14,
	"ArrivalRuns":        limits.ArrivalRuns == 250_000,
	"WorkflowMarks":      limits.WorkflowMarks == 2_000_000,
	"Marks":              limits.Marks == 10_000_000,
	"ReportedFiles":      limits.ReportedFiles == 256,
	"ReportedMarks":      limits.ReportedMarks == 20_000,
	"QueuedRuns":         limits.QueuedRuns == 100,
	"WaitingRuns":        limits.WaitingRuns == 1_000,
	"CatchUpSpans":       limits.CatchUpSpans == 1_000,
	"CatchUpParallel":    limits.CatchUpParallel == 8,
	"SkipRecords":        limits.SkipRecords == 100,
	"AttemptsKept":       limits.AttemptsKept == 1_000,
	"EventsPerRun":       limits.EventsPerRun == 1_000,
	"DefaultHistoryRuns": limits.DefaultHistoryRuns == 1_000,
	"DefaultHistoryAge":  limits.DefaultHistoryAge == 30*24*time.Hour,
	"HistoryBytes":       limits.HistoryBytes == 96<<20,
	"Outbox":             limits.Outbox == 10_000,
	"DeliveryAttempts":   limits.DeliveryAttempts == 20,
	"IdempotencyKeys":    limits.IdempotencyKeys == 100_000,
	"IdempotencyAge":     limits.IdempotencyAge == 24*time.Hour,
	"Terms":              limits.Terms == 50,
	"ClockSkew":          limits.ClockSkew == 5*time.Second,
	"LongestBackoff":     limits.LongestBackoff == 5*time.Minute,
	"LeastInterval":      limits.LeastInterval == 100*time.Millisecond,
	"APITokens":          limits.APITokens == 10_000,
	"TokenFolders":       limits.TokenFolders == 100,
	"AuditChanges":       limits.AuditChanges == 50_000,
	"AuditRefusals":      limits.AuditRefusals == 5_000,

	// From format 2 on.
	"Folders":               limits.Folders == 10_000,
	"RevisionsKept":         limits.RevisionsKept == 50,
	"WorkflowRevisionBytes": limits.WorkflowRevisionBytes == 16<<20,
	"RevisionBytes":         limits.RevisionBytes == 64<<20,

	"Agents":              limits.Agents == 5_000,
	"AgentsPerToken":      limits.AgentsPerToken == 1_000,
	"AgentAttemptsKept":   limits.AgentAttemptsKept == 1_000,
	"AgentProfileBytes":   limits.AgentProfileBytes == 16<<10,
	"LongestAgentLease":   limits.LongestAgentLease == time.Hour,
	"LeastLease":          limits.LeastLease == 3*time.Second,
	"Slots":               limits.Slots == 10_000,
	"NodeIDBytes":         limits.NodeIDBytes == 64,
	"CheckpointBytes":     limits.CheckpointBytes == 16<<10,
	"OutputValues":        limits.OutputValues == 100,
	"OutputValuesBytes":   limits.OutputValuesBytes == 64<<10,
	"ListBytes":           limits.ListBytes == 2<<20,
	"TailBytes":           limits.TailBytes == 2<<10,
	"KeptFiles":           limits.KeptFiles == 1_000,
	"KeptNamesBytes":      limits.KeptNamesBytes == 64<<10,
	"KeptFilesPerRun":     limits.KeptFilesPerRun == 10_000,
	"RepairsKept":         limits.RepairsKept == 20,
	"MessageBytes":        limits.MessageBytes == 2<<10,
	"LiveBytes":           limits.LiveBytes == 256<<20,
	"LiveMostBytes":       limits.LiveMostBytes == 384<<20,
	"WorkflowLiveBytes":   limits.WorkflowLiveBytes == 64<<20,
	"WorkflowMostBytes":   limits.WorkflowMostBytes == 128<<20,
	"ChildLiveBytes":      limits.ChildLiveBytes == 16<<20,
	"LeastChildLiveBytes": limits.LeastChildLiveBytes == 1<<20,
	"SlotsPerReserved":    limits.SlotsPerReserved == 8,
	"FileWaits":           limits.FileWaits == 2_000,
	"Steps":               limits.Steps == 50_000,
	"WorkflowSteps":       limits.WorkflowSteps == 5_000,
	"OutboxBytes":         limits.OutboxBytes == 64<<20,
	"WorkflowOutboxBytes": limits.WorkflowOutboxBytes == 16<<20,
	"ItemsPerRun":         limits.ItemsPerRun == 50_000,
	"ItemsAtOnce":         limits.ItemsAtOnce == 1_000,
	"DateMemoryDays":      limits.DateMemoryDays == 400,
	"OpenDates":           limits.OpenDates == 1_000,
	"DateStretches":       limits.DateStretches == 1_000,
	"DatedEventBytes":     limits.DatedEventBytes == 64<<20,
	"FolderEventBytes":    limits.FolderEventBytes == 16<<20,
	"MissedNoticePeriod":  limits.MissedNoticePeriod == time.Hour,
}

func TestTheLimitsThatApplyReadsArePinned(t *testing.T) {
	notReadByApply := []string{"CalendarNotice", "RecentChanges", "ArchiveBatchRuns", "ArchiveBatchBytes", "CarriedBytes"}
	files, err := filepath.Glob("*.go")
	if err != nil {
		t.Fatal(err)
	}
	for _, file := range files {
		source, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		for _, use := range regexp.MustCompile(`\blimits\.([A-Z]\w*)`).FindAllSubmatch(source, -1) {
			if name := string(use[1]); !pinnedLimits[name] && !slices.Contains(notReadByApply, name) && !strings.HasSuffix(file, "_test.go") {
				t.Errorf("%s reads the limit %s, which has changed or is not among pinnedLimits", file, name)
			}
		}
	}
}

func TestTheStateMachinesOwnFiguresArePinned(t *testing.T) {
	got := [...]int64{
		defaultMaxRecoveries, int64(defaultRecoveryDelay), expiriesPerEntry, timersPerWake, callsPerRelease, stepsPerRun, looksPerStep,
		bytesPerRun, bytesPerTask, bytesPerAttempt, bytesPerFailure, bytesPerMap, bytesPerValue, bytesPerItem, itemsPerStep,
		bytesPerRevision,
	}
	if want := [...]int64{5, 1e9, 2_000, 1_000, 8, 8, 16, 500, 220, 130, 500, 300, 40, 60, 4, 200}; got != want {
		t.Errorf("they are %v, and the format has %v", got, want)
	}
}
