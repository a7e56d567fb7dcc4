// The workflows of a date on one axis of time: what ran, what is forecast, and the deadlines.

import { route } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { capital, clock, took, viewerZone, words } from '../lib/format.js';
import { tickStep } from '../run/timeline.js';
import { runLink } from '../ui/parts.js';
import { badge, look, stateIcon } from '../ui/state.js';
import { datedLink } from '../ui/why.js';

const MINUTE = 60_000;
const DAY = 86_400_000;

/** @param {number | string} time */
const timeOfDay = (time, seconds = false) => new Date(time).toLocaleTimeString('en-GB', { timeStyle: seconds ? 'medium' : 'short' });

/** @param {API.NightDeadline} deadline @returns {State} */
const deadlineState = ({ outlook }) => (outlook === 'missed' ? 'deadline_missed' : outlook ?? 'unforecast');

/** @param {API.NightDeadline} deadline */
function deadlineWords({ key, at, outlook, expected }) {
  const hope = expected ? `, expected at ${clock(expected)}` : outlook === 'at_risk' ? ', and not expected without an operator' : '';
  return `${words(key)} ${clock(at)}${hope}`;
}

/**
 * axisOf spans all that is drawn, from a round time on the viewer's clock.
 * @param {API.NightWorkflow[]} rows
 * @param {number} now
 */
export function axisOf(rows, now) {
  const times = rows.flatMap(({ runs = [], forecast = [], deadlines = [] }) => [
    ...runs.flatMap((run) => (run.started_at ? [run.started_at, run.ended_at ?? now] : [])),
    ...forecast.flatMap((run) => [run.start ?? run.scheduled_at, run.end]),
    ...deadlines.map(({ at }) => at),
  ]).flatMap((time) => (time ? [new Date(time).getTime()] : []));
  const [first, last] = times.length ? [times.reduce((a, b) => Math.min(a, b)), times.reduce((a, b) => Math.max(a, b))] : [now, now];
  const step = tickStep(Math.max(last - first, MINUTE));
  const offset = new Date(first).getTimezoneOffset() * MINUTE;
  const origin = Math.floor((first - offset) / step) * step + offset;
  return { origin, step, ticks: Math.floor((last - origin) / step) + 1 };
}

/** @param {API.Night} night @param {Set<string>} inTheWay */
export function nightTimeline(night, inTheWay) {
  const now = Date.parse(night.now);
  const { origin, step, ticks } = axisOf(night.items, now);
  /** @param {number} length */
  const share = (length) => `${(100 * length) / (ticks * step)}%`;
  /** @param {number} start @param {number} end */
  const span = (start, end = start) => ({ left: share(start - origin), width: share(Math.max(0, end - start)) });
  const nowLine = origin <= now && now <= origin + ticks * step && h('b.now', { style: span(now) });

  /** @param {API.RunOutcome} run */
  const ran = (run) => run.started_at && h('a.ran', {
    key: run.id, href: route`/runs/${run.id}`, tabindex: -1, 'data-tone': look(run.state).tone,
    title: `Run ${run.id} · ${look(run.state).word} · ${clock(run.started_at)} · ${took(run)}`,
    style: span(Date.parse(run.started_at), run.ended_at ? Date.parse(run.ended_at) : now),
  });
  /** @param {API.ForecastRun} run */
  const expected = ({ start, end, note, no_history }) => start && end && h('span.expected', {
    title: [`Expected to end at ${clock(end)}`, note, no_history && 'it has no history to go by'].filter(Boolean).join('; '),
    style: span(Math.max(now, Date.parse(start)), Date.parse(end)),
  });
  /** @param {API.NightDeadline} deadline */
  const due = (deadline) => h('span.due', { 'data-tone': look(deadlineState(deadline)).tone, title: deadlineWords(deadline), style: { left: share(Date.parse(deadline.at) - origin) } });

  /** @param {API.NightWorkflow} w */
  function row(w) {
    const [runs, deadlines, last] = [w.runs ?? [], w.deadlines ?? [], w.forecast?.at(-1)];
    const end = !last?.no_history && last?.end;
    const cause = w.in_the_way?.workflow !== w.workflow && w.in_the_way;
    const run = w.run ?? runs[0]?.id;
    return h('li', { key: w.workflow, 'data-workflow': w.workflow },
      h('span.label', stateIcon(w.outcome), datedLink(w), inTheWay.has(w.workflow) && badge('in_the_way', 'span.state.pill')),
      h('span.track', nowLine, w.forecast?.map(expected), runs.toReversed().map(ran), deadlines.map(due)),
      h('span.how', run ? runLink(run, `${look(w.outcome).word} #${run}`) : look(w.outcome).word, end && h('small', `Ends about ${timeOfDay(end)}`)),
      h('span.deadlines', deadlines.map((deadline) => h('span', { title: deadlineWords(deadline) },
        badge(deadlineState(deadline), 'span.state.pill'), h('small', `${deadline.key === 'start_by' ? 'start ' : ''}by ${timeOfDay(deadline.at)}`)))),
      (w.standing === 'trouble' || cause || w.outcome === 'waiting') &&
        h('span.reason', capital(w.reason), cause && ['. In the way: ', cause.run ? runLink(cause.run, `${cause.workflow} #${cause.run}`) : datedLink(cause)]));
  }

  /** @param {number} time */
  const tick = (time) => (step >= DAY || timeOfDay(time, true) === '00:00:00'
    ? new Date(time).toLocaleDateString('en-GB', { day: 'numeric', month: 'short' }) : timeOfDay(time, step < MINUTE));
  return h('div.night', { style: { '--ticks': ticks } },
    h('div.axis', h('span.label', viewerZone), h('span.ticks', Array.from({ length: ticks }, (_, i) => h('span', tick(origin + i * step)))), h('span.how', 'Outcome'), h('span.deadlines', 'Deadline')),
    h('ul', inTimeOrder(night.items).map(row)),
    h('p.key', h('span', h('i.ran', { 'data-tone': 'good' }), 'Ran'), h('span', h('i.expected'), 'Forecast'), h('span', h('i.due', { 'data-tone': 'quiet' }), 'Deadline'), h('span', h('i.now'), 'Now')));
}

/**
 * inTimeOrder keeps trouble first, as the server has it, and puts the rest in the order in which they begin.
 * @param {API.NightWorkflow[]} rows
 */
function inTimeOrder(rows) {
  /** @param {API.NightWorkflow} w */
  const begins = (w) => (w.standing === 'trouble' ? 0 : Date.parse(w.runs?.at(-1)?.started_at ?? w.forecast?.[0]?.start ?? '9999'));
  return [...rows].sort((a, b) => begins(a) - begins(b));
}
