import assert from 'node:assert/strict';
import { test } from 'node:test';
import { look, taskState } from '../assets/ui/state.js';

const after = (...states) => ({ state: states.at(-1), attempts: states.map((state) => ({ state })) });

test('a task is mended only if it succeeded after an attempt that did not', () => {
  const tasks = [after('succeeded'), after('failed', 'succeeded'), after('unknown', 'succeeded'), after('failed', 'running')];
  assert.deepEqual(tasks.map(taskState), ['succeeded', 'mended', 'mended', 'running']);
});

test('a task that waits for a person is asking', () => {
  assert.equal(taskState({ ...after('waiting'), actions: ['approve', 'reject'] }), 'asking');
});

test('a state from a newer node is shown by its name', () => {
  assert.deepEqual(look('on_ice'), { tone: 'quiet', shape: 'ring', word: 'On ice' });
});
