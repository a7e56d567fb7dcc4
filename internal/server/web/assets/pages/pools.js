// What tasks queue for: the places in pools, and locks.

import { get, route, send } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { count, number } from '../lib/format.js';
import { param } from '../lib/router.js';
import { may, mayRunCluster } from '../lib/session.js';
import { ask } from '../ui/dialog.js';
import { field, textOf } from '../ui/fields.js';
import { ago, button, card, empty, heading, pager, table, taskLink, usage, workflowLink, workflowName } from '../ui/parts.js';

const PAGE_SIZE = 50;
const WAITERS_NAMED = 5;

/**
 * A folder's admin changes its own pools, such as sales/db, but not its limit, sales/*, or a shared pool.
 * @param {string} name
 */
const mayChange = (name) => (name.includes('/') && !name.endsWith('/*') ? may('admin', name) : mayRunCluster());

/** @param {API.Pool} pool */
function limitButton({ name, limit }) {
  return mayChange(name) && button('Change limit', null, () => ask({
    title: `Change the limit of ${name}`,
    text: 'Tasks that are running go on. The next apply of a file that defines this pool sets its limit again.',
    body: field('Tasks at once', h('input', { name: 'limit', type: 'number', min: 1, required: true, value: limit })),
    verb: 'Set limit',
    async action(form) {
      const path = /** @type {`/pools/${string}`} */ (route`/pools/${name}`);
      const pool = await get(path);
      if (pool.limit !== limit) throw new Error(`Someone has changed the limit to ${number(pool.limit)} meanwhile. Go back, and look again.`);
      const changed = { ...pool, limit: Number(textOf(form, 'limit')) };
      await send(path, changed, { method: 'PUT' });
      return `${name} allows ${count(changed.limit, 'task')} at once`;
    },
  }), 'quiet');
}

/** @type {Column<API.Pool>[]} */
const POOL_COLUMNS = [
  ['Pool', (pool) => h('span.name', pool.name), 'wrap'],
  ['In use', (pool) => [usage(pool.used, pool.limit), pool.used >= pool.limit && h('strong', ' Full')]],
  ['Description', (pool) => h('span', { title: pool.description }, pool.description), 'fill soft wide'],
  [h('span.unseen', 'Actions'), limitButton, 'end tight'],
];

/** @param {API.LockUser} user */
const userLink = ({ run, task }) => taskLink(run, task, `#${run} ${task}`);

/** @param {API.Lock} lock */
function holder({ holder: user }) {
  return user ? [h('div', userLink(user)), h('div.second', workflowLink(user.workflow))] : h('span.soft', 'Nobody: those who wait lack something else');
}

/** @param {API.Lock} lock */
function waiters({ waiters: first, waiting }) {
  const named = first.slice(0, WAITERS_NAMED);
  return waiting ? h('span.links', named.map(userLink), waiting > named.length && h('span.soft', `and ${number(waiting - named.length)} more`)) : h('span.faint', 'Nobody');
}

/** @param {API.Lock} lock */
const pathOf = ({ folder, name }) => `${folder}/${name}`;

/** @type {Column<API.Lock>[]} */
const LOCK_COLUMNS = [
  ['Lock', (lock) => h('span.name', workflowName(pathOf(lock))), 'wrap'],
  ['Held by', holder, 'wrap'],
  ['Taken', (lock) => ago(lock.holder?.since), 'soft wide'],
  ['Waiting, in order', waiters, 'wrap'],
];

/** @returns {Page<[API.PoolPage, API.LockPage]>} */
export const poolsPage = () => ({
  title: 'Pools and locks',
  load: (signal) => Promise.all([
    get('/pools', { cursor: param('pools'), limit: PAGE_SIZE }, signal),
    get('/locks', { cursor: param('locks'), limit: PAGE_SIZE }, signal),
  ]),
  view: ([pools, locks]) => [
    heading(h('h1', 'Pools and locks')),
    card('Pools', null, pools.items.length ? table(POOL_COLUMNS, pools.items, ({ name }) => name)
      : empty('flow', 'No pools', 'A pool limits how many tasks run at once. Define one in a file, with “kind: pool”.')),
    pager(pools, 'pools'),
    card('Locks', null, locks.items.length ? table(LOCK_COLUMNS, locks.items, pathOf)
      : empty('lock', 'No lock is in use', 'A lock appears here while a task holds it or waits for it.')),
    pager(locks, 'locks'),
  ],
});
