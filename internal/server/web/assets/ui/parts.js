// The pieces that pages are made of.

import { route, withQuery, workflowRoute } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { clock, number, relative, viewerZone } from '../lib/format.js';
import { go, here, param } from '../lib/router.js';
import { debounce } from '../lib/wait.js';
import { icon } from './icons.js';

/** @param {string} id */
export const runLink = (id, text = `#${id}`) => h('a.link', { href: route`/runs/${id}` }, text);

/** @param {string} run @param {string} task */
export const taskLink = (run, task, text = task) => h('a.link', { href: withQuery(route`/runs/${run}`, { task }) }, text);

/** @param {string} path */
export function workflowName(path) {
  const [folder, name] = path.split('/');
  return [h('span.folder', `${folder}/`), h('wbr'), name];
}

/** @param {string} path */
export const workflowLink = (path) => h('a.name', { href: workflowRoute(path) }, workflowName(path));

/** @param {string | null} [time] */
export const ago = (time) => time && h('time', { datetime: time, title: `${clock(time)} (${viewerZone})` }, relative(time));

/** @param {string} label @param {Icon | null} shape @param {Handler<MouseEvent>} onclick @param {ButtonKind} kind */
export const button = (label, shape, onclick, kind = '') =>
  h('button.button', { key: label, type: 'button', 'data-kind': kind, onclick }, shape && icon(shape), label);

/** @param {string} label @param {Icon} shape @param {Handler<MouseEvent>} onclick */
export const iconButton = (label, shape, onclick) =>
  h('button.button.square', { type: 'button', title: label, 'aria-label': label, onclick }, icon(shape));

/** @param {string} label @param {Icon | null} shape @param {string} href @param {ButtonKind} kind */
export const linkButton = (label, shape, href, kind = '') => h('a.button', { key: label, href, 'data-kind': kind }, shape && icon(shape), label);

/** @param {Child} title @param {...Child} actions */
export const heading = (title, ...actions) => h('header.heading', h('div.title', title), h('div.actions', actions));

/** @param {...[text: string, href: string]} links */
export const crumbs = (...links) =>
  h('nav.crumbs', { 'aria-label': 'Breadcrumb' }, links.map(([text, href]) => [h('a', { href }, text), h('span', { 'aria-hidden': true }, '/')]));

/** @param {string} title @param {Child} aside @param {...Child} body */
export const card = (title, aside, ...body) =>
  h('section.card', { key: title }, h('header', h('h2', title), h('div.aside', aside)), body);

/** @param {Icon} shape @param {string} title @param {string} advice @param {...Child} more */
export const empty = (shape, title, advice, ...more) => h('div.empty', h('div.emblem', icon(shape)), h('h3', title), h('p', advice), more);

/** @param {Tone} tone @param {Icon} shape @param {...Child} body */
export const notice = (tone, shape, ...body) => h('div.notice', { 'data-tone': tone }, icon(shape), h('div.words', body));

/**
 * facts lists pairs, but for those that have no value.
 * @param {[name: string, value: Child][]} pairs
 */
export const facts = (pairs, selector = 'dl.facts') =>
  h(selector, pairs.filter(([, value]) => value || value === 0).map(([name, value]) => h('div', { key: name }, h('dt', name), h('dd', value))));

/** @param {number} used @param {number} limit */
export const usage = (used, limit) => h('span.progress',
  h('span.meter', used > 0 && h('i', { 'data-tone': 'busy', style: { 'flex-grow': used } }), used < limit && h('i', { style: { 'flex-grow': limit - used } })),
  `${number(used)} of ${number(limit)}`);

/** @param {Record<string, string>} map */
export const values = (map) => facts(Object.entries(map).map(([name, value]) => [name, value || h('span.faint', 'empty')]), 'dl.values');

/**
 * table leaves out a column that is false.
 * @template Row
 * @param {(Column<Row> | false)[]} offered
 * @param {Row[]} rows
 * @param {(row: Row) => string} keyOf
 */
export function table(offered, rows, keyOf) {
  const columns = offered.flatMap((column) => (column ? [column] : []));
  return h('div.scroll', h('table',
    h('thead', h('tr', columns.map(([title, , classes]) => h('th', { scope: 'col', class: classes }, title)))),
    h('tbody', rows.map((row) => h('tr', { key: keyOf(row) }, columns.map(([, cell, classes]) => h('td', { class: classes }, [cell(row)])))))));
}

/**
 * tabs are links that set one parameter. The first choice is the default.
 * @param {string} label
 * @param {string} name
 * @param {[value: string, text: string][]} choices
 */
export function tabs(label, name, choices) {
  return h('nav.tabs', { 'aria-label': label }, choices.map(([value, text]) =>
    h('a', { href: here({ [name]: value, cursor: '' }), 'aria-current': param(name) === value && 'true' }, text)));
}

/** @param {string} label @param {Props} props */
export function searchBox(label, props) {
  return h('label.search', icon('search'),
    h('input', { type: 'search', placeholder: label, 'aria-label': label, autocomplete: 'off', spellcheck: 'false', ...props }), h('kbd', { 'aria-hidden': true }, '/'));
}

// Every box is read, as the typing may have moved on to the next one within the delay.
const setFilters = debounce(200, (/** @type {HTMLInputElement} */ typedIn) => {
  const boxes = /** @type {NodeListOf<HTMLInputElement>} */ (document.querySelectorAll('input[data-filter]'));
  if (typedIn.isConnected) go(here({ ...Object.fromEntries([...boxes].map((box) => [box.dataset.filter, box.value.trim()])), cursor: '' }), { replace: true });
});

/**
 * filterBox is a search box that sets one parameter of the address.
 * @param {string} label
 * @param {string} name
 */
export const filterBox = (label, name) =>
  searchBox(label, { value: param(name), maxlength: 256, 'data-filter': name, oninput: ({ target }) => setFilters(target) });

/** @param {{next: string}} page @param {string} cursor The parameter that holds the list's place. */
export function pager({ next }, cursor = 'cursor') {
  return (next || param(cursor)) && h('nav.pager', { 'aria-label': 'Pages' },
    param(cursor) && linkButton('First page', null, here({ [cursor]: '' })),
    next && h('a.button', { href: here({ [cursor]: next }), onclick: () => requestAnimationFrame(() => scrollTo(0, 0)) }, 'Next page'));
}

/**
 * nextTimes shows each time in the schedule's zone, and in the viewer's if that reads differently.
 * @param {string[]} times
 * @param {string} zone
 */
export function nextTimes(times, zone) {
  const differs = times.some((time) => clock(time, zone) !== clock(time));
  return table([
    [differs ? zone : `${zone} (also your time)`, (time) => clock(time, zone)],
    differs && [`Your time (${viewerZone})`, (time) => clock(time), 'soft'],
    ['Due', relative, 'end soft wide'],
  ], times, String);
}
