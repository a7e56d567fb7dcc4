// What needs attention, then what is running and what is next.

import { get, route, withQuery, workflowRoute } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { capital, count, number, took } from '../lib/format.js';
import { goOnButtons } from '../run/actions.js';
import { ago, card, empty, heading, linkButton, notice, workflowName } from '../ui/parts.js';
import { progress } from '../ui/runs.js';
import { badge, stateIcon } from '../ui/state.js';
import { pauseButton } from '../ui/workflow-actions.js';
import { clusterNotices } from './cluster.js';
import { noWorkflows } from './workflows.js';

/**
 * @typedef {object} Kind One kind of thing that needs attention.
 * @property {State} state
 * @property {string} label
 * @property {Child[]} rows
 * @property {number} [cut] How many the server sent, if some of them are shown under another kind.
 * @property {string} [href]
 */

// The server sends at most LISTED of each kind, and SHOWN keeps one kind from burying the others.
const LISTED = 20;
const SHOWN = 5;
const SHOWN_BELOW = 8;
/** @type {API.RunState[]} */
const RUNNING = ['running', 'recovering', 'canceling', 'aborting'];

/** @param {string} workflow @param {string} id */
const runTitle = (workflow, id, href = route`/runs/${id}`) => h('a.name', { href }, workflowName(workflow), h('span.folder', ` #${id}`));
/** @param {{path: string}} workflow */
const workflowTitle = ({ path }) => h('a.name', { href: workflowRoute(path) }, workflowName(path));

/**
 * @param {string} key
 * @param {State} state
 * @param {Child} title
 * @param {string} why
 * @param {string} [time]
 * @param {Child} [action]
 */
const row = (key, state, title, why, time, action) =>
  h('li.trouble', { key }, badge(state), title, h('span.why', { title: why }, why), h('span.when', ago(time)), h('span.actions', action));

/** @param {State} [state] @returns {(run: API.Run) => Child} */
const runRow = (state) => (run) =>
  row(run.id, state ?? (run.state === 'aborted' ? 'terminated' : run.state), runTitle(run.workflow, run.id),
    capital(run.cause) + (run.error_line ? ` · ${run.error_line}` : ''), run.ended_at ?? run.started_at, goOnButtons(run).filter(Boolean).at(-1));

/** @param {API.Run} run */
const overrunRow = (run) => row(`overrun ${run.id}`, 'overrun', runTitle(run.workflow, run.id), `It is past its deadline, and still ${run.state}`, run.started_at);

/** @param {API.UnplaceableTask} task */
const unplaceableRow = ({ run, workflow, task, reason }) =>
  row(`unplaceable ${run} ${task}`, 'unplaceable', runTitle(workflow, run, withQuery(route`/runs/${run}`, { task })), `Task ${task} cannot start: ${reason}`);

/** @param {API.Notification} n */
const undeliveredRow = (n) => row(`undelivered ${n.id}`, 'undelivered', n.run ? runTitle(n.workflow, n.run) : workflowTitle({ path: n.workflow }),
  `The ${n.channel} notification has failed ${count(n.attempts, 'time')}: ${n.last_error}`, n.created_at);

/** @param {API.Approval} approval */
function approvalRow({ run, workflow, task, prompt, since }) {
  const href = withQuery(route`/runs/${run}`, { task });
  return row(`${run} ${task}`, 'asking', runTitle(workflow, run, href), prompt, since, linkButton('Review', 'person', href));
}

/** @param {API.WorkflowSummary} w */
const heldRow = (w) => row(`held ${w.path}`, 'held', workflowTitle(w), `The schedule waits because run ${w.held_by} did not succeed`,
  w.recent.find(({ id }) => id === w.held_by)?.ended_at, pauseButton(w));

/** @param {API.WorkflowSummary} w */
const missedRow = (w) => row(`missed ${w.path}`, 'missed', workflowTitle(w), `A run was not made. ${capital(w.schedule_words)}`, w.missed_at);

