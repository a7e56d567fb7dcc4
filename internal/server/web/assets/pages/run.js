// One run: why it is as it is, its tasks three ways, and the selected task.

import { get, isFinal, withQuery, workflowRoute } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { capital, clock, count, number, took, words } from '../lib/format.js';
import { must } from '../lib/must.js';
import { go, here, param } from '../lib/router.js';
import { debounce } from '../lib/wait.js';
import { answerButtons, goOnButtons, needsRestart, stopButtons } from '../run/actions.js';
import { keptFiles } from '../run/files.js';
import { Graph } from '../run/graph.js';
import { graphNodes, loadOpenItems, toggleAddress } from '../run/items.js';
import { TaskPanel } from '../run/task.js';
import { timeline } from '../run/timeline.js';
import { ago, card, crumbs, facts, heading, notice, runLink, searchBox, table, tabs, values } from '../ui/parts.js';
import { icon } from '../ui/icons.js';
import { badge, look, pill, stateIcon, taskState } from '../ui/state.js';

const MOST_ROWS = 1000;
const MOST_QUESTIONS = 5;
/**
 * The order in which tasks deserve a look. Those up to "asking" need a person.
 * @type {State[]}
 */
const URGENCY = ['failed', 'unknown', 'aborted', 'asking', 'running', 'waiting', 'mended', 'succeeded', 'pending', 'skipped'];
/** @param {API.Task} task */
const urgency = (task) => URGENCY.indexOf(task.allow_failure && task.state === 'failed' ? 'mended' : taskState(task));

/** @typedef {import('../run/items.js').OpenItems} OpenItems */

/**
 * The selected task or item is also read alone, since only then does it say which repairs suit it.
 * @param {string} id Digits only.
 * @returns {Page<{run: RunWithTasks, alone?: API.Task, open?: OpenItems}>}
 */
export function runPage(id) {
  const panel = new TaskPanel();
  /** @param {string} name */
  const select = (name) => go(here({ task: name, attempt: '' }), { replace: true });
  const graph = new Graph('Task graph. Arrow keys choose a task, and Enter opens its items; plus, minus and 0 zoom.', select, (name) => {
    const fanOut = latest.tasks.find((task) => task.name === name && task.items);
    if (fanOut) go(toggleAddress(fanOut), { replace: true });
  });
  /** @type {RunWithTasks} */
  let latest;
  /** @type {API.KeptFile[]} */
  let files = [];
  let suggested = '';
  let revealed = '';

  /**
   * With no task in the address the most urgent is shown. The panel is taken from the reader
   * only by a task that needs a person, or to leave one that has not begun.
   * @param {RunWithTasks} run
   */
  function selectedTask({ tasks }) {
    /** @param {string} name */
    const named = (name) => tasks.find((task) => task.name === name);
    const first = tasks.reduce((a, b) => (urgency(b) < urgency(a) ? b : a));
    const kept = named(suggested);
    if (!kept || (urgency(first) < urgency(kept) && (urgency(first) <= URGENCY.indexOf('asking') || !kept.attempts.length))) suggested = first.name;
    return named(param('task').split('[')[0]) ?? must(named(suggested));
  }

  /** @param {RunWithTasks} run @param {API.Task} task @param {OpenItems} [open] */
  function tasksView(run, task, open) {
    const sought = param('find').toLowerCase();
    const found = run.tasks.filter(({ name }) => name.toLowerCase().includes(sought));
    /** @param {API.Task[]} tasks */
    const next = (tasks) => {
      if (tasks.length) select(tasks[(tasks.indexOf(task) + 1) % tasks.length].name);
    };
    /** @type {Record<string, () => Child>} */
    const views = { timeline: () => timeline(found, task.name), tasks: () => taskTable(found, task.name) };
    const graphView = () => {
      const { name } = open?.items.find((item) => item.name === param('task')) ?? task;
      if (param('task') === name && revealed !== name) requestAnimationFrame(() => graph.reveal(name));
      revealed = param('task');
      return graph.show(graphNodes(run.tasks, open), name, sought);
    };
    const byState = Map.groupBy(run.tasks, taskState);
    return h('section.card', { 'aria-label': 'Tasks' },
      h('header.tools',
        tabs('Views', 'view', [['', 'Graph'], ['timeline', 'Timeline'], ['tasks', 'Tasks']]),
        h('div.legend', URGENCY.filter((state) => byState.has(state)).map((state) =>
          h('button', { key: state, type: 'button', title: 'Go to the next such task', onclick: () => next(must(byState.get(state))) },
            stateIcon(state), `${number(must(byState.get(state)).length)} ${look(state).word.toLowerCase()}`))),
        sought && h('span.soft', { role: 'status' }, count(found.length, 'match', 'matches')),
        searchBox('Find a task', {
          value: param('find'),
          oninput: ({ target }) => find(target),
          onkeydown({ key }) {
            if (key === 'Enter') next(found);
          },
        })),
      (Object.hasOwn(views, param('view')) ? views[param('view')] : graphView)());
  }

  const find = debounce(150, (/** @type {HTMLInputElement} */ input) => {
    if (!input.isConnected) return;
    const sought = input.value.trim().toLowerCase();
    const names = latest.tasks.map(({ name }) => name).filter((name) => name.toLowerCase().includes(sought));
    const task = sought && (names.find((name) => name.toLowerCase() === sought) ?? names[0]);
    go(here({ find: input.value.trim(), ...(task && { task, attempt: '' }) }), { replace: true });
  });

  return {
    title: `Run ${id}`,
    filter: { run: id },
    close: () => panel.close(),
    async load(signal) {
      const run = await get(`/runs/${id}`, {}, signal);
      const task = selectedTask(run);
      const name = task.items && param('task').startsWith(`${task.name}[`) ? param('task') : task.name;
      const [alone, open] = await Promise.all([
        get(`/runs/${id}/tasks/${encodeURIComponent(name)}`, {}, signal).catch((error) => (isFinal(error) ? undefined : Promise.reject(error))),
        loadOpenItems(run, signal),
      ]);
      if (run.version !== latest?.version) files = (await get(`/runs/${id}/files`, {}, signal)).items;
      latest = run;
      return { run, alone, open };
    },
    view({ run, alone, open }) {
      const task = selectedTask(run);
      const shown = [alone, ...open?.items ?? [], ...task.items?.listed ?? []].find((item) => item?.name === param('task')) ?? task;
      return [
        crumbs(['Workflows', '/workflows'], [run.workflow, workflowRoute(run.workflow)]),
        heading([h('h1', run.workflow.split('/')[1], h('span.folder', ` #${run.id}`)), pill(run.state)],
          stopButtons(run), goOnButtons(run, 'primary')),
        summary(run),
        cause(run),
        run.tasks.filter(({ actions }) => actions?.length).slice(0, MOST_QUESTIONS).map((asking) => question(run, asking)),
        tasksView(run, task, open),
        panel.view(run, alone?.name === shown.name ? alone : shown, open),
        keptFiles(id, files),
        h('div.halves', run.params && card('Parameters', null, values(run.params)), run.variables && card('Variables', null, values(run.variables))),
      ];
    },
  };
}

