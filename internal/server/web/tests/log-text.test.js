import assert from 'node:assert/strict';
import { test } from 'node:test';
import { BLOCK_LENGTH, BlockCutter } from '../assets/run/log-text.js';
import { SEEDS, randomNumbers } from './samples.js';

function blocksOf(...pieces) {
  const cutter = new BlockCutter();
  return [...pieces.flatMap((piece) => cutter.add(piece)), cutter.open];
}
const shown = (...pieces) => blocksOf(...pieces).map(({ text }) => text).join('');
const styled = (...pieces) => blocksOf(...pieces).flatMap((block) => block.stretches()).map(({ content, fg, decorations }) => [content, fg, ...decorations]);
const RED = '187, 0, 0';

test('a carriage return begins a line again, and one before its end changes nothing', () => {
  assert.equal(shown('10%\r50%\r100%\ndone\r\nlast\r'), '100%\ndone\nlast');
  assert.equal(shown('old\x1b[2K\x1b[1Gnew\r\x1b[0m\n'), 'new\n');
});

test('a colour outlasts other codes, and the text that is written over', () => {
  assert.deepEqual(styled('a \x1b[01;31m\x1b[Kb\x1b[m\x1b[K c'), [['a ', null], ['b', RED, 'bold'], [' c', null]]);
  assert.deepEqual(styled('\x1b[31mone\rtwo'), [['two', RED]]);
});

test('titles, links, cursor moves and control characters are left out', () => {
  assert.equal(shown('\x1b]0;title\x07\x1b]8;;http://x\x1b\\link\x1b]8;;\x1b\\\x1b[?25l\x1b(B\x07\0\t<b>\x1b\n'), 'link\t<b>\n');
});

test('a colour carries into the next block', () => {
  const stretches = styled(`\x1b[31m${'line\n'.repeat(BLOCK_LENGTH)}`);
  assert.ok(stretches.length > 2);
  assert.deepEqual([...new Set(stretches.map(([, colour]) => colour))], [RED]);
});

test('a line with no end is cut between characters and codes, and a progress bar stays one line', () => {
  const blocks = blocksOf(`x${'😀\x1b[31m😀😀😀'.repeat(BLOCK_LENGTH)}`);
  assert.ok(blocks.every(({ text, size }) => size < 2 * BLOCK_LENGTH && /^x?😀*$/u.test(text)));
  assert.equal(blocks.map(({ text }) => text).join(''), `x${'😀'.repeat(4 * BLOCK_LENGTH)}`);
  assert.equal(shown(Array.from({ length: BLOCK_LENGTH }, (_, i) => `\r${i} rows`).join('')), `${BLOCK_LENGTH - 1} rows`);
});

test('it does not matter where the stream is cut', () => {
  const words = ['text', '\n', '\r', '\r\n', '\x1b[31m', '\x1b[0m', '\x1b[K', '\x1b[G', '\x1b]0;title\x1b\\', '\x1b(B'];
  const visible = (pieces) => styled(...pieces).flatMap(([content, colour]) => [...content].map((letter) => letter + colour));
  for (const seed of SEEDS) {
    const below = randomNumbers(seed);
    const text = Array.from({ length: 12 }, () => words[below(words.length)]).join('');
    assert.deepEqual(visible([...text]), visible([text]), `seed ${seed}`);
  }
});
