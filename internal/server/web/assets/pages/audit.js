// Who asked the cluster for what, newest first.

import { get } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { clock, viewerZone, words } from '../lib/format.js';
import { here, param } from '../lib/router.js';
import { icon } from '../ui/icons.js';
import { ago, empty, filterBox, heading, linkButton, pager, runLink, table } from '../ui/parts.js';

const PAGE_SIZE = 100;
/** @type {Record<string, [Tone, Icon] | undefined>} */
const OUTCOMES = { done: ['good', 'success'], refused: ['warn', 'warning'], denied: ['bad', 'failure'] };

/** @param {API.AuditRecord} record */
function outcome({ outcome: word }) {
  const [tone, shape] = OUTCOMES[word] ?? ['quiet', 'ring'];
  return h('span.state', { 'data-tone': tone }, icon(shape), h('span', words(word)));
}

/** @param {'by' | 'action'} name @param {API.AuditRecord} record */
const filterLink = (name, record) => h('a.name', { href: here({ [name]: record[name], cursor: '' }), title: 'Show only these' }, record[name]);

/** @type {Column<API.AuditRecord>[]} */
const COLUMNS = [
  [`When (${viewerZone})`, ({ time }) => h('time', { datetime: time }, clock(time)), 'soft tight wide'],
  ['Who', (record) => [filterLink('by', record), h('div.second.unless-wide', ago(record.time))], 'wrap'],
  ['From', ({ address }) => address, 'soft wide'],
  ['Action', (record) => [filterLink('action', record), h('div.second.unless-wide', record.target)], 'wrap'],
  ['Target', ({ target }) => h('span', { title: target }, target), 'fill wide'],
  ['Run', ({ run }) => run && runLink(run), 'wide'],
  ['Outcome', outcome, 'tight'],
];

const nothing = () => (location.search
  ? empty('search', 'No record matches', 'A name or an action must be given whole.', linkButton('Clear filters', null, '/audit'))
  : empty('clock', 'Nothing yet', 'Every change that is asked of the cluster is recorded here.'));

/** @returns {Page<API.AuditRecordPage>} */
export const auditPage = () => ({
  title: 'Audit trail',
  load: (signal) => get('/audit', { by: param('by'), action: param('action'), cursor: param('cursor'), limit: PAGE_SIZE }, signal),
  view: (page) => [
    heading(h('h1', 'Audit trail'), filterBox('Who', 'by'), filterBox('Action', 'action')),
    h('section.card', page.items.length ? table(COLUMNS, page.items, ({ id }) => id) : nothing()),
    pager(page),
  ],
});
