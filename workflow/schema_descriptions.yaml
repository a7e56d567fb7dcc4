# What an editor shows for each key, under the name of the Go type that declares it.
# TestSchemaDescribesEveryKey names a key that is missing here, and one that is left over.

Document:
  kind: What this document defines. The default is a workflow.

Bundle:
  workflows: Workflows, in the form in which the API lists them.
  calendars: Calendars, which need no kind here.
  pools: Pools, which need no kind here.
  folders: Documents of folders, which need no kind here.

Workflow:
  name: The workflow's name, unique in its folder. Use letters, digits, "_", "-" and ".".
  folder: The folder that holds the workflow. The default is "default".
  description: What the workflow does, for people.
  owner: Whom to ask about it. This is shown with the workflow and in its notifications.
  tags: Names by which the workflow and its runs can be found.
  schedule: When the workflow runs by itself. Without a schedule it runs on demand.
  trigger: What else starts a run, such as another workflow's end, a file or a webhook. Give one trigger or a list.
  recovery: What becomes of an interrupted run. With manual, the default, a person can recover it; with auto it goes on by itself; with off it ends.
  max_recoveries: How often one run is recovered automatically. The default is 5.
  recovery_delay: The pause before the first automatic recovery. It doubles each time, up to 5m. The default is 1s.
  suspend_on_error: Whether a failed task suspends the run, to wait for a person, rather than ending it.
  deadline: How long a run may live, or times by which it must start, finish or succeed. A missed deadline is reported, and stops nothing.
  deadlines: The mapping form of deadline, as the API's JSON spells it. In a file, write deadline.
  notifications: Messages to send when something happens to the workflow.
  metrics: Gives the workflow Prometheus series of its own, such as its last success.
  history: How many ended runs are kept, and for how long.
  params: Values that are given when a run starts. A bare value is the default, and implies the type.
  variables: Values that set tasks assign during a run. A bare value is the default, and implies the type.
  env: Environment variables for every task.
  run_on: Labels that a node must have, for tasks with no run_on of their own.
  spread: Whether a run's tasks may go to different nodes. By default they stay on one.
  priority: The higher goes first for a slot, a pool or a lock. The default is 0.
  defaults: Task keys for every task that can use them and does not give its own.
  tasks: The steps of the workflow. They run at the same time, unless one needs another.

Schedule:
  at: Run once, at this time.
  every: Run at this interval, of 100ms or more.
  cron: Run at the times of a cron expression, with five fields, or six with seconds first.
  repeat: Run every so many days, weeks or months, for calendars that cron cannot express.
  continuous: Start a run whenever the last one ends.
  timezone: The IANA zone in which times are read, such as Europe/Berlin. The default is UTC.
  day_starts: The time of day at which a date begins. Earlier times belong to the day before. The default is midnight.
  times: End the schedule after this many scheduled runs.
  start: The first day or time at which a run may be due.
  end: The last day or time at which a run may be due.
  jitter: Delay each run by up to this long, to spread the load.
  except: Days, ranges (from..to) and names of calendars on which nothing runs.
  workdays: The calendar whose weekend and dates are days off.
  shift: Whether a time on a day off is skipped, which is the default, or moves to the next or previous working day.
  missed: Which times are made up for after an outage. The default is skip, or latest for a schedule with at.
  missed_window: How far back missed times are made up for. The default is 24h, or no limit for a schedule with at.
  grace: How late a run may be before it counts as missed. The default is a tenth of the gap to the next, from 2s to 5m.
  overlap: What happens when a run is due while another is alive. The default is skip.
  overlap_key: Apply overlap only among runs that agree in this parameter, as in params.customer. Join several with "+".
  on_start: Add one run when the cluster comes up after all its nodes were down.
  on_failure: With hold, a failed run pauses the schedule. The default is continue.
  paused: Create the schedule paused. This is read only at the first apply.

