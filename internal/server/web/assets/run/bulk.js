// Choosing many runs in a list, and recovering, restarting or canceling them together.

import { get, messageOf, send } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { capital, count, number } from '../lib/format.js';
import { redraw } from '../lib/router.js';
import { ask, atOnce } from '../ui/dialog.js';
import { choice } from '../ui/fields.js';
import { button, notice, runLink } from '../ui/parts.js';
import { previewTable, withPreview } from '../ui/preview.js';

const RUNS_PER_REQUEST = 250;
const MOST_CHOSEN = 5000;
const REFUSALS_SHOWN = 20;

/** @typedef {{verb: API.Action, done: string, shape: Icon, text: string}} BulkAction */

/** @type {BulkAction[]} */
const ACTIONS = [
  { verb: 'cancel', done: 'canceled', shape: 'close', text: 'Tasks that are running finish, and no others start.' },
  { verb: 'recover', done: 'recovered', shape: 'recover', text: 'Each goes on from where it stopped, when its turn comes.' },
  { verb: 'restart', done: 'restarted', shape: 'restart', text: 'Each gets a new run of its workflow as that is defined now, oldest first.' },
];

/**
 * inOrder leaves a child to its parent. Queued runs are canceled first, since the end of another would let them begin.
 * @param {Map<string, API.Run>} chosen
 * @param {API.Action} verb
 */
export function inOrder(chosen, verb) {
  /** @param {API.Run} run */
  const place = (run) => (verb === 'cancel' ? Number(run.state !== 'queued') : Date.parse(run.scheduled_at));
  const runs = [...chosen.values()].filter(({ parent = '' }) => !chosen.has(parent));
  return runs.sort((a, b) => place(a) - place(b) || Number(a.id) - Number(b.id)).map(({ id }) => id);
}

/** @param {API.Action} verb @param {string[]} ids @param {FormData} form @param {boolean} dryRun */
async function sendInParts(verb, ids, form, dryRun) {
  /** @type {API.BulkItem[]} */
  const items = [];
  try {
    while (items.length < ids.length) {
      const body = { runs: ids.slice(items.length, items.length + RUNS_PER_REQUEST), cold: form.has('cold') || undefined };
      /** @type {API.BulkResult} */
      const result = await send(`/runs/${verb}`, body, { query: { dry_run: dryRun } });
      items.push(...result.items);
    }
  } catch (error) {
    if (dryRun || !items.length) throw error;
    throw new Error(`It stopped after ${count(items.length, 'run')}, which a repeat passes over. ${capital(messageOf(error))}`);
  }
  return items;
}

/** @param {API.BulkItem[]} items */
const undone = (items) => items.filter(({ outcome }) => outcome !== 'done');

export class Selection {
  /** @type {Map<string, API.Run>} */
  #chosen = new Map();
  /** @type {API.BulkItem[]} */
  #refused = [];
  /** @type {Query} */
  #filter = {};

  /**
   * follow forgets what was chosen under another filter, which the list no longer shows.
   * @param {Query} filter
   */
  follow(filter) {
    if (JSON.stringify(filter) !== JSON.stringify(this.#filter)) this.#chosen.clear();
    this.#filter = filter;
  }

  /** @param {API.Run[]} page @returns {Column<API.Run>} */
  column(page) {
    /** @param {string} label @param {API.Run[]} runs */
    const box = (label, runs) => h('input.pick', {
      type: 'checkbox', 'aria-label': label, checked: runs.every(({ id }) => this.#chosen.has(id)),
      oninput: ({ target }) => {
        runs.forEach((run) => (target.checked ? this.#chosen.set(run.id, run) : this.#chosen.delete(run.id)));
        redraw();
      },
    });
    return [box('Select every run on this page', page), (run) => box(`Select run ${run.id}`, [run]), 'tight picks'];
  }

  /** @param {API.RunPage} page */
  bar(page) {
    page.items.forEach((run) => this.#chosen.has(run.id) && this.#chosen.set(run.id, run));
    const runs = [...this.#chosen.values()];
    return h('div.bulk',
      h('span.soft', { role: 'status' }, runs.length ? `${count(runs.length, 'run')} selected` : 'Select runs to act on them together.'),
      page.next && button('Select all that match', null, atOnce(() => this.#chooseAll()), 'quiet'),
      h('div.actions', ACTIONS.map((action) => runs.some(({ actions }) => actions.includes(action.verb)) &&
        button(`${capital(action.verb)} selected`, action.shape, () => this.#ask(action)))));
  }

  refusals() {
    const refused = this.#refused;
    return refused.length > 0 && notice('warn', 'warning', h('strong', `The last action was refused for ${count(refused.length, 'run')}`),
      refused.slice(0, REFUSALS_SHOWN).map(({ run = '', cause = '' }) => h('p', runLink(run), ` ${capital(cause)}`)));
  }

  async #chooseAll() {
    const filter = this.#filter;
    /** @type {API.Run[]} */
    const runs = [];
    let cursor = '';
    do {
      const page = await get('/runs', { ...filter, cursor, limit: 1000, tasks: 'false' });
      runs.push(...page.items);
      cursor = page.next;
      if (runs.length > MOST_CHOSEN) throw new Error(`Over ${number(MOST_CHOSEN)} runs match. Narrow the filters, or use the command line.`);
    } while (cursor);
    if (JSON.stringify(filter) === JSON.stringify(this.#filter)) runs.forEach((run) => this.#chosen.set(run.id, run));
    return `${count(this.#chosen.size, 'run')} selected`;
  }

  /** @param {BulkAction} action */
  #ask({ verb, done, text }) {
    const ids = inOrder(this.#chosen, verb);
    const cold = verb === 'restart' && choice({ type: 'checkbox', name: 'cold' }, 'Run every task again', 'Otherwise what succeeded is kept.');
    ask({
      title: `${capital(verb)} ${count(ids.length, 'run')}?`,
      text: ids.length < this.#chosen.size ? `${text} A child is left to its parent.` : text,
      body: withPreview(cold, async (form) => {
        const others = undone(await sendInParts(verb, ids, form, true));
        return [
          h('strong', `${number(ids.length - others.length)} of ${count(ids.length, 'run')} would be ${done}.`),
          previewTable([['Left out', ({ run }) => `#${run}`, 'tight'], ['Why', ({ cause = '' }) => capital(cause), 'soft']], others, ({ run = '' }) => run),
        ];
      }),
      verb: `${capital(verb)} runs`,
      danger: verb === 'cancel',
      action: async (form) => {
        const others = undone(await sendInParts(verb, ids, form, false));
        this.#refused = others.filter(({ outcome }) => outcome === 'refused');
        this.#chosen.clear();
        return `${number(ids.length - others.length)} of ${count(ids.length, 'run')} ${done}`;
      },
    });
  }
}