/** @param {API.Overview} o @returns {Kind[]} */
function kinds(o) {
  const recoverable = new Set(o.recoverable.map(({ id }) => id));
  const suspended = new Set(o.suspended.map(({ id }) => id));
  return [
    { state: 'suspended', label: 'Suspended', rows: o.suspended.map(runRow()), href: '/runs?state=suspended,suspending' },
    { state: 'recoverable', label: 'Recoverable', rows: o.recoverable.filter(({ id }) => !suspended.has(id)).map(runRow('recoverable')), cut: o.recoverable.length, href: '/runs?state=recoverable' },
    { state: 'failed', label: 'Failed', rows: o.failed.filter(({ id }) => !recoverable.has(id)).map(runRow()), cut: o.failed.length, href: o.failed.some(({ state }) => state === 'aborted') ? '/runs?state=failed,unknown,aborted' : '/runs?state=failed,unknown' },
    { state: 'overrun', label: 'Overrun', rows: (o.overrun ?? []).map(overrunRow) },
    { state: 'unplaceable', label: 'No node', rows: (o.unplaceable ?? []).map(unplaceableRow) },
    { state: 'held', label: 'Held', rows: o.held.map(heldRow), href: '/workflows?state=held' },
    { state: 'missed', label: 'Missed', rows: o.missed.map(missedRow) },
    { state: 'undelivered', label: 'Undelivered', rows: (o.undelivered ?? []).map(undeliveredRow) },
    { state: 'asking', label: 'To approve', rows: o.approvals.map(approvalRow) },
  ];
}

/** @param {Kind} kind */
function tile({ state, label, rows, cut = rows.length, href }) {
  return h(href ? 'a.tile' : 'div.tile', { key: state, href, 'data-none': !rows.length },
    h('span', stateIcon(state), label), h('b', `${rows.length}${cut === LISTED ? '+' : ''}`));
}

/** @param {Kind} kind */
function troubles({ label, rows, href }) {
  const more = href && rows.length > SHOWN;
  return [more ? rows.slice(0, SHOWN) : rows, more && h('li.more', { key: label }, h('a.link', { href }, `All ${label.toLowerCase()}`))];
}

/** @param {API.EndingCalendar} calendar */
const calendarNotice = ({ name, through }) => notice('warn', 'warning', h('strong', `Calendar ${name} is known only through ${through}`),
  h('p', 'Schedules take no later day for a holiday. Add the next dates, and apply it with a later “through”.'));

/** @param {API.Run} run */
const running = (run) => h('li', { key: run.id }, stateIcon(run.state), runTitle(run.workflow, run.id), progress(run), h('span.when', took(run)));
/** @param {API.WorkflowSummary} w */
const coming = (w) => h('li', { key: w.path }, workflowTitle(w), h('span.why', { title: w.schedule_words }, capital(w.schedule_words)), h('span.when', ago(w.next)));

/** @returns {Page<[API.Overview, API.Cluster]>} */
export const overviewPage = () => ({
  title: 'Overview',
  load: (signal) => Promise.all([get('/overview', {}, signal), get('/cluster', {}, signal)]),
  view([o, cluster]) {
    const workflows = Object.values(o.workflows).reduce((a, b) => a + b, 0);
    if (!workflows) return [heading(h('h1', 'Overview')), clusterNotices(cluster), h('section.card', noWorkflows())];
    const all = kinds(o);
    const active = RUNNING.reduce((sum, state) => sum + (o.runs[state] ?? 0), 0);
    return [
      heading([h('h1', 'Overview'), h('span.soft', `${count(workflows, 'workflow')} · ${number(active)} running · ${number(o.runs.queued ?? 0)} queued`)]),
      clusterNotices(cluster),
      (o.ending_calendars ?? []).map(calendarNotice),
      h('div.tiles', all.map(tile)),
      card('Needs attention', null, all.some(({ rows }) => rows.length)
        ? h('ul.rows', all.map(troubles))
        : empty('check', 'Nothing needs you', 'Runs that fail, are suspended or wait for an answer appear here as it happens.')),
      h('div.halves',
        card('Running', h('a.link', { href: `/runs?state=${RUNNING.join(',')}` }, 'All running'),
          o.running.length ? h('ul.rows', o.running.slice(0, SHOWN_BELOW).map(running)) : h('p.blank', 'Nothing is running. Start a workflow from its page.')),
        card('Next', h('a.link', { href: '/workflows?state=active' }, 'All schedules'),
          o.next.length ? h('ul.rows', o.next.slice(0, SHOWN_BELOW).map(coming)) : h('p.blank', 'No run is planned. Give a workflow a schedule.'))),
    ];
  },
});
