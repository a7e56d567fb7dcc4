// What an operator can do to a workflow.

import { route, send, workflowRoute } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { capital, clock, count, runsMade } from '../lib/format.js';
import { go } from '../lib/router.js';
import { may } from '../lib/session.js';
import { ask, atOnce } from './dialog.js';
import { choice, field, paramFields, paramValues, textOf } from './fields.js';
import { button, notice } from './parts.js';
import { previewTable, withPreview } from './preview.js';

/**
 * @template [Answer=unknown]
 * @param {API.WorkflowSummary} workflow
 * @param {string} verb
 * @param {Order} [body]
 * @returns {Promise<Answer>}
 */
const order = (workflow, verb, body) => send(`${workflowRoute(workflow.path)}/${verb}`, body);

/** @param {API.WorkflowSummary} workflow @param {ButtonKind} kind */
export function startButton(workflow, kind) {
  return may('operator', workflow.path) && button('Start', 'play', () => ask({
    title: `Start ${workflow.path}`,
    text: `This makes one run of ${count(workflow.task_count, 'task')} now. It does not count towards the schedule.`,
    body: paramFields(workflow.params),
    verb: 'Start run',
    async action(form) {
      /** @type {API.Run} */
      const run = await order(workflow, 'runs', { params: paramValues(form, workflow.params) });
      go(route`/runs/${run.id}`);
      return `Run ${run.id} started`;
    },
  }), kind);
}

/** @param {API.WorkflowSummary} workflow */
export function pauseButton(workflow) {
  /** @type {[string, Icon, string]} */
  const [label, shape, verb] = workflow.state === 'active' ? ['Pause', 'pause', 'pause'] : ['Resume', 'recover', 'resume'];
  return may('operator', workflow.path) && ['active', 'paused', 'held'].includes(workflow.state) && button(label, shape, atOnce(async () => {
    await order(workflow, verb);
    return `${workflow.path} ${verb}d`;
  }));
}

/** @param {API.Schedule} schedule @param {...string} kinds */
const owedRuns = ({ owed }, ...kinds) => owed.reduce((sum, span) => sum + (kinds.includes(span.kind) ? span.count : 0), 0);

/** @param {API.WorkflowSummary} workflow @param {API.Schedule} schedule */
export function resetButton(workflow, schedule) {
  const losses = [['backfill', 'of a backfill would be dropped'], ['rerun', 'of a rerun would be dropped'], ['catch_up', 'of catch-up would be recorded as missed']]
    .flatMap(([kind, fate]) => (owedRuns(schedule, kind) ? [h('p', `${count(owedRuns(schedule, kind), 'run')} ${fate}.`)] : []));
  return may('operator', workflow.path) && workflow.state !== 'on_demand' && button('Reset', 'restart', () => ask({
    title: `Reset the schedule of ${workflow.path}?`,
    text: `It forgets its count (${runsMade(workflow)}) and starts from its next time. The runs stay in the history.`,
    body: losses.length > 0 && notice('warn', 'warning', h('strong', 'Work that has yet to start is lost'), losses),
    verb: 'Reset schedule',
    danger: true,
    async action() {
      await order(workflow, 'reset');
      return 'Schedule reset';
    },
  }));
}

