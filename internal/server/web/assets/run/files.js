// The files that a run's tasks have kept.

import { connection, route } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { bytes, count, number } from '../lib/format.js';
import { param } from '../lib/router.js';
import { card, filterBox, table, taskLink } from '../ui/parts.js';

const MOST_ROWS = 100;
const FEW = 10;

/** @param {string} run @param {API.KeptFile[]} files */
export function keptFiles(run, files) {
  const found = files.filter(({ name }) => name.toLowerCase().includes(param('file').toLowerCase()));
  // The browser fetches a file itself, because one may have gigabytes.
  /** @param {API.KeptFile} file */
  const link = ({ name }) => h('a.link', { href: connection.origin + route`/v1/runs/${run}/files/${name}`, target: '_blank', rel: 'noreferrer' }, name);
  return files.length > 0 && card('Kept files', (files.length > FEW || param('file')) && filterBox('Find a file', 'file'),
    h('div.bounded', table([
      ['File', link, 'fill'],
      ['Kept by', ({ task }) => taskLink(run, task), 'wide'],
      ['Size', ({ size }) => bytes(size), 'end soft'],
    ], found.slice(0, MOST_ROWS), ({ name }) => name),
    found.length === 0 && h('p.blank', 'No file matches.'),
    found.length > MOST_ROWS && h('p.blank', `These are the first ${number(MOST_ROWS)} of ${count(found.length, 'file')}. Find a file to see the others.`)));
}
