import assert from 'node:assert/strict';
import { test } from 'node:test';
import { clock, count, duration, relative, runsMade, took, words } from '../assets/lib/format.js';

const NOON = '2027-03-01T12:00:00Z';

test('a duration has at most two units, and is rounded down', () => {
  const want = [
    [-5, '0ms'], [999, '999ms'], [999.6, '1s'], [9999, '9.9s'], [10_000, '10s'], [59_999, '59s'], [60_000, '1m'],
    [61_000, '1m 1s'], [3_601_000, '1h'], [3_661_000, '1h 1m'], [400 * 86_400_000 + 3_600_000, '400d 1h'],
  ];
  assert.deepEqual(want.map(([ms]) => [ms, duration(ms)]), want);
});

test('what has not ended is measured up to now', (t) => {
  t.mock.method(Date, 'now', () => Date.parse(NOON));
  assert.equal(took({ started_at: '2027-03-01T11:00:00Z', ended_at: '2027-03-01T11:00:30Z' }), '30s');
  assert.equal(took({ started_at: '2027-03-01T11:00:00Z' }), '1h');
  assert.equal(took({ started_at: '2027-03-01T12:00:05Z' }), '0ms', 'the clock of the viewer is behind');
  assert.deepEqual([took({}), took(undefined)], ['', '']);
});

test('a relative time drops the seconds after a minute', (t) => {
  t.mock.method(Date, 'now', () => Date.parse(NOON));
  assert.deepEqual(['12:00:00.9', '12:00:59.9', '12:01:59', '09:30:00'].map((time) => relative(`2027-03-01T${time}Z`)), ['now', 'in 59s', 'in 1m', '2h 30m ago']);
});

test('a time is shown in its zone, or in UTC if the browser lacks that', () => {
  assert.match(clock(NOON, 'Asia/Kolkata'), /^Mon 1 Mar 2027,? 17:30:00$/);
  assert.match(clock(NOON, 'Nowhere/Else'), /^Mon 1 Mar 2027,? 12:00:00 UTC$/);
});

test('counts and names are put in words', () => {
  assert.deepEqual([count(0, 'run'), count(1, 'run'), count(1200, 'entry', 'entries')], ['0 runs', '1 run', '1,200 entries']);
  assert.equal(words('catch_up'), 'Catch up');
});

test('runs made has a total only if the schedule has an end', () => {
  assert.deepEqual([null, 0, 3].map((remaining) => runsMade({ runs_made: 2, remaining })), ['2 scheduled runs made', '2 of 2 runs made', '2 of 5 runs made']);
});
