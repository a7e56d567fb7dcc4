// The list of workflows, searched, filtered and paged by the server.

import { get } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { capital, clock, runsMade, viewerZone } from '../lib/format.js';
import { param } from '../lib/router.js';
import { may } from '../lib/session.js';
import { folderFilter, loadFolders, workflowSearch } from '../ui/filters.js';
import { ago, empty, heading, linkButton, pager, table, tabs, workflowLink } from '../ui/parts.js';
import { outcomes } from '../ui/runs.js';
import { badge } from '../ui/state.js';
import { startButton } from '../ui/workflow-actions.js';

const PAGE_SIZE = 50;
/** @type {[value: API.ScheduleState | '', text: string][]} */
const STATES = [['', 'All'], ['active', 'Active'], ['paused', 'Paused'], ['held', 'Held'], ['finished', 'Finished'], ['on_demand', 'On demand']];

const newButton = () => may('admin') && linkButton('New workflow', 'plus', '/new', 'primary');

export const noWorkflows = () =>
  empty('flow', 'No workflows yet', may('admin') ? 'Write one here, or apply a file from a terminal.' : 'An admin can apply a file from a terminal.',
    h('code.command', 'reprise apply -f workflow.yaml'), newButton());

/** @param {Child} first @param {string} [second] @param {string} [title] */
const twoLines = (first, second, title) => [h('div', first), second && h('div.second', { title: title ?? second }, second)];

/** @param {API.WorkflowSummary} workflow */
function nextRun({ next, timezone }) {
  if (!next) return h('span.faint', '–');
  return twoLines(ago(next), clock(next), `${clock(next)} (${viewerZone})\n${clock(next, timezone)} (${timezone})`);
}

/** @type {Column<API.WorkflowSummary>[]} */
const COLUMNS = [
  ['Workflow', (w) => twoLines(workflowLink(w.path), w.description), 'fill'],
  ['State', (w) => badge(w.state)],
  ['Schedule', (w) => w.state !== 'on_demand' ? twoLines(h('span', { title: w.schedule_words }, capital(w.schedule_words)), runsMade(w)) : h('span.faint', '–'), 'fill wide'],
  ['Next run', nextRun, 'wide'],
  ['Recent runs', (w) => outcomes(w.recent), 'recent'],
  [h('span.unseen', 'Actions'), (w) => startButton(w, 'quiet'), 'end tight wide'],
];

/** @param {API.WorkflowSummaryPage} page */
function nothing(page) {
  if (!location.search) return noWorkflows();
  return empty('search', 'No workflow matches', page.next ? 'None so far. The next page searches further.' : 'Try other words, or another folder or state.',
    linkButton('Clear filters', null, '/workflows'));
}

/** @returns {Page<[API.WorkflowSummaryPage, API.Folder[]]>} */
export const workflowsPage = () => ({
  title: 'Workflows',
  load(signal) {
    const query = { q: param('q'), folder: param('folder'), state: param('state'), cursor: param('cursor'), limit: PAGE_SIZE };
    return Promise.all([get('/workflows', query, signal), loadFolders(signal)]);
  },
  view: ([page, folders]) => [
    heading(h('h1', 'Workflows'), newButton()),
    h('section.card',
      h('header.tools', tabs('State', 'state', STATES), folderFilter(folders), workflowSearch()),
      page.items.length ? table(COLUMNS, page.items, (w) => w.path) : nothing(page)),
    pager(page),
  ],
});
