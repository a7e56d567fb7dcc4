// What an operator can do to one task. The server lists the actions that suit its state.

import { route, send } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { may } from '../lib/session.js';
import { ask } from '../ui/dialog.js';
import { field, textOf } from '../ui/fields.js';
import { button } from '../ui/parts.js';

/** @type {{verb: API.Action, label: string, shape: Icon, done: string, text: string, onItems?: string}[]} */
const REPAIRS = [
  { verb: 'hold', label: 'Hold', shape: 'pause', done: 'is held', text: 'It does not start until it is released. The run stays alive.' },
  { verb: 'release', label: 'Release', shape: 'play', done: 'is released', text: 'The hold, or the skip that has yet to happen, is taken back.' },
  { verb: 'kill', label: 'Kill', shape: 'stop', done: 'is being killed', text: 'It is stopped and fails, with no retry. It may leave its work half done.', onItems: 'have not ended' },
  { verb: 'skip', label: 'Skip', shape: 'skip', done: 'is skipped', text: 'It is passed like a disabled task, and has no outputs. Once passed, that is final.', onItems: 'have not succeeded' },
  { verb: 'succeed', label: 'Mark done', shape: 'check', done: 'is marked done', text: 'It counts as succeeded without running, and what follows it goes on at once. That is final.', onItems: 'have not succeeded' },
  { verb: 'retry', label: 'Retry', shape: 'recover', done: 'runs again', text: 'It runs again now, as it was defined when the run began.', onItems: 'failed' },
];

/** @param {string} text A line of name=value for each output. */
export function parseOutputs(text) {
  return Object.fromEntries(text.split(/\r?\n/).filter((line) => line.trim()).map((line) => {
    const at = line.indexOf('=');
    if (at < 1) throw new Error(`Write each output as name=value, which “${line}” is not.`);
    return [line.slice(0, at).trim(), line.slice(at + 1).trim()];
  }));
}

/** @param {API.Run} run @param {API.Task} task */
export function repairButtons(run, task) {
  return may('operator', run.workflow) && REPAIRS.filter(({ verb }) => task.repair_actions?.includes(verb)).map(({ verb, label, shape, done, text, onItems }) =>
    button(label, shape, () => ask({
      title: `${label}: ${task.name}?`,
      text: task.items && onItems ? `This is for each of its items that ${onItems}. ${text}` : text,
      body: [
        field('Comment', h('input', { name: 'comment', autocomplete: 'off' }), 'Optional. It is kept with the task and in the audit trail.'),
        verb === 'succeed' && field('Outputs', h('textarea', { name: 'outputs', spellcheck: 'false' }), 'Optional. A line of name=value for each that later tasks read.'),
      ],
      verb: verb === 'succeed' ? 'Mark task done' : `${label} task`,
      danger: verb === 'kill',
      async action(form) {
        await send(route`/runs/${run.id}/tasks/${task.name}/${verb}`, { comment: textOf(form, 'comment'), outputs: parseOutputs(textOf(form, 'outputs')) });
        return `${task.name} ${done}`;
      },
    })));
}
