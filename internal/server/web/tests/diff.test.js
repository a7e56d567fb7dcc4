import assert from 'node:assert/strict';
import { test } from 'node:test';
import { compare, diffView } from '../assets/editor/diff.js';
import { SEEDS, randomNumbers } from './samples.js';

const signed = (before, after) => compare(before, after).map(({ sign, text }) => sign + text);
const numbered = (length, prefix) => Array.from({ length }, (_, i) => prefix + i);

test('a changed line is removed, then added', () => {
  assert.deepEqual(signed('a\nb\nc\n', 'a\nB\nc\n'), [' a', '-b', '+B', ' c']);
});

test('a blank text has no lines, and a last newline is no change', () => {
  assert.deepEqual(signed(' \n', 'a'), ['+a']);
  assert.deepEqual(signed('a', 'a\n'), [' a']);
});

test('both texts can be read back, and as many lines are kept as can be', () => {
  const mostKept = ([a, ...as], [b, ...bs]) => {
    if (!a || !b) return 0;
    return a === b ? 1 + mostKept(as, bs) : Math.max(mostKept(as, [b, ...bs]), mostKept([a, ...as], bs));
  };
  for (const seed of SEEDS) {
    const below = randomNumbers(seed);
    const [before, after] = [0, 1].map(() => Array.from({ length: below(9) }, () => 'abc'[below(3)]));
    const lines = compare(before.join('\n'), after.join('\n'));
    const having = (signs) => lines.filter(({ sign }) => signs.includes(sign)).map(({ text }) => text);
    assert.deepEqual([having(' -'), having(' +'), having(' ').length], [before, after, mostKept(before, after)], `seed ${seed}`);
  }
});

test('a change too large to align is shown as replaced, between the ends that are equal', () => {
  const text = (prefix) => ['head', ...numbered(2500, prefix), 'shared', ...numbered(2500, prefix), 'tail'].join('\n');
  assert.deepEqual(signed(text('old'), text('new')).filter((line) => !/\d/.test(line)), [' head', '-shared', '+shared', ' tail']);
});

test('unchanged lines more than three from a change are folded', () => {
  const before = numbered(10, 'l').join('\n');
  const rows = diffView(before, before.replace('l4', 'new')).children.flat();
  assert.deepEqual(rows.map(({ selector, children }) => `${selector}:${children}`), [
    'div.fold:1 unchanged line', 'div:  l1', 'div:  l2', 'div:  l3', 'del:- l4', 'ins:+ new', 'div:  l5', 'div:  l6', 'div:  l7', 'div.fold:2 unchanged lines',
  ]);
});
