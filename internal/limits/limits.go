// Package limits states every bound on size, nesting and rate in one place.
//
// The state machine reads the limits in the State group, so nodes that disagree on
// one would diverge: changing any of those needs a new command version.
package limits

import "time"

// Definitions.
const (
	FileBytes           = 32 << 20
	WorkflowBytes       = 4 << 20
	FolderBytes         = 64 << 10
	InheritedBytes      = 64 << 20 // that defaults and folders add to the workflows of one apply
	DiffNames           = 100      // runs or workflows in each list of a diff
	DocumentsPerApply   = 20_000
	DocumentNesting     = 32
	DocumentValues      = 1_000_000 // after aliases are expanded
	TasksPerWorkflow    = 10_000
	LinksPerWorkflow    = 100_000
	NameBytes           = 128
	ExpressionBytes     = 16 << 10
	ValuesPerWorkflow   = 1_000 // parameters and variables together
	ValueBytes          = 16 << 10
	Retries             = 100
	Recoveries          = 100
	Notifications       = 16
	ExceptCalendars     = 20
	ExceptEntries       = 10_000
	LeastInterval       = 100 * time.Millisecond
	LongestDuration     = 10 * 366 * 24 * time.Hour
	AtInThePast         = time.Minute
	CronCache           = 10_000 // parsed expressions that a node keeps
	PreviewTimes        = 1_000
	BackfillOccurrences = 100_000
)

// State.
const (
	Workflows           = 2_000_000
	Calendars           = 10_000
	Pools               = 10_000
	Folders             = 10_000 // that have a document
	ChildNesting        = 16
	LiveRuns            = 200_000
	LiveBytes           = 256 << 20 // of memory, estimated, for the live runs; no run is made beyond it
	LiveMostBytes       = 384 << 20 // a run that grows beyond it fails
	WorkflowLiveBytes   = 64 << 20  // the same two for one workflow's runs with their children
	WorkflowMostBytes   = 128 << 20
	ChildLiveBytes      = 16 << 20 // for one workflow's children; each further depth has half
	LeastChildLiveBytes = 1 << 20
	SlotsPerReserved    = 8      // of so many slots of a node, no one workflow takes the last
	FileWaits           = 2_000  // of one workflow on one node
	Steps               = 50_000 // changes to tasks, or their like, after which an entry puts work off
	WorkflowSteps       = 5_000
	TasksAwaitingSlot   = 100_000 // in format 1
	QueuedRuns          = 100     // for one workflow, under overlap: queue
	WaitingRuns         = 1_000   // for one workflow: children and triggered runs
	CatchUpSpans        = 1_000
	CatchUpParallel     = 8 // for one workflow, under overlap: allow
	SkipRecords         = 100
	DefaultHistoryRuns  = 1_000
	DefaultHistoryAge   = 30 * 24 * time.Hour
	HistoryRuns         = 100_000  // for one workflow
	HistoryBytes        = 96 << 20 // of memory, estimated, for the ended runs that are not in the archive
	MessageBytes        = 2 << 10  // of a cause, or of what an attempt ended with
	AttemptsKept        = 1_000    // for one task
	EventsPerRun        = 1_000
	Outbox              = 10_000
	OutboxBytes         = 64 << 20
	WorkflowOutboxBytes = 16 << 20
	DeliveryAttempts    = 20
	IdempotencyKeys     = 100_000
	IdempotencyAge      = 24 * time.Hour
	Terms               = 50
	ClockSkew           = 5 * time.Second // between a leader and its peers
	MissedNoticePeriod  = time.Hour
	LongestBackoff      = 5 * time.Minute
)

// Revisions. The state machine reads them all.
const (
	RevisionsKept         = 50       // of one workflow, with the current one
	WorkflowRevisionBytes = 16 << 20 // of one workflow's earlier revisions, as they are stored
	RevisionBytes         = 64 << 20 // of those of all workflows
)

