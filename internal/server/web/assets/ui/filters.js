// The filters that several lists have. Each keeps its value in the address.

import { get } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { go, here, param } from '../lib/router.js';
import { filterBox } from './parts.js';

const MOST_FOLDERS = 1000;

/** @param {AbortSignal} signal */
export const loadFolders = async (signal) => (await get('/folders', { limit: MOST_FOLDERS }, signal)).items;

/** @param {API.Folder[]} folders */
export function folderFilter(folders) {
  const names = [...new Set([param('folder'), ...folders.map(({ name }) => name)])].filter(Boolean).sort();
  return h('select', { 'aria-label': 'Folder', value: param('folder'), onchange: ({ target }) => go(here({ folder: target.value, cursor: '' })) },
    h('option', { value: '' }, 'All folders'), names.map((name) => h('option', { key: name, value: name }, name)));
}

export const workflowSearch = () => filterBox('Search workflows', 'q');

/** @param {string} date @param {number} days */
export const addDays = (date, days) => new Date(Date.parse(date) + days * 86_400_000).toISOString().slice(0, 10);

/**
 * dateFilter passes over a date outside its range, such as the year 0002 on the way to typing 2027.
 * @param {string} date
 * @param {number} daysBack
 */
export function dateFilter(date, daysBack) {
  const today = new Date().toISOString().slice(0, 10);
  return h('input', {
    type: 'date', 'aria-label': 'Date', value: date, required: true, min: addDays(today, -daysBack), max: addDays(today, 365),
    oninput: ({ target }) => target.validity.valid && go(here({ date: target.value, cursor: '' }), { replace: true }),
  });
}
