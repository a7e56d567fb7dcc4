// One workflow: its schedule, how its runs have gone, and what can be done to it.

import { get, isFinal, withQuery, workflowRoute } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { capital, clock, count, number, runsMade } from '../lib/format.js';
import { param } from '../lib/router.js';
import { may } from '../lib/session.js';
import { taskGrid } from '../run/grid.js';
import { ago, card, crumbs, empty, facts, heading, linkButton, nextTimes, notice, runLink, table, tabs } from '../ui/parts.js';
import { durationChart, outcomes, runTable } from '../ui/runs.js';
import { pill } from '../ui/state.js';
import { variablesCard } from '../ui/variables.js';
import { whyCard } from '../ui/why.js';
import { backfillButton, cancelBackfillButton, pauseButton, rerunButton, resetButton, startButton } from '../ui/workflow-actions.js';

const RUNS_READ = 30;
const RUNS_LISTED = 10;
const SKIPS_LISTED = 10;
/** @type {Record<string, string>} */
const WHY = {
  missed: 'Missed', overlap: 'An earlier run was still going', excluded: 'Excluded day', paused: 'Paused', catch_up: 'Catch-up', backfill: 'Backfill', rerun: 'Rerun',
};
/** @type {Record<API.ScheduleState, string>} */
const NO_TIMES = {
  on_demand: 'It runs when it is started or triggered. Add a schedule to run it by the clock.',
  active: 'It has no set times.',
  paused: 'No run is planned while it is paused. Resume it to go on.',
  held: 'No run is planned while it is held.',
  finished: 'The schedule is finished. Reset it to go round again.',
};

/** @param {string} title @param {(API.Skip | API.Owed)[]} items @param {string} zone @param {Child} [action] */
function spans(title, items, zone, action) {
  /** @param {API.Skip | API.Owed} span */
  const when = ({ first, last }) => clock(first, zone) + (last === first ? '' : ` to ${clock(last, zone)}`);
  return items.length > 0 && card(title, action, table([
    [zone, when, 'wrap'],
    ['Why', (span) => WHY['reason' in span ? span.reason : span.kind] + ('held_by' in span ? `, held by run ${span.held_by}` : ''), 'soft wrap'],
    ['Runs', (span) => number(span.count), 'end'],
  ], items, (span) => span.first));
}

/** @param {string} path @param {API.Run[]} runs */
function runsCard(path, runs) {
  if (!runs.length) return card('Runs', null, empty('play', 'No runs yet', 'Start it now, or wait for its schedule.'));
  return card('Runs', h('div.title', tabs('Views', 'view', [['', 'List'], ['grid', 'Tasks by run']]), h('a.link', { href: withQuery('/runs', { workflow: path }) }, 'All runs')),
    param('view') === 'grid' ? taskGrid(runs) : runTable(runs.slice(0, RUNS_LISTED), { named: false }));
}

/** @param {string} folder @param {string} name @returns {Page<[API.WorkflowSummary, API.Schedule, API.RunPage, API.VariablePage, API.Explanation | undefined]>} */
export function workflowPage(folder, name) {
  const path = `${folder}/${name}`;
  const base = workflowRoute(path);
  return {
    title: path,
    filter: { workflow: path },
    load: (signal) => Promise.all([
      get(`${base}/summary`, {}, signal),
      get(`${base}/schedule`, {}, signal),
      get('/runs', { workflow: path, tasks: String(param('view') === 'grid'), limit: RUNS_READ }, signal),
      get(`${base}/variables`, {}, signal),
      // A cluster in format 1 keeps no dates, and the rest of the page is of use without them.
      get(`${base}/why`, { date: param('date') }, signal).catch((error) => (isFinal(error) ? undefined : Promise.reject(error))),
    ]),
    view: ([workflow, schedule, { items: runs }, variables, why]) => [
      crumbs(['Workflows', '/workflows'], [folder, withQuery('/workflows', { folder })]),
      heading([h('h1', name), pill(workflow.state)],
        linkButton(may('admin', path) ? 'Edit' : 'Definition', 'edit', `${base}/edit`),
        backfillButton(workflow, schedule), resetButton(workflow, schedule), pauseButton(workflow), startButton(workflow, 'primary')),
      workflow.description && h('p.lede', workflow.description),
      facts([
        ['Schedule', capital(schedule.words)],
        ['Count', workflow.state !== 'on_demand' && runsMade(schedule)],
        ['Owner', workflow.owner],
        ['Tags', workflow.tags?.join(', ')],
        ['Tasks', number(workflow.task_count)],
        ['Revision', [h('a.link', { href: `${base}/revisions`, 'aria-label': 'Revisions' }, workflow.revision), ', applied ', ago(workflow.applied_at)]],
        ['Now', workflow.active + workflow.queued > 0 && `${workflow.active} under way, ${workflow.queued} queued`],
        ['Recent runs', outcomes(workflow.recent)],
      ]),
      schedule.held_by && schedule.reason && notice('warn', 'suspended', h('strong', capital(schedule.reason)),
        h('p', 'Recover or restart ', runLink(schedule.held_by, `run ${schedule.held_by}`), ', or resume the schedule without it.')),
      schedule.warning && notice('warn', 'warning', capital(schedule.warning)),
      why && whyCard(why, rerunButton(workflow, why.chain[0].date)),
      spans('Still to run', schedule.owed, schedule.timezone, cancelBackfillButton(workflow, schedule)),
      h('div.halves',
        card('Next times', null, schedule.upcoming.length ? nextTimes(schedule.upcoming, schedule.timezone) : h('p.blank', NO_TIMES[schedule.state])),
        card('Duration', runs.length > 0 && h('span.soft', `Last ${count(runs.length, 'run')}`), durationChart(runs))),
      runsCard(path, runs),
      h('div.halves',
        spans('Did not run', schedule.skipped.slice(-SKIPS_LISTED).reverse(), schedule.timezone),
        variablesCard(path, variables)),
    ],
  };
}