// Dates. The state machine reads those from DateMemoryDays on.
const (
	WaitDays           = 366 // before or after the run's date
	TriggerAll         = 1_000
	DaysAhead          = 366 // of a date that a request names
	CauseChain         = 100 // links that an explanation follows
	BackfillTimesShown = 1_000
	RerunBytes         = 4 << 20 // of the parameters and variables that one rerun carries
	RerunDates         = 10_000  // workflows that one rerun takes, each counted once for each date
	DateMemoryDays     = 400
	OpenDates          = 1_000 // that a workflow remembers as not having succeeded
	DateStretches      = 1_000 // of successes in those dates, with gaps between them
	DatedEventBytes    = 64 << 20
	FolderEventBytes   = 16 << 20
)

// Deadlines and the forecast.
const (
	DeadlineLookBack  = 7 * 24 * time.Hour // how old a deadline may be and still be reported, after an outage
	ForecastWorkflows = 50_000             // with all that they depend on
	ForecastTasks     = 1_000_000          // in all the runs of one forecast
	ForecastTimes     = 96                 // of one workflow on one date; of more, only the next and the last are taken
	ForecastDays      = 366                // how far from today its date may be
	ForecastChain     = 10                 // runs shown for one deadline
	NightForecast     = 5_000              // workflows that the view of a night forecasts, besides what they depend on
	NightItems        = 200                // workflows on one of its pages
	NightUpstream     = 200                // other workflows, on which those depend
	NightRuns         = 48                 // past runs of one workflow, and as many coming ones
)

// Attempts.
const (
	OutputBytes        = 8 << 20 // kept for one attempt
	OutputFolderBytes  = 2 << 30 // kept on one node, with copies
	TailBytes          = 2 << 10 // replicated for a failed attempt
	OutputValues       = 100
	OutputValuesBytes  = 64 << 10
	CheckpointBytes    = 16 << 10
	EnvironmentBytes   = 1 << 20
	EnvironmentOutputs = 60_000 // the kernel counts a pointer for each, beside its bytes
	OutputTasks        = 500    // latest tasks whose outputs a task is given, beside those that it needs
)

// Fan-out. The state machine reads the first two.
const (
	ItemsPerRun = 50_000  // with TasksPerWorkflow, below the 65,534 positions that a run can have
	ItemsAtOnce = 1_000   // of one task
	ListBytes   = 2 << 20 // the outputs of a task that may give a list
	ItemsListed = 20      // of each task, in a run's JSON
)

// The log.
const (
	EntryBytes        = 64 << 20  // reached only by one large apply in format 1
	ApplyPartBytes    = 256 << 10 // a larger apply takes several entries
	BatchBytes        = 1 << 20
	ProposalsInFlight = 256
	RecentChanges     = 1 << 15
)

// The API.
const (
	PageItems        = 1_000
	DefaultPageItems = 100
	RequestBytes     = 1 << 20 // any body but a definition
	QuorumWait       = 5 * time.Second

	PageParts           = 20_000  // tasks, attempts or dates; a page ends early once it has more
	PageScan            = 250_000 // entries that a filter looks at for one page
	ScanStep            = 2_000   // entries looked at under one hold of the state's lock
	IdempotencyKeyBytes = 255
	BodyWait            = time.Minute
	ApplyWait           = 2 * time.Minute
	LongPoll            = 5 * time.Minute
	StreamWriteWait     = 30 * time.Second
	OverviewItems       = 20
	RecentOutcomes      = 20
)

// Calendars.
const (
	CronBytes    = 1 << 10
	MomentBytes  = 128
	FirstYear    = 1900
	LastZoneYear = 2199 // the last for which a cluster stores the changes of a zone's clocks
	RepeatYears  = 10   // the longest period of a repeat
	RepeatDays   = 100  // entries of repeat.on

	CalendarNotice   = 30 * 24 * time.Hour // before a calendar's through, from which it is warned of
	HolidayFileBytes = 16 << 20
)

