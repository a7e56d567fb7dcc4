// The list of runs, newest first, with its filters.

import { Refusal, get } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { words } from '../lib/format.js';
import { go, here, param } from '../lib/router.js';
import { may } from '../lib/session.js';
import { Selection } from '../run/bulk.js';
import { refusal } from '../ui/dialog.js';
import { field, textOf } from '../ui/fields.js';
import { empty, heading, linkButton, pager, tabs } from '../ui/parts.js';
import { runTable } from '../ui/runs.js';

const PAGE_SIZE = 50;
const MINUTE = 60_000;
/** @type {[value: string, text: string][]} */
const STATES = [
  ['', 'All'], ['running,recovering,canceling,aborting', 'Running'], ['queued', 'Queued'], ['suspended,suspending', 'Suspended'],
  ['recoverable', 'Recoverable'], ['failed,unknown', 'Failed'], ['canceled,aborted', 'Stopped'], ['succeeded', 'Succeeded'],
];
const TRIGGERS = ['schedule', 'catch_up', 'backfill', 'rerun', 'manual', 'restart', 'on_start', 'workflow', 'parent', 'file', 'webhook'];
// The address and the API have the same names for these.
const FILTERS = ['date', 'since', 'until', 'workflow', 'folder', 'tag', 'param', 'trigger'];

/**
 * localTime writes an instant as a datetime-local field holds it.
 * @param {string} instant
 */
function localTime(instant) {
  const time = new Date(instant);
  return Number.isNaN(time.getTime()) ? '' : new Date(time.getTime() - time.getTimezoneOffset() * MINUTE).toISOString().slice(0, 16);
}

/**
 * The address holds instants, so that it means the same in another zone. The last minute counts whole.
 * @param {SubmitEvent & {target: HTMLFormElement}} event
 */
function applyFilters(event) {
  event.preventDefault();
  const form = new FormData(event.target);
  const given = Object.fromEntries(FILTERS.map((name) => [name, textOf(form, name).trim()]));
  /** @param {string} local @param {number} more */
  const instant = (local, more) => local && new Date(Date.parse(local) + more).toISOString();
  go(here({ ...given, since: instant(given.since, 0), until: instant(given.until, MINUTE - 1), cursor: '' }));
}

function filterForm() {
  /** @param {string} name @param {Props} [props] */
  const input = (name, props) => h('input', { name, value: param(name), autocomplete: 'off', spellcheck: 'false', ...props });
  /** @param {string} name */
  const time = (name) => input(name, { type: 'datetime-local', max: '9999-12-31T23:59', value: localTime(param(name)) });
  return h('form.filters', { 'aria-label': 'Filters', onsubmit: applyFilters },
    field('For the date', input('date', { type: 'date', max: '9999-12-31' })),
    field('Made from', time('since')),
    field('Made until', time('until')),
    field('Workflow', input('workflow', { placeholder: 'folder/name' })),
    field('Folder', input('folder')),
    field('Tags', input('tag')),
    field('Parameter', input('param', { placeholder: 'name=value' })),
    field('Trigger', h('select', { name: 'trigger', value: param('trigger') },
      h('option', { value: '' }, 'Any'), TRIGGERS.map((value) => h('option', { value }, words(value))))),
    h('div.actions', h('button.button', { type: 'submit' }, 'Filter'), FILTERS.some(param) && linkButton('Clear', null, '/runs', 'quiet')));
}

/** @param {API.RunPage} page */
function nothing(page) {
  if (!location.search) return empty('play', 'No runs yet', 'Start a workflow, or wait for its schedule.', linkButton('Go to workflows', null, '/workflows'));
  return empty('search', 'No run matches', page.next ? 'None so far. The next page searches further.' : 'Runs appear here as soon as they match.',
    linkButton('Clear filters', null, '/runs'));
}

/** @returns {Page<API.RunPage | Refusal>} */
export function runsPage() {
  const selection = new Selection();
  const unfolded = innerWidth > 760 || FILTERS.some(param);
  /** @param {API.RunPage} page */
  const list = (page) => (page.items.length === 0 ? nothing(page)
    : [may('operator') && selection.bar(page), runTable(page.items, { first: may('operator') && selection.column(page.items) })]);
  return {
    title: 'Runs',
    async load(signal) {
      const recoverable = param('state') === 'recoverable';
      const filter = { ...Object.fromEntries(FILTERS.map((name) => [name, param(name)])), state: !recoverable && param('state'), recoverable };
      try {
        return await get('/runs', { ...filter, cursor: param('cursor'), limit: PAGE_SIZE, tasks: 'false' }, signal);
      } catch (error) {
        // A filter that is refused stays on the page, to be put right.
        if (error instanceof Refusal && [400, 403, 404, 422].includes(error.status)) return error;
        throw error;
      } finally {
        selection.follow(filter);
      }
    },
    view: (page) => [
      heading(h('h1', 'Runs')),
      selection.refusals(),
      h('section.card',
        h('header.tools', tabs('State', 'state', STATES)),
        h('details.folded', { open: unfolded }, h('summary', 'Filters'), filterForm()),
        page instanceof Refusal ? h('div.inset', refusal(page)) : list(page)),
      !(page instanceof Refusal) && pager(page),
    ],
  };
}
