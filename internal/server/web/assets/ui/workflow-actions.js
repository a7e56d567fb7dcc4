// What an operator can do to a workflow.

import { route, send, workflowRoute } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { count, runsMade } from '../lib/format.js';
import { go } from '../lib/router.js';
import { may } from '../lib/session.js';
import { ask, atOnce } from './dialog.js';
import { choice, field, paramFields, paramValues, textOf } from './fields.js';
import { button } from './parts.js';

/**
 * @template [Answer=unknown]
 * @param {API.WorkflowSummary} workflow
 * @param {string} verb
 * @param {API.StartOptions | API.BackfillRequest} [body]
 * @returns {Promise<Answer>}
 */
const order = (workflow, verb, body) => send(`${workflowRoute(workflow.path)}/${verb}`, body);

/** @param {API.WorkflowSummary} workflow @param {ButtonKind} kind */
export function startButton(workflow, kind) {
  return may('operator') && button('Start', 'play', () => ask({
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
  return may('operator') && ['active', 'paused', 'held'].includes(workflow.state) && button(label, shape, atOnce(async () => {
    await order(workflow, verb);
    return `${workflow.path} ${verb}d`;
  }));
}

/** @param {API.WorkflowSummary} workflow */
export function resetButton(workflow) {
  return may('operator') && workflow.state !== 'on_demand' && button('Reset', 'restart', () => ask({
    title: `Reset the schedule of ${workflow.path}?`,
    text: `It forgets its count (${runsMade(workflow)}) and starts from its next time. The runs stay in the history.`,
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
  return may('operator') && hasTimes && button('Backfill', 'calendar', () => ask({
    title: `Backfill ${workflow.path}`,
    text: `This makes a run for each past occurrence in the range, ends included. Times are in ${workflow.timezone}.`,
    body: [h('div.pair', bound('From', 'from'), bound('To', 'to')), choice({ type: 'checkbox', name: 'force' }, 'Also repeat those that have succeeded')],
    verb: 'Queue runs',
    async action(form) {
      /** @type {API.BackfillResult} */
      const result = await order(workflow, 'backfill', { from: textOf(form, 'from'), to: textOf(form, 'to'), force: form.has('force') });
      return `${count(result.count, 'occurrence')} in the backfill`;
    },
  }));
}
