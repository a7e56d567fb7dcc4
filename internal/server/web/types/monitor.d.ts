// The types that many of the monitor's modules share. Those of one module are in its JSDoc.

/** What can be drawn. A value that is false, null, undefined or empty draws nothing. */
type Child = import('../assets/lib/dom.js').Description | Element | string | number | false | null | undefined | Child[];

/** What a handler returns is ignored. To cancel an event, call preventDefault. */
type Handler<E extends Event, Target = Element> = (event: E & { target: Target; currentTarget: HTMLElement }) => unknown;

/** The handlers, style and attributes of an element. */
interface Props {
  /** Tells an element from its siblings when they move. */
  key?: string | number;
  style?: Record<string, string | number>;
  onchange?: Handler<Event, HTMLSelectElement>;
  onclick?: Handler<MouseEvent>;
  onclose?: Handler<Event>;
  oninput?: Handler<Event, HTMLInputElement>;
  onkeydown?: Handler<KeyboardEvent>;
  onscroll?: Handler<Event>;
  onsubmit?: Handler<SubmitEvent, HTMLFormElement>;
  [attribute: string]: unknown;
}

/** The element that a selector such as 'a.button' makes. */
type ElementOf<Selector> = Selector extends `${infer Tag}.${string}` ? ElementOf<Tag>
  : Selector extends keyof HTMLElementTagNameMap ? HTMLElementTagNameMap[Selector] : Element;

/** The parameters of an address. Those with no value are left out. */
type Query = Record<string, string | number | boolean | undefined>;

/** What an address shows. */
interface Page<Data> {
  title: string;
  /** Chooses the events after which the data is loaded again. The default is all. */
  filter?: Query;
  load(signal: AbortSignal): Promise<Data>;
  view(data: Data): Child;
  close?(): void;
}

/** A column of a table. The class "wide" leaves it out on a phone. */
type Column<Row> = [title: Child, cell: (row: Row) => Child, classes?: string];

type Icon = import('../assets/ui/icons.js').Icon;
type Tone = 'quiet' | 'busy' | 'ask' | 'good' | 'warn' | 'bad';
type ButtonKind = '' | 'primary' | 'quiet';

/** A state of the API, or one that the monitor works out from it. */
type State = API.RunState | API.TaskState | API.ScheduleState | 'asking' | 'mended' | 'recoverable' | 'missed'
  | API.Outcome | API.Outlook | 'in_the_way' | 'deadline_missed' | 'unforecast' | 'overrun' | 'unplaceable' | 'undelivered' | 'terminated'
  | 'reachable' | 'unreachable' | 'drained' | 'stopping';

/** Lists leave out the tasks of a run. */
type RunWithTasks = API.Run & { tasks: API.Task[] };

/** What a GET of each route under /v1 answers. */
interface Documents {
  '/audit': API.AuditRecordPage;
  '/calendars': API.CalendarPage;
  '/cluster': API.Cluster;
  '/folders': API.FolderPage;
  '/login': API.LoginProvider;
  '/locks': API.LockPage;
  '/me': API.Identity;
  '/night': API.Night;
  '/overview': API.Overview;
  '/pools': API.PoolPage;
  '/runs': API.RunPage;
  '/tokens': API.TokenPage;
  '/workflows': API.WorkflowSummaryPage;
  [calendar: `/calendars/${string}`]: API.Calendar;
  [days: `${string}/days`]: API.CalendarDayPage;
  [pool: `/pools/${string}`]: API.Pool;
  [files: `${string}/files`]: API.KeptFilePage;
  [revisions: `${string}/revisions`]: API.RevisionPage;
  [variables: `${string}/variables`]: API.VariablePage;
  [run: `/runs/${string}`]: RunWithTasks;
  [task: `${string}/tasks/${string}`]: API.Task;
  [items: `${string}/items`]: API.TaskPage;
  [why: `${string}/why`]: API.Explanation;
  [schedule: `${string}/schedule`]: API.Schedule;
  [summary: `${string}/summary`]: API.WorkflowSummary;
}

/** The body of a change. */
type Order =
  | API.LoginAnswer
  | API.LoginRequest
  | API.AnswerOptions
  | API.BackfillRequest
  | API.BulkRunsRequest
  | API.RepairOptions
  | API.RerunRequest
  | API.Pool
  | API.RestartOptions
  | API.RollbackRequest
  | API.StartOptions
  | API.TokenRequest
  | API.TransferOptions
  | API.VariablesRequest
  | { token: string };

/** A task, an item or a workflow in a graph. */
interface GraphNode {
  name: string;
  needs?: string[];
  state: State;
  /** Follows the name. */
  note?: string;
  /** It stands for several, and opens into them. */
  stacked?: boolean;
  marked?: boolean;
}

interface Point {
  x: number;
  y: number;
}

interface Size {
  width: number;
  height: number;
}

/** Where a task is drawn. The point is its centre. */
interface Box extends Point {
  width: number;
}
