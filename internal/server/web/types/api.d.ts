// Code generated from package client by "go test -update" in the folder above. DO NOT EDIT.

declare namespace API {
  type Action = 'succeed' | 'skip' | 'retry' | 'kill' | 'hold' | 'release' | 'cancel' | 'abort' | 'recover' | 'restart' | 'approve' | 'reject';
  interface AnswerOptions {
    comment?: string;
    inputs?: Record<string, string>;
  }
  interface ApplyReport {
    dry_run: boolean;
    changes: Change[];
    unknown_runs: string[];
    warnings?: string[];
  }
  interface Approval {
    run: string;
    workflow: string;
    task: string;
    prompt: string;
    since?: string;
  }
  interface Attempt {
    number: number;
    state: TaskState;
    node: string;
    started_at: string;
    ended_at?: string;
    token?: number;
    exit_code?: number;
    message?: string;
    tail?: string;
    polls?: number;
  }
  interface AuditRecord {
    id: string;
    time: string;
    by: string;
    address?: string;
    action: string;
    target?: string;
    run?: string;
    outcome: string;
  }
  interface AuditRecordPage {
    items: AuditRecord[];
    next: string;
  }
  interface BackfillRequest {
    from: string;
    to: string;
    force?: boolean;
    params?: Record<string, string>;
    no_triggers?: boolean;
    dry_run?: boolean;
  }
  interface BackfillResult {
    workflow: string;
    count: number;
    asked_at?: string;
    dry_run?: boolean;
    times?: string[];
  }
  interface BulkItem {
    run?: string;
    workflow?: string;
    outcome: BulkOutcome;
    cause?: string;
    restarted_as?: string;
  }
  type BulkOutcome = 'done' | 'needless' | 'refused';
  interface BulkResult {
    dry_run: boolean;
    items: BulkItem[];
  }
  interface BulkRunsRequest {
    runs: string[];
    from?: string;
    cold?: boolean;
  }
  interface Calendar {
    name: string;
    description?: string;
    dates: string[];
    weekend?: string[];
    through?: string;
  }
  interface CalendarDay {
    date: string;
    weekend?: boolean;
    listed?: boolean;
    partly_listed?: boolean;
    unknown?: boolean;
  }
  interface CalendarDayPage {
    items: CalendarDay[];
    next: string;
  }
  interface CalendarPage {
    items: Calendar[];
    next: string;
  }
  interface Change {
    kind: string;
    name: string;
    result: ChangeResult;
    revision?: number;
  }
  type ChangeResult = 'created' | 'updated' | 'unchanged' | 'deleted';
  interface Cluster {
    id: string;
    leader: string;
    node: string;
    safe_mode?: boolean;
    nodes: Node[];
    format: number;
    terms: Term[];
  }
  interface DateOutcome {
    workflow: string;
    date: string;
    outcome: Outcome;
    run?: string;
    reason: string;
  }
  interface Diff {
    changes: Difference[];
    warnings?: string[];
  }
  interface Difference {
    kind: string;
    name: string;
    result: ChangeResult;
    revision?: number;
    text?: string;
    note?: string;
    next_before?: string[];
    next_after?: string[];
    live_runs?: string[];
    unknown_runs?: string[];
    downstream?: string[];
  }
  interface EndingCalendar {
    name: string;
    through: string;
  }
  interface Error {
    status: number;
    title: string;
    detail?: string;
    errors?: Problem[];
    may_be_stored?: boolean;
  }
  interface Explanation {
    sentence: string;
    chain: DateOutcome[];
  }
  interface Folder {
    name: string;
    workflows: number;
  }
  interface FolderPage {
    items: Folder[];
    next: string;
  }
  interface ForecastRun {
    workflow: string;
    date: string;
    scheduled_at?: string;
    run?: string;
    start?: string;
    end?: string;
    no_history?: boolean;
    note?: string;
  }
  interface Grant {
    role: Role;
    folders: string[];
  }
  interface Identity {
    name: string;
    role: Role;
    folders: string[];
    grants?: Grant[];
    auth_required: boolean;
    expires_at?: string;
  }
  interface Item {
    number: number;
    value: string;
  }
  interface ItemSummary {
    count: number;
    counts: Partial<Record<TaskState, number>>;
    listed: Task[];
  }
  interface KeptFile {
    name: string;
    task: string;
    size: number;
  }
  interface KeptFilePage {
    items: KeptFile[];
    next: string;
  }
  interface Lock {
    folder: string;
    name: string;
    holder?: LockUser;
    waiting: number;
    waiters: LockUser[];
  }
  interface LockPage {
    items: Lock[];
    next: string;
  }
  interface LockUser {
    workflow: string;
    run: string;
    task: string;
    priority: number;
    since?: string;
  }
  interface Login {
    url: string;
    state: string;
    verifier: string;
  }
  interface LoginAnswer {
    redirect_uri: string;
    verifier: string;
    code: string;
    state: string;
  }
  interface LoginProvider {
    host: string;
  }
  interface LoginRequest {
    redirect_uri: string;
  }
  interface Night {
    now: string;
    date: string;
    counts: Partial<Record<Standing, number>>;
    threatened: number;
    unforecast?: number;
    items: NightWorkflow[];
    next: string;
    upstream: NightWorkflow[];
  }
  interface NightDeadline {
    key: string;
    at: string;
    outlook?: Outlook;
    expected?: string;
  }
  interface NightWorkflow {
    workflow: string;
    date: string;
    outcome: Outcome;
    run?: string;
    reason: string;
    standing?: Standing;
    needs?: string[];
    in_the_way?: DateOutcome;
    runs?: RunOutcome[];
    forecast?: ForecastRun[];
    deadlines?: NightDeadline[];
  }
  interface Node {
    id: string;
    role: string;
    url?: string;
    address?: string;
    version?: string;
    reachable: boolean;
    drained?: boolean;
    stopping?: boolean;
    low_disk?: boolean;
    leased: boolean;
    lease?: string;
    renewed_at?: string;
    labels?: Record<string, string>;
    runners?: string[];
    slots: number;
    reserved?: boolean;
    token?: string;
    folders?: string[];
    token_expires_at?: string;
    running: number;
    slots_used: number;
    runs?: number;
    format?: number;
    differs?: boolean;
    history_notice?: string;
    lag: number | null;
  }
  interface Notification {
    id: string;
    occasion: string;
    workflow: string;
    run?: string;
    channel: string;
    text?: string;
    created_at: string;
    due_at: string;
    attempts: number;
    last_error?: string;
  }
  type Outcome = 'succeeded' | 'not_due' | 'excluded' | 'upcoming' | 'queued' | 'waiting' | 'running' | 'suspended' | 'failed' | 'missed' | 'overlap' | 'paused' | 'held' | 'not_run';
  type Outlook = 'on_time' | 'at_risk' | 'missed' | 'met' | 'met_late';
  interface Overview {
    now: string;
    workflows: Partial<Record<ScheduleState, number>>;
    runs: Partial<Record<RunState, number>>;
    suspended: Run[];
    recoverable: Run[];
    failed: Run[];
    approvals: Approval[];
    held: WorkflowSummary[];
    missed: WorkflowSummary[];
    running: Run[];
    next: WorkflowSummary[];
    ending_calendars?: EndingCalendar[];
    overrun?: Run[];
    unplaceable?: UnplaceableTask[];
    undelivered?: Notification[];
  }
  interface Owed {
    first: string;
    last: string;
    count: number;
    kind: string;
    held_by?: string;
  }
  interface Param {
    type: string;
    default?: string;
    required?: boolean;
    choices?: string[];
    description?: string;
  }
  interface Pool {
    name: string;
    description?: string;
    limit: number;
    used: number;
  }
  interface PoolPage {
    items: Pool[];
    next: string;
  }
  interface Preview {
    workflows: SchedulePreview[];
  }
  interface Problem {
    file?: string;
    line?: number;
    column?: number;
    location?: string;
    message: string;
  }
  interface Repair {
    action: Action;
    at: string;
    by: string;
    comment?: string;
  }
  interface RepairOptions {
    comment?: string;
    outputs?: Record<string, string>;
  }
  interface RerunRequest {
    date: string;
    downstream?: boolean;
    dry_run?: boolean;
  }
  interface RerunResult {
    dry_run: boolean;
    steps: RerunStep[];
  }
  interface RerunStep {
    workflow: string;
    date: string;
    runs: number;
    keeps?: string[];
    after?: WorkflowDate[];
    note?: string;
  }
  interface RestartOptions {
    from?: string;
    cold?: boolean;
  }
  interface Revision {
    revision: number;
    applied_at: string;
    by?: string;
    note?: string;
    current: boolean;
  }
  interface RevisionPage {
    items: Revision[];
    next: string;
  }
  type Role = 'metrics' | 'viewer' | 'operator' | 'admin' | 'agent';
  interface RollbackRequest {
    revision: number;
  }
  interface Run {
    id: string;
    workflow: string;
    state: RunState;
    recoverable: boolean;
    cause: string;
    error_line?: string;
    trigger: string;
    file?: string;
    by?: string;
    revision: number;
    outdated?: string;
    date: string;
    tags?: string[];
    previous_at?: string;
    scheduled_at: string;
    created_at: string;
    started_at?: string;
    ended_at?: string;
    deadline_at?: string;
    overrun?: boolean;
    recoveries?: number;
    recover_at?: string;
    node?: string;
    parent?: string;
    parent_task?: string;
    source?: string;
    restarted_as?: string;
    params?: Record<string, string>;
    variables?: Record<string, string>;
    actions: Action[];
    repairable?: boolean;
    task_counts: Partial<Record<TaskState, number>>;
    tasks?: Task[];
    version?: string;
  }
  interface RunOutcome {
    id: string;
    state: RunState;
    scheduled_at: string;
    started_at?: string;
    ended_at?: string;
  }
  interface RunPage {
    items: Run[];
    next: string;
  }
  type RunState = 'queued' | 'running' | 'suspending' | 'suspended' | 'recovering' | 'canceling' | 'aborting' | 'succeeded' | 'failed' | 'aborted' | 'canceled' | 'unknown';
  interface Schedule {
    workflow: string;
    kind: string;
    words: string;
    timezone: string;
    state: ScheduleState;
    next: string | null;
    runs_made: number;
    remaining: number | null;
    upcoming: string[];
    skipped: Skip[];
    owed: Owed[];
    held_by?: string;
    reason?: string;
    watchers?: Watcher[];
    warning?: string;
  }
  interface SchedulePreview {
    workflow: string;
    words: string;
    timezone: string;
    upcoming: string[];
  }
  type ScheduleState = 'on_demand' | 'active' | 'paused' | 'held' | 'finished';
  interface Session {
    identity: Identity;
    token: string;
  }
  interface Skip {
    first: string;
    last: string;
    count: number;
    reason: string;
  }
  type Standing = 'trouble' | 'under_way' | 'to_come' | 'succeeded';
  interface StartOptions {
    params?: Record<string, string>;
    from?: string;
    date?: string;
  }
  interface Task {
    name: string;
    kind: string;
    description?: string;
    state: TaskState;
    needs?: string[];
    reason?: string;
    allow_failure?: boolean;
    left_out?: boolean;
    wake_at?: string;
    timeout_at?: string;
    command?: string;
    outputs?: Record<string, string>;
    checkpoint?: string;
    child?: string;
    chosen?: string[];
    event?: string;
    awaits?: string;
    date?: string;
    prompt?: string;
    inputs?: Record<string, Param>;
    actions?: Action[];
    repair_actions?: Action[];
    items?: ItemSummary;
    item?: Item;
    repairs?: Repair[];
    attempts: Attempt[];
  }
  interface TaskPage {
    items: Task[];
    next: string;
  }
  type TaskState = 'pending' | 'running' | 'waiting' | 'succeeded' | 'failed' | 'aborted' | 'unknown' | 'skipped';
  interface Term {
    leader: string;
    began: string;
    cold_start: boolean;
    late_runs: number;
    catch_up_runs: number;
    missed: number;
    counts_kept: number;
    continuous_restarted: number;
  }
  interface Token {
    name: string;
    role: Role;
    folders: string[];
    created_at: string;
    created_by: string;
    expires_at?: string;
    person?: string;
    grants?: Grant[];
    token?: string;
  }
  interface TokenPage {
    items: Token[];
    next: string;
  }
  interface TokenRequest {
    name: string;
    role: Role;
    folders?: string[];
    expires_in?: string;
  }
  interface TransferOptions {
    to?: string;
  }
  interface UnplaceableTask {
    run: string;
    workflow: string;
    task: string;
    reason: string;
  }
  interface Variable {
    name: string;
    type: string;
    value: string;
    saved: boolean;
    run?: string;
    scheduled_at?: string;
  }
  interface VariablePage {
    items: Variable[];
    next: string;
  }
  interface VariablesRequest {
    set: Record<string, string>;
  }
  interface Watcher {
    node: string;
    waiting: number;
    problem?: string;
  }
  interface WorkflowDate {
    workflow: string;
    date: string;
  }
  interface WorkflowSummary {
    path: string;
    folder: string;
    name: string;
    description?: string;
    owner?: string;
    tags?: string[];
    revision: number;
    applied_at: string;
    task_count: number;
    schedule_words: string;
    timezone: string;
    state: ScheduleState;
    next: string | null;
    runs_made: number;
    remaining: number | null;
    held_by?: string;
    missed_at?: string;
    active: number;
    queued: number;
    recent: RunOutcome[];
    params?: Record<string, Param>;
    saved?: Record<string, string>;
  }
  interface WorkflowSummaryPage {
    items: WorkflowSummary[];
    next: string;
  }
}
