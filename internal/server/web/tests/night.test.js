import assert from 'node:assert/strict';
import { test } from 'node:test';
import { openPage } from './page.js';

openPage('http://n1/tonight');
const { dependencyNodes } = await import('../assets/night/dependencies.js');
const { axisOf } = await import('../assets/night/timeline.js');
const { inOrder } = await import('../assets/run/bulk.js');
const { parseOutputs } = await import('../assets/run/repair.js');

test('workflows that wait for each other are drawn without a cycle, and lone ones are left out', () => {
  const workflows = [{ workflow: 'a', needs: ['b', 'gone'] }, { workflow: 'b', needs: ['a'] }, { workflow: 'alone' }];
  const nodes = dependencyNodes(workflows, new Set(['b']));
  assert.deepEqual(nodes.map(({ name, needs, marked }) => [name, needs, marked]), [['b', [], true], ['a', ['b'], false]]);
});

test('the axis holds every run and deadline', () => {
  const [start, due] = ['2027-03-01T01:07:00Z', '2027-03-01T06:00:00Z'];
  const { origin, step, ticks } = axisOf([{ runs: [{ started_at: start, ended_at: start }], deadlines: [{ at: due }] }], 0);
  assert.equal(step, 3_600_000);
  assert.ok(origin <= Date.parse(start) && Date.parse(start) < origin + step && Date.parse(due) < origin + ticks * step);
});

test('many runs are restarted oldest first, and canceled queued first, without the children of others', () => {
  const runs = [
    { id: '4', state: 'queued', scheduled_at: '2027-03-03' }, { id: '3', state: 'running', scheduled_at: '2027-03-01', parent: '2' },
    { id: '2', state: 'running', scheduled_at: '2027-03-01' }, { id: '1', state: 'running', scheduled_at: '2027-03-02' },
  ];
  const chosen = new Map(runs.map((run) => [run.id, run]));
  assert.deepEqual(inOrder(chosen, 'restart'), ['2', '1', '4']);
  assert.deepEqual(inOrder(chosen, 'cancel'), ['4', '1', '2']);
});

test('outputs are lines of name=value', () => {
  assert.deepEqual(parseOutputs('rows = 12\r\n\nquery=a=b\n'), { rows: '12', query: 'a=b' });
  assert.throws(() => parseOutputs('rows 12'), /name=value/);
});
