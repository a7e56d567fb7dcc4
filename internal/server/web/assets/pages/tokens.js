// The cluster's API tokens: who has which rights, and until when.

import { get, route, send, withQuery } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { words } from '../lib/format.js';
import { param, redraw } from '../lib/router.js';
import { session } from '../lib/session.js';
import { ask } from '../ui/dialog.js';
import { field, textOf } from '../ui/fields.js';
import { ago, button, empty, heading, notice, pager, table } from '../ui/parts.js';

const PAGE_SIZE = 100;
/** @type {[API.Role, string][]} */
const ROLES = [
  ['viewer', 'reads'], ['operator', 'also starts and repairs runs'], ['admin', 'also changes definitions'],
  ['metrics', 'reads only /metrics'], ['agent', 'only runs tasks'],
];

/** @param {(token: API.Token) => void} made */
const createButton = (made) => button('New token', 'plus', () => ask({
  title: 'New token',
  body: [
    field('Name', h('input', { name: 'token:name', required: true, autocomplete: 'off' }), 'The audit trail shows it.'),
    field('Role', h('select', { name: 'token:role' }, ROLES.map(([value, rights]) => h('option', { value }, `${words(value)}: ${rights}`)))),
    field('Folders', h('input', { name: 'token:folders', autocomplete: 'off' }), 'Separate them with commas. With none, it reaches the whole cluster.'),
    field('Expires in', h('input', { name: 'token:expires', value: '90d', required: true, autocomplete: 'off' }), 'A duration such as 12h or 30d, or never.'),
  ],
  verb: 'Create token',
  async action(form) {
    /** @type {API.Token} */
    const token = await send('/tokens', {
      name: textOf(form, 'token:name').trim(), role: /** @type {API.Role} */ (textOf(form, 'token:role')),
      folders: textOf(form, 'token:folders').split(/[\s,]+/).filter(Boolean), expires_in: textOf(form, 'token:expires').trim(),
    });
    made(token);
    return `Token ${token.name} created`;
  },
}), 'primary');

/** @param {string} name */
const revoke = (name) => send(route`/tokens/${name}`, undefined, { method: 'DELETE' });

/** @param {API.Token} token */
const endSessionButton = ({ name, person }) => button('End session', null, () => ask({
  title: `End this session of ${person}?`,
  text: person === session.me?.name ? 'If it is the one in this browser, this signs you out.' : 'They can sign in again for as long as the provider gives them a role.',
  verb: 'End session',
  danger: true,
  async action() {
    await revoke(name);
    return `A session of ${person} has ended`;
  },
}), 'quiet');

/** @param {API.Token} token */
const revokeButton = ({ name }) => button('Revoke', null, () => ask({
  title: `Revoke ${name}?`,
  text: name === session.me?.name ? 'You are signed in with it, so this signs you out. It cannot be undone.' : 'Whoever uses it is refused from now on. It cannot be undone.',
  verb: 'Revoke token',
  danger: true,
  async action() {
    await revoke(name);
    return `Token ${name} revoked`;
  },
}), 'quiet');

/** @param {API.Token} token */
function expiry({ expires_at: time }) {
  if (!time) return 'Never';
  return Date.parse(time) < Date.now() ? h('strong', 'Expired ', ago(time)) : ago(time);
}

/** @type {Column<API.Token>[]} */
const COLUMNS = [
  ['Token', ({ name, person }) => [
    h('a.name', { href: withQuery('/audit', { by: person ?? name }), title: 'See what it has done' }, person ?? name), person && h('div.second', 'Signed in'),
  ], 'wrap'],
  ['Role', ({ role, grants = [] }) => [words(role), grants.map((grant) => h('div.second', `${words(grant.role)} in ${grant.folders.join(', ') || 'all'}`))]],
  ['Folders', ({ folders }) => h('span', { title: folders.join(', ') }, folders.join(', ') || 'All'), 'fill soft wide'],
  ['Created', (token) => [ago(token.created_at), ` by ${token.created_by}`], 'soft wide'],
  ['Expires', expiry, 'soft wrap'],
  [h('span.unseen', 'Actions'), (token) => (token.person ? endSessionButton : revokeButton)(token), 'end tight'],
];

// The first token would sign this page out before it could show the text.
const noTokens = () => empty('lock', 'No tokens', 'The first token closes an open cluster to everyone without one, for good. Make it in a terminal.',
  h('code.command', 'reprise token create ops --role admin'));

/** @returns {Page<API.TokenPage>} */
export function tokensPage() {
  /** @type {API.Token | undefined} */
  let fresh;
  /** @param {API.Token} [token] */
  function show(token) {
    fresh = token;
    redraw();
  }
  return {
    title: 'Tokens',
    load: (signal) => get('/tokens', { cursor: param('cursor'), limit: PAGE_SIZE }, signal),
    view: (page) => [
      heading(h('h1', 'Tokens'), session.me?.auth_required && createButton(show)),
      fresh && notice('good', 'success', h('strong', `Copy the token ${fresh.name} now`), h('p', 'The cluster does not keep its text, so it is shown only this once.'),
        h('div.secret', h('input', { readonly: true, 'aria-label': 'The new token', value: fresh.token, onfocus: selectAll }), button('Done', null, () => show()))),
      h('section.card', page.items.length || session.me?.auth_required ? table(COLUMNS, page.items, ({ name }) => name) : noTokens()),
      pager(page),
    ],
  };
}

/** @param {Event & {target: HTMLInputElement}} event */
const selectAll = ({ target }) => target.select();
