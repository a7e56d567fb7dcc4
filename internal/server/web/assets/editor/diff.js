// The lines in which two texts differ.

import { h } from '../lib/dom.js';
import { count } from '../lib/format.js';

/** @typedef {{sign: '-' | '+' | ' ', text: string}} Line */

const CONTEXT = 3;
// Past this many comparisons, the part that changed is shown as replaced whole.
const MOST_CELLS = 16_000_000;

/** @param {string} text */
const linesOf = (text) => (text.trim() ? text.trimEnd().split('\n') : []);
/** @param {Line['sign']} sign @param {string[]} lines @returns {Line[]} */
const marked = (sign, lines) => lines.map((text) => ({ sign, text }));

/**
 * compare returns every line with its sign.
 * @param {string} oldText
 * @param {string} newText
 */
export function compare(oldText, newText) {
  const [a, b] = [linesOf(oldText), linesOf(newText)];
  const shorter = Math.min(a.length, b.length);
  let [head, tail] = [0, 0];
  while (head < shorter && a[head] === b[head]) head++;
  while (head + tail < shorter && a.at(-1 - tail) === b.at(-1 - tail)) tail++;
  /** @param {string[]} lines */
  const middle = (lines) => lines.slice(head, lines.length - tail);
  return [...marked(' ', a.slice(0, head)), ...align(middle(a), middle(b)), ...marked(' ', a.slice(a.length - tail))];
}

/**
 * align keeps a longest common subsequence.
 * @param {string[]} a
 * @param {string[]} b
 */
function align(a, b) {
  if (a.length * b.length > MOST_CELLS) return [...marked('-', a), ...marked('+', b)];
  const common = Array.from({ length: a.length + 1 }, () => new Uint16Array(b.length + 1));
  for (let i = a.length - 1; i >= 0; i--) {
    for (let j = b.length - 1; j >= 0; j--) common[i][j] = a[i] === b[j] ? common[i + 1][j + 1] + 1 : Math.max(common[i + 1][j], common[i][j + 1]);
  }
  /** @type {Line[]} */
  const lines = [];
  let [i, j] = [0, 0];
  while (i < a.length && j < b.length) {
    const sign = a[i] === b[j] ? ' ' : common[i + 1][j] >= common[i][j + 1] ? '-' : '+';
    lines.push({ sign, text: sign === '+' ? b[j] : a[i] });
    if (sign !== '+') i++;
    if (sign !== '-') j++;
  }
  return [...lines, ...marked('-', a.slice(i)), ...marked('+', b.slice(j))];
}

/** @param {string} oldText @param {string} newText */
export function diffView(oldText, newText) {
  const lines = compare(oldText, newText);
  /** @type {Child[]} */
  const shown = [];
  let hidden = 0;
  const fold = () => hidden && shown.push(h('div.fold', count(hidden, 'unchanged line')));
  lines.forEach(({ sign, text }, i) => {
    if (lines.slice(Math.max(0, i - CONTEXT), i + CONTEXT + 1).every((line) => line.sign === ' ')) {
      hidden++;
      return;
    }
    fold();
    hidden = 0;
    shown.push(h({ '-': 'del', '+': 'ins', ' ': 'div' }[sign], `${sign} ${text}`));
  });
  fold();
  return h('div.diff', { tabindex: 0, role: 'region', 'aria-label': 'Changes' }, shown);
}