Repeat:
  days: Repeat every so many days.
  weeks: Repeat every so many weeks.
  months: Repeat every so many months.
  "on": Days of the week or month, such as monday, 15, last, second tuesday or 4th workday.
  at: The time of day, as HH:MM or HH:MM:SS. The default is that of the schedule's start, or else midnight.
  every: Also repeat within the day, at this interval.
  until: The last time of day for the repeats within a day.

Trigger:
  workflow: Start a run when a run of this workflow ends.
  "on": Which ends of that workflow start a run. The default is success.
  all: Start one run for a date, when the last of these workflows has succeeded for it.
  file: Start one run for each version of each file that this glob matches.
  stable: How long a file's size and time must stay the same first. The default is 2s.
  lookback: The greatest age at which a file that is already there at the first apply gets a run. The default is 1h.
  webhook: Start a run for each signed request to /v1/hooks/{folder}/{name}.

WebhookTrigger:
  secret: The name of the nodes' secret with which the sender signs.
  params: For each parameter, the part of the JSON body that gives its value, as in body.commits[0].id.

Deadlines:
  start_by: The time of day by which a run must have started, in the schedule's zone.
  finish_by: The time of day by which a run must have finished, in the schedule's zone.
  success_within: The longest time that may pass with no successful run.

Notification:
  "on": The occasions on which the message is sent.

Destination:
  email: Addresses to mail.
  webhook: A URL that receives the message as JSON.
  slack: The URL of an incoming webhook in Slack's format.
  secrets: Names of the node's secrets that the URL uses as ${NAME}.

History:
  runs: How many ended runs to keep. The default is 1,000.
  age: How long to keep an ended run. The default is 30d.

Param:
  type: Which values are accepted, and what an expression sees. The default is string.
  default: The value when none is given.
  required: Whether a value must be given.
  choices: The only values that are allowed.
  description: What the value means, for the person who gives it.

Variable:
  type: Which values are accepted, and what an expression sees. The default is string.
  default: The value before a task assigns one.
  persistent: Whether the value passes from one successful run to the next.
  description: What the value means, for people.

Task:
  name: The task's name, unique in its workflow.
  description: What the task does, for people.
  needs: The tasks that come before this one.
  join: Whether the task waits for all of its needs, which is the default, or for any one.
  when: A condition. The task is skipped if it is false.
  command: Run a program. Give text for /bin/sh -c, or a list of arguments.
  http: Make an HTTP request. A bare URL is a GET.
  mapping: Hand a data load to a runner, which is a command in a node's settings.
  set: Give variables the values of expressions, in the order written.
  decision: Choose among the tasks that need this one.
  wait: Wait for a duration, a time, a file, an event or another workflow. This takes no slot.
  raise: Raise an event, which ends the waits for it.
  human: Wait for a person to approve or reject.
  notify: Send a message by mail, to a webhook or to Slack.
  workflow: Run another workflow as a child. Its variables become this task's outputs.
  terminate: Abort the run for good. Give a message, or true.
  allow_failure: Whether the run can go on and succeed though this task fails.
  disabled: Pass over this task without running it.
  cleared: Keys that take no default. Writing a key as zero or empty does the same.
  strategy: Whether a recovery restarts this task if it was interrupted, which is the default, or skips it.
  idempotent: Declares that running the task twice is safe.
  retries: How many further attempts follow an error.
  retry_delay: The pause before each retry.
  recoverable_exits: Exit codes, besides 75, after which the run can be recovered. Give a list, or any.
  timeout: The longest that one attempt or wait may take. By default there is no limit.
  env: Environment variables, which override the workflow's.
  dir: The working folder. It defaults to, and is relative to, the node's work folder.
  secrets: Names of the node's secrets to pass to the task.
  run_on: Labels that a node must have to run this task.
  pool: The pool that limits how many such tasks execute at once.
  lock: A name, which may hold ${NAME}, that one task in the folder holds at a time.
  priority: The task's place among those that wait. The default is the workflow's priority.
  on_isolation: Whether an attempt is killed when its node loses its lease, which is the default, or continues.
  keep: Patterns for files in the run's folder that later tasks need, on any node.
  user: Who the task runs as. It goes only to a node that allows this user for the workflow's folder.
  container: Run the command in a container, on a node that allows it. A bare name is the image.
  for_each: Run the task once for each item of a list.
  poll: Repeat the task until it succeeds and a condition holds.

