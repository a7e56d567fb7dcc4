// A workflow's revisions: who applied each, what it changed, and the way back to it.

import { get, messageOf, send, workflowRoute } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { capital } from '../lib/format.js';
import { go, here, param } from '../lib/router.js';
import { may } from '../lib/session.js';
import { diffView } from '../editor/diff.js';
import { definition, lossNotice, onlyAt } from '../editor/stored.js';
import { ask, toast } from '../ui/dialog.js';
import { ago, button, card, crumbs, heading, table, tabs } from '../ui/parts.js';

/** @typedef {import('../editor/stored.js').Version} Version */
/** @typedef {{revisions: API.Revision[], chosen: Version, title: string, changes: Child}} Shown */

/** @param {string} path @param {Version} chosen @param {number} current Zero if the workflow is deleted. */
async function rollBack(path, { revision, text }, current) {
  /** @param {boolean} dry @returns {Promise<API.ApplyReport>} */
  const order = (dry) => send(`${workflowRoute(path)}/rollback`, { revision }, { query: { dry_run: dry }, headers: onlyAt(current) });
  const [report, before] = await Promise.all([order(true), current ? definition(path, { revision: current }) : { text: '' }]);
  if (report.changes[0].result === 'unchanged') return toast(`Revision ${revision} is the same as the current one`);
  ask({
    title: `Roll back to revision ${revision}?`,
    text: 'It is applied again, as a new revision. If the workflow is kept in a file, the next apply of that file undoes this.',
    body: [lossNotice(report), diffView(before.text, text)],
    wide: true,
    verb: 'Roll back',
    async action() {
      const { changes } = await order(false);
      go(location.pathname);
      return `${path} is at revision ${changes[0].revision}`;
    },
  });
}

/** @param {string} folder @param {string} name @returns {Page<Shown>} */
export function revisionsPage(folder, name) {
  const path = `${folder}/${name}`;
  /** @type {Shown | undefined} */
  let shown;
  let compared = '';
  return {
    title: `Revisions of ${path}`,
    filter: { workflow: path },
    async load(signal) {
      const { items: revisions } = await get(`${workflowRoute(path)}/revisions`, {}, signal);
      const revision = Number(param('revision')) || revisions[0].revision;
      const [from, to] = param('compare') ? [revision, revisions[0].revision] : [revisions.find((earlier) => earlier.revision < revision)?.revision, revision];
      const wanted = `${revision} ${from} ${to}`;
      // A revision never changes, so it is read and compared once.
      if (!shown || compared !== wanted) {
        const [before, after] = await Promise.all([from, to].map((number) => (number ? definition(path, { revision: number, signal }) : { text: '', revision: 0 })));
        const changes = before.text === after.text ? h('p.blank', 'The two have the same text.') : diffView(before.text, after.text);
        shown = { revisions, chosen: from === revision ? before : after, title: from ? `From revision ${from} to ${to}` : `Revision ${to}, the first that is kept`, changes };
        compared = wanted;
      }
      return { ...shown, revisions };
    },
    view({ revisions, chosen, title, changes }) {
      const current = revisions.find((revision) => revision.current)?.revision ?? 0;
      return [
        crumbs(['Workflows', '/workflows'], [path, workflowRoute(path)]),
        heading([h('h1', 'Revisions'), !current && h('span.soft', 'This workflow is deleted')],
          may('admin', path) && chosen.revision !== current && button(`Roll back to ${chosen.revision}`, 'restart', () =>
            rollBack(path, chosen, current).catch((error) => toast(capital(messageOf(error)), 'failed')), 'primary')),
        h('div.revisions',
          h('section.card', h('div.bounded', table([
            ['Revision', ({ revision }) => [
              h('a.link', { href: here({ revision }), 'aria-current': revision === chosen.revision && 'true' }, `Revision ${revision}`),
              revision === current && h('span.soft', ' · current'),
            ]],
            ['By', ({ by, note }) => [h('div', { title: by }, by), note && h('div.second', { title: note }, capital(note))], 'fill soft'],
            ['Applied', (revision) => ago(revision.applied_at), 'end soft'],
          ], revisions, ({ revision }) => String(revision)))),
          card(title, tabs('Compare', 'compare', [['', 'What it changed'], ['latest', 'Changes since']]), changes)),
      ];
    },
  };
}
