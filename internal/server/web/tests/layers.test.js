import assert from 'node:assert/strict';
import { test } from 'node:test';
import { arrange, crossings } from '../assets/run/layers.js';
import { SEEDS, randomNumbers, randomTasks, tasksOf } from './samples.js';

const namesByLayer = (needs) => arrange(tasksOf(needs)).layers.map((layer) => layer.map(({ name }) => name).sort());

test('a task goes one layer past its last need, and a bend carries the longer edge', () => {
  assert.deepEqual(namesByLayer({ a: [], b: ['a'], c: ['a', 'b'] }), [['a'], ['', 'b'], ['c']]);
});

test('a task with no needs moves up to its follower', () => {
  assert.deepEqual(namesByLayer({ a: [], b: ['a'], late: [], c: ['b', 'late'] }), [['a'], ['b', 'late'], ['c']]);
});

test('the long edges of one task share their bends', () => {
  assert.deepEqual(namesByLayer({ a: [], b: ['a'], c: ['a', 'b'], d: ['a', 'b'] }), [['a'], ['', 'b'], ['c', 'd']]);
});

test('every task is placed once, and every edge advances a layer at a time', () => {
  for (const seed of SEEDS) {
    const tasks = randomTasks(seed);
    const { layers, edges } = arrange(tasks);
    assert.deepEqual(layers.flat().map(({ name }) => name).filter(Boolean).sort(), tasks.map(({ name }) => name).sort(), `seed ${seed}`);
    assert.equal(edges.length, tasks.flatMap(({ needs }) => needs).length, `seed ${seed}`);
    for (const { from, via, to } of edges) {
      const visited = [from, ...via, to].map((v) => layers.findIndex((layer) => layer.includes(v)));
      assert.deepEqual(visited, visited.map((_, i) => visited[0] + i), `seed ${seed}`);
    }
  }
});

test('crossings agrees with a look at every pair of edges', () => {
  for (const seed of SEEDS) {
    const { layers } = arrange(randomTasks(seed));
    const pairs = layers.flatMap((layer) => {
      const lines = layer.flatMap((v) => v.after.map((next) => [v.order, next.order]));
      return lines.flatMap((a) => lines.filter((b) => a[0] < b[0] && a[1] > b[1]));
    });
    assert.equal(crossings(layers), pairs.length, `seed ${seed}`);
  }
});

test('a tree has no crossing', () => {
  for (const seed of SEEDS) {
    const below = randomNumbers(seed);
    const tasks = Array.from({ length: 30 }, (_, i) => ({ name: `t${i}`, needs: i ? [`t${below(i)}`] : [] }));
    assert.equal(crossings(arrange(tasks).layers), 0, `seed ${seed}`);
  }
});

test('a crossing that another order avoids is removed', () => {
  assert.equal(crossings(arrange(tasksOf({ a: [], b: [], x: ['a', 'b'], y: ['a'], z: ['b'] })).layers), 0);
});

test('the bends of a graph with very many long edges are bounded', () => {
  const length = 1000;
  const tasks = Array.from({ length }, (_, i) => ({ name: `t${i}`, needs: i ? [`t${i - 1}`] : [] }));
  const { layers, edges } = arrange([...tasks, { name: 'end', needs: tasks.map(({ name }) => name) }]);
  assert.equal(edges.length, 2 * length - 1);
  assert.ok(layers.flat().filter(({ name }) => !name).length <= 40_000);
});
