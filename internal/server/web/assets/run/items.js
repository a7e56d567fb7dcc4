// A fan-out is one task until it is opened. Its items are then read a page at a time.

import { get } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { count, number, took, words } from '../lib/format.js';
import { here, param } from '../lib/router.js';
import { linkButton, table, tabs } from '../ui/parts.js';
import { badge, taskState } from '../ui/state.js';

const PAGE_SIZE = 50;

/** @typedef {API.TaskPage & {of: string}} OpenItems */

/** @param {API.Task} task */
export const toggleAddress = ({ name }) => here({ task: name, attempt: '', open: param('open') !== name && name, items: '', cursor: '' });

/** @param {RunWithTasks} run @param {AbortSignal} signal @returns {Promise<OpenItems | undefined>} */
export async function loadOpenItems(run, signal) {
  const of = run.tasks.find(({ name, items }) => items && name === param('open'))?.name;
  const query = { state: param('items'), cursor: param('cursor'), limit: PAGE_SIZE };
  return of ? { of, ...await get(`/runs/${run.id}/tasks/${of}/items`, query, signal) } : undefined;
}

/**
 * graphNodes puts the open items between their task and what needs it.
 * @param {API.Task[]} tasks
 * @param {OpenItems} [open]
 * @returns {GraphNode[]}
 */
export function graphNodes(tasks, open) {
  const items = open?.items ?? [];
  /** @param {string} need */
  const through = (need) => (need === open?.of && items.length ? items.map(({ name }) => name) : need);
  return [
    ...tasks.map((task) => ({
      name: task.name, needs: task.needs?.flatMap(through), state: taskState(task),
      note: task.items && `×${number(task.items.count)}`, stacked: task.items && task.name !== open?.of,
    })),
    ...items.map((item) => ({ name: item.name, needs: open && [open.of], state: taskState(item) })),
  ];
}

/** @param {API.Task[]} items */
const itemTable = (items) => items.length > 0 && h('div.bounded', table([
  ['Item', ({ name }) => h('a.name', { href: here({ task: name, attempt: '' }) }, name)],
  ['Value', ({ item }) => h('span', { title: item?.value }, item?.value), 'fill wrap'],
  ['State', (item) => badge(taskState(item))],
  ['Took', (item) => took(item.attempts.at(-1)), 'end soft wide'],
], items, ({ name }) => name));

/** @param {API.Task} task @param {API.ItemSummary} summary @param {OpenItems} [open] */
export function itemList(task, summary, open) {
  if (!summary.count) return h('p.blank', 'The list is empty.');
  const isOpen = open?.of === task.name;
  /** @type {[string, string][]} */
  const states = Object.entries(summary.counts).map(([state, n]) => [state, `${words(state)} ${number(n)}`]);
  return [
    h('div.items',
      isOpen ? tabs('Items', 'items', [['', 'All'], ...states]) : h('span.soft', summary.listed.length ? 'These items need a look.' : 'No item needs a look.'),
      h('div.actions',
        isOpen && param('cursor') && linkButton('First items', null, here({ cursor: '' })),
        isOpen && open.next && linkButton('Next items', null, here({ cursor: open.next })),
        h('a.button', { href: toggleAddress(task) }, isOpen ? 'Close the items' : `Open ${count(summary.count, 'item')}`))),
    itemTable(isOpen ? open.items : summary.listed),
  ];
}