HTTP:
  url: The URL. It may hold ${NAME}.
  method: The default is GET, or POST if there is a body.
  headers: The request's headers. Their values may hold ${NAME}.
  body: The request's body. Each ${NAME} is escaped to suit a JSON or form Content-Type.
  expect: The statuses that count as success. The default is any 2xx.

Mapping:
  runner: The name of a runner that a node has, from its --runner.
  name: Tells the runner which load to perform. The default is the task's name.
  args: Arguments that are added to the runner's command. They may hold ${NAME}.

Decision:
  mode: With exclusive, the default, the first true branch is taken. With inclusive, every true one is.
  branches: Conditions, each with the tasks that follow if it is true.
  default: The tasks that follow if no branch is true.

Branch:
  when: The condition.
  then: The tasks that follow if it is true.

Wait:
  duration: Wait for this long.
  until: Wait until this time, or the next such time of day, in the schedule's zone.
  file: Wait until a file matches this path or glob.
  stable: How long the file's size and time must stay the same first.
  delete: Remove the files once they are seen.
  event: Wait for the event of this name.
  dated: Wait for the event that is raised for the run's date. The wait ends at once if it already was.
  workflow: Wait until this workflow has succeeded for the run's date.
  days: Added to the run's date to give the date that is waited for. Yesterday is -1.

Raise:
  event: The event's name. It may hold ${NAME}.
  local: Keep the event within this run, its parents and their children.
  dated: Raise the event for the run's date. It is remembered for 400 days.

Human:
  prompt: The question. It may hold ${NAME}.
  inputs: Values that the person gives, written like params. They become the task's outputs.

Notify:
  subject: The message's subject. It may hold ${NAME}.
  message: The message's text. It may hold ${NAME}.

Child:
  name: The workflow to run, as folder/name, or as name within the same folder.
  params: Values for its parameters. They may hold ${NAME}.

Terminate:
  message: Why the run was ended. It may hold ${NAME}.

ForEach:
  items: A list, or an expression that gives one, such as lines(tasks.list.outputs.files).
  as: The item's name in the environment and in templates. The default is item.
  limit: How many items may be under way at once. The default, 1,000, is also the most.

Poll:
  every: The pause between the end of one try and the start of the next.
  until: A condition that a successful try must also meet. It reads that try as self.

Container:
  image: The image, which the node pulls if it lacks it.
  memory: The most memory that it may take, as in 2GiB.
  cpus: The most processors that it may keep busy, as in 0.5.
  mounts: Paths of the host that the node allows, as /on/host:/in/container, with :ro to forbid writing.

Calendar:
  name: The name by which schedules use the calendar, in except or workdays.
  description: What these days are, for people.
  weekend: The weekdays that are days off under workdays. The default is [sat, sun].
  through: The last day for which the dates are known. A warning comes 30 days before it.
  dates: Days, such as 2027-12-25, and ranges, such as 2027-12-24..2027-12-31.

Folder:
  name: The folder whose workflows share these keys.
  description: What the folder holds, for people.
  owner: Whom to ask about the workflows that name no owner.
  notifications: Messages that are sent for each workflow, beside its own.
  metrics: Gives every workflow of the folder Prometheus series of its own.
  env: Environment variables for every task. A workflow's own win.
  run_on: Labels that a node must have, for the workflows that give none.
  defaults: Task keys for every task that can use them, unless the task or its workflow gives them.

Pool:
  name: The name by which tasks use the pool. One such as sales/db belongs to that folder, and sales/* limits all of its tasks.
  description: What the pool protects, for people.
  limit: How many of its tasks may execute at once in the whole cluster.
