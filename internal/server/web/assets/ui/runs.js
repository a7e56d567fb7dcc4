// Runs in brief: a table, a strip of outcomes, and a chart of durations.

import { route } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { capital, clock, duration, elapsed, number, took, viewerZone, words } from '../lib/format.js';
import { ago, runLink, table, workflowLink } from './parts.js';
import { badge, look, stateIcon } from './state.js';

const STRIP_LENGTH = 10;
const CHART_PLACES = 30;
/** @type {API.TaskState[]} */
const PROGRESS_ORDER = ['succeeded', 'skipped', 'failed', 'aborted', 'unknown', 'running', 'waiting', 'pending'];

/** @param {API.RunOutcome} run */
const describe = (run) => [`Run ${run.id}`, look(run.state).word, took(run), clock(run.scheduled_at)].filter(Boolean).join(' · ');

/** @param {API.Run} run */
export function progress({ task_counts: counts, state: runState, ended_at }) {
  const states = PROGRESS_ORDER.filter((state) => counts[state]);
  const total = states.reduce((sum, state) => sum + (counts[state] ?? 0), 0);
  // A task that was skipped, or may fail, is no work left. After a failure, though, what was skipped is.
  const done = runState === 'succeeded' ? total : (counts.succeeded ?? 0) + (ended_at ? 0 : counts.skipped ?? 0);
  return h('span.progress', { title: states.map((state) => `${counts[state]} ${state}`).join(', ') },
    h('span.meter', states.map((state) => h('i', { key: state, 'data-tone': state !== 'pending' && look(state).tone, style: { 'flex-grow': counts[state] ?? 0 } }))),
    `${number(done)}/${number(total)}`);
}

/** @param {API.Run} run */
const restartNote = ({ restarted_as }) => restarted_as && ['Restarted as ', runLink(restarted_as), '. '];

/** @param {API.Run} run */
const causeOf = (run) => [
  h('div', { title: run.cause }, restartNote(run), capital(run.cause)),
  run.error_line && h('div.second.error-line', { title: run.error_line }, run.error_line),
];

/** @param {API.Run} run */
const scheduled = ({ scheduled_at, date }) =>
  h('time', { datetime: scheduled_at, title: `${clock(scheduled_at)} (${viewerZone}), for the date ${date}` }, clock(scheduled_at).replace(/^\S+ | \d{4},?/g, ''));

/**
 * Where there is no room for the columns of the cause and the time, they go below the name.
 * @param {API.Run[]} runs
 * @param {{named?: boolean, first?: Column<API.Run> | false}} options
 */
export function runTable(runs, { named = true, first = false } = {}) {
  /** @param {API.Run} run */
  const below = (run) => h('div.narrow.second', scheduled(run), h('div', restartNote(run), run.error_line ?? capital(run.cause)));
  return table([
    first,
    ['Run', (run) => [runLink(run.id), !named && below(run)], named ? 'tight' : ''],
    named && ['Workflow', (run) => [workflowLink(run.workflow), below(run)], 'wrap'],
    ['State', (run) => badge(run.state)],
    ['Cause', causeOf, 'fill soft wide'],
    ['Tasks', progress, 'wide'],
    ['Trigger', (run) => words(run.trigger), 'soft wide'],
    ['Scheduled', scheduled, 'end soft wide'],
    ['Took', took, named ? 'end soft wide' : 'end soft'],
  ], runs, (run) => run.id);
}

/**
 * outcomes takes runs newest first, and draws them oldest first.
 * @param {API.RunOutcome[]} runs
 */
export function outcomes(runs) {
  if (!runs.length) return h('span.faint', 'No runs yet');
  return h('span.strip', runs.slice(0, STRIP_LENGTH).reverse().map((run, i, shown) =>
    h('a', { key: run.id, href: route`/runs/${run.id}`, title: describe(run), 'aria-label': describe(run), tabindex: i < shown.length - 1 && -1 }, stateIcon(run.state))));
}

/** @param {API.RunOutcome[]} newestFirst */
export function durationChart(newestFirst) {
  const runs = newestFirst.filter((run) => run.started_at).slice(0, CHART_PLACES).reverse();
  if (!runs.length) return h('p.blank', 'Durations appear here after the first run.');
  const longest = Math.max(1, ...runs.map(elapsed));
  return h('div.chart',
    h('div.scale', [longest, longest / 2].map((value) => h('span', duration(value))), h('span', '0')),
    h('div.columns', runs.map((run) =>
      h('a', { key: run.id, href: route`/runs/${run.id}`, title: describe(run), 'aria-label': describe(run), tabindex: -1, 'data-tone': look(run.state).tone },
        run.state !== 'succeeded' && stateIcon(run.state), h('i', { style: { height: `${(100 * elapsed(run)) / longest}%` } })))),
    h('div.span', h('span', ago(runs[0].started_at)), runs.length > 1 && h('span', ago(runs.at(-1)?.started_at))));
}
