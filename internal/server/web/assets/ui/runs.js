// Runs in brief: a table, a strip of outcomes, and a chart of durations.

import { route } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { capital, clock, duration, elapsed, number, took, words } from '../lib/format.js';
import { ago, runLink, table, workflowLink } from './parts.js';
import { badge, look, stateIcon } from './state.js';

const STRIP_LENGTH = 10;
const CHART_PLACES = 30;
/** @type {API.TaskState[]} */
const PROGRESS_ORDER = ['succeeded', 'skipped', 'failed', 'aborted', 'unknown', 'running', 'waiting', 'pending'];

/** @param {API.RunOutcome} run */
const describe = (run) => [`Run ${run.id}`, look(run.state).word, took(run), clock(run.scheduled_at)].filter(Boolean).join(' · ');

/** @param {API.Run} run */
export function progress({ task_counts: counts }) {
  const states = PROGRESS_ORDER.filter((state) => counts[state]);
  const total = states.reduce((sum, state) => sum + (counts[state] ?? 0), 0);
  return h('span.progress', { title: states.map((state) => `${counts[state]} ${state}`).join(', ') },
    h('span.meter', states.map((state) => h('i', { key: state, 'data-tone': state !== 'pending' && look(state).tone, style: { 'flex-grow': counts[state] ?? 0 } }))),
    `${number(counts.succeeded ?? 0)}/${number(total)}`);
}

/** @param {API.Run[]} runs */
export function runTable(runs, { named = true } = {}) {
  return table([
    ['Run', (run) => runLink(run.id), 'tight'],
    named && ['Workflow', (run) => workflowLink(run.workflow), 'wrap'],
    ['State', (run) => badge(run.state)],
    ['Cause', (run) => h('span', { title: run.cause }, capital(run.cause)), 'fill soft wide'],
    ['Tasks', progress, 'wide'],
    ['Trigger', (run) => words(run.trigger), 'soft wide'],
    ['Started', (run) => ago(run.started_at), named ? 'end soft wide' : 'end soft'],
    ['Took', took, 'end soft'],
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