// Expressions, and the checks on a definition.
const (
	ExpressionNodes  = 2_000
	ExpressionMemory = 1_000_000     // in expr's own units, about one for each list item
	ExpressionSteps  = 100_000       // turns of all the loops in one evaluation
	StepWork         = 500_000_000   // for all the expressions of one task; a unit is about a nanosecond
	StepBytes        = WorkflowBytes // what one task assigns, or passes to a child
	TemplateBytes    = 16 << 20      // all the templates of one attempt, filled in
	ExpressionCache  = 16_384        // compiled programs
	ProblemsReported = 50
	TriggerChain     = 1_000 // workflows that each start the next
	// Triggers is the length of one workflow's list of them.
	Triggers      = 100
	ArgumentBytes = 128<<10 - 1 // the most that Linux passes in one argument
)

// What a node reads and keeps for its attempts.
const (
	OutputFiles       = 200_000
	OutputAge         = DefaultHistoryAge
	SecretBytes       = 64 << 10
	ResponseJSONBytes = 1 << 20 // a longer HTTP response gives no outputs but its status
	DeliveryTime      = 30 * time.Second
	CommandStart      = 30 * time.Second // for an exec that a file system holds up
	HungLookups       = 1_000            // of files, which their attempts have left behind
)

// Copies of output, and kept files. The state machine reads KeptFilesPerRun.
const (
	KeepPatternBytes  = 1 << 10
	KeepPatterns      = 100
	KeptFiles         = 1_000    // of one task
	KeptNamesBytes    = 64 << 10 // the names of those
	KeptBytes         = 16 << 30 // and their contents
	KeptFilesPerRun   = 10_000
	KeptFolderBytes   = 8 << 30     // on one node, of runs that have ended and cannot be recovered
	BlobCheckRate     = 16 << 20    // bytes a second, for the daily check
	CheckedFirstBytes = 64 << 20    // a larger file is checked as it is read
	ArchiveBacklog    = 4           // times OutputFolderBytes and OutputFiles, while the archive is down
	LeastBackupEvery  = time.Second // a backup is named for its second
	ArchivePartBytes  = 16 << 20    // held in memory of an upload to S3, which takes 10,000 parts
)

// Raft: its port, its members and its disk.
const (
	NodeIDBytes        = 64
	Members            = 1_000 // voters and workers together
	HandshakeBytes     = 1 << 20
	HandshakesInFlight = 256
	AppendBytes        = 4 << 20 // sent to a follower at once, unless one entry is larger
	SnapshotEntries    = 16_384  // applied before a snapshot is due
	SnapshotLogBytes   = 32 << 20
	TrailingEntries    = 10_240 // kept behind a snapshot for slow followers
	TrailingBytes      = 32 << 20
	DiskReserveBytes   = 32 << 20 // a node stops when its log has less room
	LogReserveBytes    = 96 << 20 // allocated beyond the end of the log
)

// Nodes.
const (
	LeastLease = 3 * time.Second
	Slots      = 10_000
	NodeLabels = 100
)

// Users and containers.
const (
	NodeGrants           = 500 // entries of --allow-user and --allow-containers together
	ImageBytes           = 512
	ContainerMounts      = 32
	MountPathBytes       = 1 << 10
	LeastContainerMemory = 16 << 20
	ContainerMemory      = 1 << 50
	LeastContainerCPUs   = 0.01
	ContainerCPUs        = 1024
	ContainerRemoval     = 15 * time.Second // for which a node waits on the engine
)

// Drills. Within these, the cluster's history keeps every run that the judge must see.
const (
	DrillFaults   = 500
	DrillDuration = time.Hour
)

// Access. The state machine reads the first four.
const (
	APITokens        = 10_000
	TokenFolders     = 100
	AuditChanges     = 50_000
	AuditRefusals    = 5_000 // kept apart, so that refusals cannot push changes out
	AuditTargetBytes = 300
	AuditNoteRate    = 20 // a second, for refused writes; a burst may be ten times that
	DefaultTokenLife = 90 * 24 * time.Hour
	SecretTokenLife  = 24 * time.Hour      // of a token that is signed with the cluster secret
	TokenRecheck     = time.Second         // how long a stream outlives its token
	SessionLife      = 30 * 24 * time.Hour // of a person who has signed in
	PersonSessions   = 10                  // a further one ends the oldest
	PersonBytes      = 254                 // of a person's name
	SignInRate       = 20                  // a second on each node; a burst may be ten times that
	ProviderWait     = 5 * time.Second     // for the OpenID provider, at each end of a sign-in
	SettingsBytes    = 1 << 20             // a configuration file, a certificate or a key
)

