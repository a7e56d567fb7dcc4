// A Gantt chart of a run's attempts, grouped by the node that ran them.

import { h } from '../lib/dom.js';
import { clock, count, duration, elapsed, number, took } from '../lib/format.js';
import { here } from '../lib/router.js';
import { look, stateIcon } from '../ui/state.js';

const MOST_ROWS = 1500;
const MOST_TICKS = 6;
const STEPS = [1, 2, 5, 10, 20, 50, 100, 200, 500, ...[1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600, 43200].map((s) => s * 1000)];
const DAY = 86_400_000;

/**
 * tickStep is the round time between the ticks of an axis.
 * @param {number} length
 */
export const tickStep = (length) => STEPS.find((ms) => length / ms <= MOST_TICKS) ?? Math.ceil(length / MOST_TICKS / DAY) * DAY;

/** @param {API.Task[]} tasks @param {string} selected */
export function timeline(tasks, selected) {
  const all = tasks.flatMap((task) => task.attempts.map((attempt) => ({ task, attempt, start: Date.parse(attempt.started_at) })));
  if (!all.length) return h('p.blank', 'No attempt has begun. Each appears here under the node that runs it.');
  all.sort((a, b) => a.start - b.start);
  const origin = all[0].start;
  const length = all.reduce((most, { start, attempt }) => Math.max(most, start + elapsed(attempt) - origin), 1);
  const step = tickStep(length);
  const ticks = Math.ceil(length / step);
  /** @param {number} ms */
  const share = (ms) => `${(100 * ms) / (ticks * step)}%`;

  /** @param {{task: API.Task, attempt: API.Attempt, start: number}} entry */
  const row = ({ task, attempt, start }) => h('a.attempt', {
    key: `${task.name} ${attempt.number}`, href: here({ task: task.name, attempt: attempt.number }), 'aria-current': task.name === selected && 'true',
    title: `${task.name}, attempt ${attempt.number}: ${look(attempt.state).word}. Began ${clock(attempt.started_at)}`,
  },
  h('span.label', stateIcon(attempt.state), h('span', task.name), task.attempts.length > 1 && h('small', `try ${attempt.number}`)),
  h('span.track', h('i', { 'data-tone': look(attempt.state).tone, style: { left: share(start - origin), width: share(elapsed(attempt)) } })),
  h('span.took', took(attempt)));

  const lanes = [...Map.groupBy(all.slice(0, MOST_ROWS), ({ attempt }) => attempt.node)].sort(([a], [b]) => Number(!a) - Number(!b) || a.localeCompare(b));
  return h('div.timeline', { style: { '--ticks': ticks } },
    h('div.axis', h('span'), h('span.ticks', Array.from({ length: ticks }, (_, i) => h('span', i ? duration(i * step) : '0')))),
    lanes.map(([node, rows]) => h('section', { key: node },
      h('h3', node ? `Node ${node}` : 'On no node', h('small', count(rows.length, 'attempt'))), rows.map(row))),
    all.length > MOST_ROWS && h('p.blank', `These are the first ${number(MOST_ROWS)} of ${count(all.length, 'attempt')}. Find a task to see the others.`));
}
