// What an operator can do to a run. The server lists the actions that apply.

import { route, send } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { go } from '../lib/router.js';
import { may } from '../lib/session.js';
import { ask, atOnce } from '../ui/dialog.js';
import { choice, field, paramFields, paramValues, textOf } from '../ui/fields.js';
import { button } from '../ui/parts.js';

/** @param {API.Run} run @param {API.Action} action @param {API.Run | API.Task} subject */
const offers = (run, action, subject = run) => may('operator', run.workflow) && subject.actions?.includes(action);

/** @param {API.Run} run @param {ButtonKind} [kind] */
function recoverButton(run, kind) {
  return offers(run, 'recover') && button('Recover', 'recover', atOnce(async () => {
    await send(route`/runs/${run.id}/recover`);
    return `Run ${run.id} goes on from where it stopped`;
  }), kind);
}

/** @param {API.Run} run @param {API.RestartOptions} options */
async function restart(run, options) {
  /** @type {API.Run} */
  const { id } = await send(route`/runs/${run.id}/restart`, options);
  go(route`/runs/${id}`);
  return `Run ${run.id} restarted as run ${id}`;
}

/** @param {API.Run} run @param {ButtonKind} [kind] */
function restartButton(run, kind) {
  const spent = run.state === 'succeeded' || Boolean(run.restarted_as);
  return offers(run, 'restart') && button('Restart', 'restart', () => ask({
    title: `Restart run ${run.id}?`,
    text: `This makes a new run of ${run.workflow} as it is defined now, with the same parameters. The old run can then no longer be recovered.`,
    body: [
      !spent && choice({ type: 'radio', name: 'extent', value: 'rest', checked: true }, 'Keep what succeeded', 'Only the other tasks run.'),
      choice({ type: 'radio', name: 'extent', value: 'cold', checked: spent }, 'Run every task again', 'Work that was done is repeated.'),
    ],
    verb: 'Restart run',
    action: (form) => restart(run, { cold: form.get('extent') === 'cold' }),
  }), kind);
}

/**
 * A recovery would run the old definition again.
 * @param {API.Run} run
 */
export const needsRestart = (run) => Boolean(run.outdated) && run.actions.includes('recover') && run.actions.includes('restart');

/**
 * The ways to go on with a run, the advised one last.
 * @param {API.Run} run @param {ButtonKind} [kind] That of the advised one.
 */
export function goOnButtons(run, kind) {
  return needsRestart(run) ? [recoverButton(run), restartButton(run, kind)] : [restartButton(run), recoverButton(run, kind)];
}

/** @param {API.Run} run @param {API.Task} task */
export function restartFromButton(run, task) {
  return offers(run, 'restart') && button('Restart from here', 'restart', () => ask({
    title: `Restart from ${task.name}?`,
    text: `A new run repeats ${task.name} and every task after it, and keeps what else succeeded. Run ${run.id} can then no longer be recovered.`,
    verb: 'Restart run',
    action: () => restart(run, { from: task.name }),
  }));
}

/** @type {[verb: API.Action, label: string, shape: Icon, text: string][]} */
const STOPS = [
  ['cancel', 'Cancel', 'close', 'Tasks that are running finish, and no others start.'],
  ['abort', 'Abort', 'stop', 'Tasks that are running are killed, and may leave their work half done.'],
];

/** @param {API.Run} run */
export function stopButtons(run) {
  return STOPS.map(([verb, label, shape, text]) => offers(run, verb) && button(label, shape, () => ask({
    title: `${label} run ${run.id} of ${run.workflow}?`,
    text,
    verb: `${label} run`,
    danger: true,
    async action() {
      await send(route`/runs/${run.id}/${verb}`);
      return `Run ${run.id} was told to ${verb}`;
    },
  })));
}

/** @param {API.Run} run @param {API.Task} task */
export function answerButtons(run, task) {
  /** @param {API.Action} verb @param {string} label @param {Record<string, API.Param>} [params] */
  const answer = (verb, label, params) => () => ask({
    title: `${label} ${task.name}?`,
    text: verb === 'approve' ? task.prompt : `The task fails. It asked: ${task.prompt}`,
    body: [paramFields(params), field('Comment', h('input', { name: 'comment', autocomplete: 'off' }), 'Optional. It is kept with the run.')],
    verb: `${label} task`,
    danger: verb === 'reject',
    async action(form) {
      await send(route`/runs/${run.id}/tasks/${task.name}/${verb}`, { comment: textOf(form, 'comment'), inputs: paramValues(form, params) });
      return `${task.name} ${verb === 'approve' ? 'approved' : 'rejected'}`;
    },
  });
  return [
    offers(run, 'reject', task) && button('Reject', 'close', answer('reject', 'Reject')),
    offers(run, 'approve', task) && button('Approve', 'check', answer('approve', 'Approve', task.inputs), 'primary'),
  ];
}