// What a node tells the outside.
const (
	MeasuredWorkflows = 2_000   // with metrics of their own
	UnloggedRuns      = 100_000 // whose lines wait for a slow log
)

// Sharing resources, and repair.
const (
	LockNameBytes   = 1 << 10
	OverlapKeyBytes = 256       // as it is written
	Priority        = 1_000_000 // either side of zero
	LockWaiters     = 100       // named in a list of locks
	RepairsKept     = 20        // on one task; the state machine reads it
	CommentBytes    = 1 << 10
	BulkOrders      = 250 // runs or schedules in one request
)

// Crontabs. Each job gets a copy of the settings.
const (
	CrontabBytes    = 1 << 20
	CrontabJobs     = 10_000
	CrontabSettings = 200
)

// PowerCenter exports.
const (
	ExportBytes       = 2 << 30
	ExportKeptBytes   = 256 << 20 // of the parts that describe workflows, in all files
	ExportTagBytes    = 8 << 20
	ExportNesting     = 64
	ExpressionNesting = 100
)

// PowerCenter parameter files.
const (
	ParamFileBytes  = 4 << 20
	ParamFileValues = 10_000 // in the sections that concern one workflow
)

// InspectedCommandBytes is the longest command whose shell syntax an import looks at.
const InspectedCommandBytes = 16 << 10

// File triggers and incoming webhooks. The state machine reads the first six.
const (
	ArrivalDays   = 14      // in one round of a workflow's marks; see model.Arrivals
	ArrivalRuns   = 250_000 // which also end a round
	WorkflowMarks = 2_000_000
	Marks         = 10_000_000
	ReportedFiles = 256 // in one command
	ReportedMarks = 20_000

	GlobBytes      = 4 << 10
	WatchedFiles   = 250_000 // that one glob matches on one node
	WatchedFolders = 10_000  // that it leads through
	FolderNames    = 1_000_000

	WebhookBytes       = 1 << 20
	SmallWebhookBytes  = 64 << 10
	LargeWebhooks      = 64 // that one node reads at once
	WebhookBodyWait    = 10 * time.Second
	WebhookSkew        = 5 * time.Minute
	WebhookRate        = 50 // signed deliveries a second, for one workflow on one node; a burst may be WaitingRuns
	WebhookLimiters    = 10_000
	WebhookRefusalRate = 20 // a second on one node; a burst may be ten times that
)

// Mail and webhooks.
const (
	MailRecipients     = 1000      // of one email, after lists in values are expanded
	MailSubjectLetters = 2000      // a longer subject is cut, since servers refuse a large header
	RetryAfter         = time.Hour // the longest pause that a webhook can ask for
)

// The archive of ended runs.
const (
	ArchiveBatchRuns  = 1_000
	ArchiveBatchBytes = 16 << 20 // of memory, estimated
	CarriedBytes      = 32 << 20 // of archived runs, in the command that restarts one
	LeastHistorySize  = 1 << 20
	Tags              = 32 // of one workflow
	OwnerLetters      = 200
	FilterValues      = 100 // of one filter of runs
)

// Agents. The state machine reads the first five, and holds an agent to those of Nodes and Attempts.
const (
	Agents            = 5_000
	AgentsPerToken    = 1_000
	LongestAgentLease = time.Hour // which bounds how long a revoked token keeps its tasks
	AgentProfileBytes = 16 << 10  // labels, runners and whatever else it says of itself
	AgentAttemptsKept = 1_000     // of each agent, whose output it may still send
	AgentReportBytes  = 16 << 20
	AgentReportItems  = 1_000
	AgentReportRate   = 100                // a second, of one agent, and as many polls; each 64 KiB count as one more
	AgentRunsAsked    = 10_000             // whose folders it holds, in one request
	AgentAbsence      = 7 * 24 * time.Hour // after which it is forgotten
)