/** @param {API.WorkflowSummary} workflow @param {API.Schedule} schedule */
export function backfillButton(workflow, schedule) {
  const hasTimes = ['at', 'every', 'cron', 'repeat'].includes(schedule.kind);
  /** @param {string} label @param {string} name */
  const bound = (label, name) => field(label, h('input', { name, type: 'datetime-local', step: 1, required: true }));
  /** @param {FormData} form @param {boolean} dry_run @returns {Promise<API.BackfillResult>} */
  const backfill = (form, dry_run) => order(workflow, 'backfill', {
    from: textOf(form, 'from'), to: textOf(form, 'to'), force: form.has('force'), no_triggers: form.has('no_triggers'), params: paramValues(form, workflow.params), dry_run,
  });
  return may('operator', workflow.path) && hasTimes && button('Backfill', 'calendar', () => ask({
    title: `Backfill ${workflow.path}`,
    text: `This makes a run for each past occurrence in the range, ends included. Times are in ${workflow.timezone}.`,
    body: withPreview([
      h('div.pair', bound('From', 'from'), bound('To', 'to')),
      paramFields(workflow.params),
      choice({ type: 'checkbox', name: 'force' }, 'Also repeat those that have succeeded'),
      choice({ type: 'checkbox', name: 'no_triggers' }, 'Do not trigger other workflows'),
    ], async (form) => {
      const { count: runs, times = [] } = await backfill(form, true);
      return [h('strong', `${count(runs, 'run')} would be made.`), previewTable([['Scheduled for', (time) => clock(time, workflow.timezone)]], times, String, runs)];
    }),
    verb: 'Queue runs',
    action: async (form) => `${count((await backfill(form, false)).count, 'occurrence')} in the backfill`,
  }));
}

/** @param {API.WorkflowSummary} workflow @param {API.Schedule} schedule */
export function cancelBackfillButton(workflow, schedule) {
  const runs = owedRuns(schedule, 'backfill', 'rerun');
  return may('operator', workflow.path) && runs > 0 && button('Cancel backfill', 'close', () => ask({
    title: `Cancel the backfills and reruns of ${workflow.path}?`,
    text: `This drops ${count(runs, 'run')} that they have yet to start. Runs that have begun go on.`,
    verb: 'Drop runs',
    danger: true,
    async action() {
      /** @type {API.BackfillResult} */
      const result = await order(workflow, 'backfill/cancel');
      return `${count(result.count, 'run')} dropped`;
    },
  }));
}

/** @param {API.RerunStep} step */
function stepWords({ runs, keeps = [], after = [], note }) {
  const what = [runs && count(runs, 'new run'), keeps.length && `run ${keeps.join(', ')} goes on`].filter(Boolean).join(', and ') || 'its trigger starts it';
  return capital(what) + (after.length ? `, after ${after.map(({ workflow }) => workflow).join(', ')}` : '') + (note ? `. ${capital(note)}` : '');
}

/** @param {API.WorkflowSummary} workflow @param {string} date */
export function rerunButton(workflow, date) {
  /** @param {FormData} form @param {boolean} dry_run @returns {Promise<API.RerunResult>} */
  const rerun = (form, dry_run) => order(workflow, 'rerun', { date: textOf(form, 'date'), downstream: form.has('downstream'), dry_run });
  /** @param {API.RerunResult} result */
  const made = ({ steps }) => count(steps.reduce((sum, { runs }) => sum + runs, 0), 'run');
  return may('operator', workflow.path) && button('Rerun', 'restart', () => ask({
    title: `Rerun ${workflow.path}`,
    text: 'This does a date again, with the present definition. The date has not succeeded until the new runs have.',
    wide: true,
    body: withPreview([
      field('Date', h('input', { name: 'date', type: 'date', value: date, max: '9999-12-31', required: true })),
      choice({ type: 'checkbox', name: 'downstream' }, 'Also rerun what is downstream', 'That is whatever waits for this workflow or is triggered by it, at any depth.'),
    ], async (form) => {
      const result = await rerun(form, true);
      return [h('strong', `${made(result)} would be queued. The rerun reaches ${count(new Set(result.steps.map((step) => step.workflow)).size, 'workflow')}.`), previewTable([
        ['Workflow', (step) => step.workflow], ['Date', (step) => step.date, 'tight'], ['What happens', stepWords, 'soft'],
      ], result.steps, (step) => `${step.workflow} ${step.date}`)];
    }),
    verb: 'Rerun date',
    action: async (form) => `${made(await rerun(form, false))} queued`,
  }));
}
