// The pieces that pages are made of.

import { route, workflowRoute } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { clock, relative, viewerZone } from '../lib/format.js';
import { here, param } from '../lib/router.js';
import { icon } from './icons.js';

export const runLink = (id, text = `#${id}`) => h('a.link', { href: route`/runs/${id}` }, text);

export function workflowName(path) {
  const [folder, name] = path.split('/');
  return [h('span.folder', `${folder}/`), name];
}

export const workflowLink = (path) => h('a.name', { href: workflowRoute(path) }, workflowName(path));

export const ago = (time) => time && h('time', { datetime: time, title: `${clock(time)} (${viewerZone})` }, relative(time));

export const button = (label, shape, onclick, kind = '') =>
  h('button.button', { key: label, type: 'button', 'data-kind': kind, onclick }, shape && icon(shape), label);

export const iconButton = (label, shape, onclick) =>
  h('button.button.square', { type: 'button', title: label, 'aria-label': label, onclick }, icon(shape));

export const linkButton = (label, shape, href, kind = '') => h('a.button', { key: label, href, 'data-kind': kind }, shape && icon(shape), label);

export const heading = (title, ...actions) => h('header.heading', h('div.title', title), h('div.actions', actions));

export const crumbs = (...links) =>
  h('nav.crumbs', { 'aria-label': 'Breadcrumb' }, links.map(([text, href]) => [h('a', { href }, text), h('span', { 'aria-hidden': true }, '/')]));

export const card = (title, aside, ...body) =>
  h('section.card', { key: title }, h('header', h('h2', title), h('div.aside', aside)), body);

export const empty = (shape, title, advice, ...more) => h('div.empty', h('div.emblem', icon(shape)), h('h3', title), h('p', advice), more);

export const notice = (tone, shape, ...body) => h('div.notice', { 'data-tone': tone }, icon(shape), h('div.words', body));

// facts lists [name, value] pairs, but for those that have no value.
export const facts = (pairs, selector = 'dl.facts') =>
  h(selector, pairs.filter(([, value]) => value || value === 0).map(([name, value]) => h('div', { key: name }, h('dt', name), h('dd', value))));

export const values = (map) => facts(Object.entries(map).map(([name, value]) => [name, value || h('span.faint', 'empty')]), 'dl.values');

// table takes columns of [title, cell, classes]. The class "wide" is left out on a phone.
export function table(columns, rows, keyOf) {
  return h('div.scroll', h('table',
    h('thead', h('tr', columns.map(([title, , classes]) => h('th', { scope: 'col', class: classes }, title)))),
    h('tbody', rows.map((row) => h('tr', { key: keyOf(row) }, columns.map(([, cell, classes]) => h('td', { class: classes }, [cell(row)])))))));
}

// tabs are links that set one parameter. The first choice is the default.
export function tabs(label, name, choices) {
  return h('nav.tabs', { 'aria-label': label }, choices.map(([value, text]) =>
    h('a', { href: here({ [name]: value, cursor: '' }), 'aria-current': param(name) === value && 'true' }, text)));
}

export function searchBox(label, props) {
  return h('label.search', icon('search'),
    h('input', { type: 'search', placeholder: label, 'aria-label': label, autocomplete: 'off', spellcheck: 'false', ...props }), h('kbd', { 'aria-hidden': true }, '/'));
}

export function pager({ next }) {
  return (next || param('cursor')) && h('nav.pager', { 'aria-label': 'Pages' },
    param('cursor') && linkButton('First page', null, here({ cursor: '' })),
    next && h('a.button', { href: here({ cursor: next }), onclick: () => scrollTo(0, 0) }, 'Next page'));
}

// nextTimes shows each time in the schedule's zone, and in the viewer's if that reads differently.
export function nextTimes(times, zone) {
  const differs = times.some((time) => clock(time, zone) !== clock(time));
  return table([
    [differs ? zone : `${zone} (also your time)`, (time) => clock(time, zone)],
    differs && [`Your time (${viewerZone})`, (time) => clock(time), 'soft'],
    ['Due', relative, 'end soft wide'],
  ].filter(Boolean), times, String);
}