/** @param {API.Run} run */
function summary(run) {
  return facts([
    ['Trigger', words(run.trigger) + (run.by ? ` by ${run.by}` : '')],
    ['For the date', h('a.link', { href: withQuery('/tonight', { date: run.date }) }, run.date)],
    ['Scheduled for', clock(run.scheduled_at)],
    ['Started', ago(run.started_at)],
    [run.ended_at ? 'Took' : 'So far', took(run)],
    ['Deadline', run.overrun ? 'Overrun' : !run.ended_at && ago(run.deadline_at)],
    ['Node', run.node],
    ['Revision', run.revision],
    ['Automatic recoveries', run.recoveries],
    ['Parent', run.parent && runLink(run.parent)],
    ['File', run.file],
    [run.trigger === 'restart' ? 'Restart of' : 'Triggered by', run.source && runLink(run.source)],
    ['Restarted as', run.restarted_as && runLink(run.restarted_as)],
  ]);
}

/** @param {API.Run} run */
function advice(run) {
  if (run.recover_at) return ['It recovers by itself ', ago(run.recover_at), '.'];
  if (run.restarted_as) return ['It was restarted as ', runLink(run.restarted_as, `run ${run.restarted_as}`), '.'];
  if (needsRestart(run)) return `Since the run began, ${run.outdated}. Restart to go on with that; a recovery would run the old one again.`;
  if (run.actions.includes('recover')) return 'Put the cause right, then recover: the run goes on from where it stopped, and keeps what succeeded.';
  if (run.repairable && run.ended_at) return 'Retry the task that failed, mark it done or skip it, and the run goes on. A restart makes a new run.';
  return run.actions.includes('restart') && run.state !== 'succeeded' && 'It cannot be recovered. A restart makes a new run.';
}

/** @param {API.Run} run */
function cause(run) {
  const { tone, shape } = look(run.state);
  return run.cause && notice(tone, shape, h('strong.cause', capital(run.cause)), run.error_line && h('p.error-line', run.error_line), h('p', advice(run)));
}

/** @param {API.Run} run @param {API.Task} task */
function question(run, task) {
  return h('div.notice', { key: task.name, 'data-tone': 'ask' }, icon('person'),
    h('div.words', h('strong', task.prompt), h('p', `Task ${task.name} waits for an answer.`)), h('div.actions', answerButtons(run, task)));
}

/** @param {API.Task[]} tasks @param {string} selected */
function taskTable(tasks, selected) {
  /** @param {API.Task} task */
  const last = (task) => task.attempts.at(-1);
  return h('div.bounded', table([
    ['Task', ({ name }) => h('a.name', { href: here({ task: name, attempt: '' }), 'aria-current': name === selected && 'true' }, name), 'wrap'],
    ['State', (task) => badge(taskState(task))],
    ['Note', (task) => capital(task.reason ?? last(task)?.message ?? ''), 'fill soft wide'],
    ['Kind', (task) => words(task.kind), 'soft wide'],
    ['Node', (task) => last(task)?.node, 'soft wide'],
    ['Attempts', (task) => last(task)?.number, 'end soft wide'],
    ['Took', (task) => took(last(task)), 'end soft'],
  ], tasks.slice(0, MOST_ROWS), (task) => task.name),
  tasks.length > MOST_ROWS && h('p.blank', `These are the first ${number(MOST_ROWS)} of ${count(tasks.length, 'task')}. Find a task to see the others.`));
}
