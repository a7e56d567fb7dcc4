// The panel of the selected task: its attempts, its output and what it handed on.

import { h } from '../lib/dom.js';
import { capital, took, words } from '../lib/format.js';
import { here, param } from '../lib/router.js';
import { ago, facts, runLink, values } from '../ui/parts.js';
import { look, pill, stateIcon, taskState } from '../ui/state.js';
import { datedLink } from '../ui/why.js';
import { restartFromButton } from './actions.js';
import { itemList } from './items.js';
import { Log } from './log.js';
import { repairButtons } from './repair.js';

const MOST_LINKS = 12;

/** @param {string[]} [names] */
function taskLinks(names) {
  return names && names.length > 0 && h('span.links',
    names.slice(0, MOST_LINKS).map((name) => h('a.link', { href: here({ task: name, attempt: '' }) }, name)),
    names.length > MOST_LINKS && h('span.soft', `and ${names.length - MOST_LINKS} more`));
}

export class TaskPanel {
  /** @type {Log | null} */
  #log = null;
  #logOf = '';

  close() {
    this.#log?.close();
  }

  /** @param {API.Run} run @param {API.Task} task @param {import('./items.js').OpenItems} [open] */
  view(run, task, open) {
    const attempt = task.attempts.find(({ number }) => number === Number(param('attempt'))) ?? task.attempts.at(-1);
    const log = this.#logFor(run, task, attempt);
    return h('section.card.panel', { 'aria-label': `Task ${task.name}` },
      h('header', h('div.title', { 'aria-live': 'polite' }, h('h2', task.name), pill(taskState(task))), h('div.aside.actions', restartFromButton(run, task), repairButtons(run, task))),
      h('div.sides',
        h('div.output',
          attempt && h('div.bar',
            h('nav.tabs', { 'aria-label': 'Attempts' }, task.attempts.map(({ number, state }) =>
              h('a', { key: number, href: here({ task: task.name, attempt: number }), title: look(state).word, 'aria-current': number === attempt.number && 'true' },
                stateIcon(state), `Attempt ${number}`)))),
          task.command && h('pre.task-command', { tabindex: 0, role: 'region', 'aria-label': 'Command' }, task.command),
          task.items ? itemList(task, task.items, open) : log?.element ?? h('p.blank', attempt ? `A ${task.kind} task runs no process, so it has no output.` : 'This task has not run, so it has no output.')),
        h('div.details',
          task.description && h('p.soft', task.description),
          facts([
            ['Item', task.item?.value],
            ['Item of', task.item && taskLinks([task.name.split('[')[0]])],
            ['Status', task.reason && capital(task.reason)],
            ['Result', attempt?.message && capital(attempt.message)],
            ['Kind', words(task.kind) + (task.allow_failure ? ', may fail' : '')],
            ['Node', attempt?.node],
            ['Started', ago(attempt?.started_at)],
            [attempt?.ended_at ? 'Took' : 'So far', took(attempt)],
            ['Tries', attempt?.polls],
            ['Exit code', attempt?.exit_code],
            ['Wakes', ago(task.wake_at)],
            ['Times out', ago(task.timeout_at)],
            ['Asks', task.prompt],
            ['Waits for', task.awaits && datedLink({ workflow: task.awaits, date: task.date ?? run.date })],
            ['Event', task.event],
            ['Child run', task.child && runLink(task.child)],
            ['Checkpoint', task.checkpoint],
            ['Needs', taskLinks(task.needs)],
            ['Chose', taskLinks(task.chosen)],
          ], 'dl.pairs'),
          task.repairs && [h('h3', 'Repairs'), task.repairs.map(({ action, by, at, comment }) =>
            h('p', `${capital(action)} by ${by}, `, ago(at), comment && `: ${comment}`))],
          task.outputs && [h('h3', 'Outputs'), values(task.outputs)])));
  }

  /** @param {API.Run} run @param {API.Task} task @param {API.Attempt} [attempt] */
  #logFor(run, task, attempt) {
    const of = attempt?.node ? `${task.name} ${attempt.number}` : '';
    if (of !== this.#logOf) {
      this.close();
      [this.#logOf, this.#log] = [of, attempt?.node ? new Log(run.id, task.name, attempt.number) : null];
    }
    return this.#log;
  }
}
