import assert from 'node:assert/strict';
import { test } from 'node:test';
import { BOX_HEIGHT, layOut } from '../assets/run/layout.js';
import { SEEDS, randomTasks, tasksOf } from './samples.js';

const WIDE = { width: 1500, height: 100 };
const TALL = { width: 100, height: 1500 };
const ROUNDING = 1e-6;
const widthOf = (name) => 40 + 20 * name.length;

function eachDrawing(check) {
  for (const seed of SEEDS) {
    for (const frame of [WIDE, TALL]) check(layOut(randomTasks(seed), widthOf, frame), `seed ${seed}, frame ${frame.width} wide`);
  }
}

test('one task fills the drawing', () => {
  assert.deepEqual(layOut([{ name: 'a' }], widthOf, WIDE), { width: 60, height: 30, boxes: new Map([['a', { x: 30, y: 15, width: 60 }]]), paths: [] });
});

test('a chain is a straight line, along the longer side of the frame', () => {
  const chain = tasksOf({ a: [], b: ['a'], c: ['b'] });
  const centres = (frame) => [...layOut(chain, widthOf, frame).boxes.values()].map(({ x, y }) => [x, y]);
  assert.deepEqual(centres(WIDE), [[30, 15], [126, 15], [222, 15]]);
  assert.deepEqual(centres(TALL), [[30, 15], [30, 81], [30, 147]]);
});

test('a task is centred on its followers', () => {
  const { boxes } = layOut(tasksOf({ a: [], b: ['a'], c: ['a'] }), widthOf, WIDE);
  assert.equal(boxes.get('a').y, (boxes.get('b').y + boxes.get('c').y) / 2);
});

test('boxes hold their names, lie within the drawing and do not overlap', () => {
  eachDrawing(({ width, height, boxes }, sample) => {
    for (const [name, a] of boxes) {
      const margins = [a.x - a.width / 2, width - a.x - a.width / 2, a.y - BOX_HEIGHT / 2, height - a.y - BOX_HEIGHT / 2, a.width - widthOf(name)];
      assert.ok(Math.min(...margins) > -ROUNDING, `${name}, ${sample}`);
      const touching = [...boxes.values()].filter((b) => Math.abs(a.x - b.x) < (a.width + b.width) / 2 && Math.abs(a.y - b.y) < BOX_HEIGHT);
      assert.equal(touching.length, 1, `${name}, ${sample}`);
    }
  });
});

test('an edge runs from the border of one box to the border of the other', () => {
  const pastBorder = (box, [x, y]) => Math.max(Math.abs(x - box.x) - box.width / 2, Math.abs(y - box.y) - BOX_HEIGHT / 2);
  eachDrawing(({ boxes, paths }, sample) => {
    for (const { from, to, d } of paths) {
      const [, line] = d.split('M'); // the arrowhead follows
      const numbers = line.split(/[ CL]/).map(Number);
      assert.ok(Math.abs(pastBorder(boxes.get(from), numbers.slice(0, 2))) <= 1, `from ${from}, ${sample}`);
      assert.ok(Math.abs(pastBorder(boxes.get(to), numbers.slice(-2))) <= 1, `to ${to}, ${sample}`);
    }
  });
});
