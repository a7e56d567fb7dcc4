import assert from 'node:assert/strict';
import { test } from 'node:test';
import { openPage } from './page.js';

const ADDRESS = 'http://localhost/runs?state=failed&cursor=a%2Bb';
openPage(ADDRESS);
const { go, here, param } = await import('../assets/lib/router.js');

test('a parameter is decoded, and empty if it is absent', () => {
  openPage(ADDRESS);
  assert.deepEqual([param('cursor'), param('workflow')], ['a+b', '']);
});

test('here changes, adds and removes parameters, and keeps the others', () => {
  openPage(ADDRESS);
  assert.equal(here({ state: 'queued', q: 'a&b #c' }), '/runs?state=queued&cursor=a%2Bb&q=a%26b+%23c');
  assert.equal(here({ state: '', cursor: '' }), '/runs');
});

test('go adds to the history or replaces its last entry, and then tells the page', () => {
  const { window, entries } = openPage(ADDRESS);
  const told = [];
  window.addEventListener('popstate', () => told.push(location.pathname));
  go('/runs/1');
  go('/runs/2', { replace: true });
  assert.deepEqual(entries, [ADDRESS, 'http://localhost/runs/2']);
  assert.deepEqual(told, ['/runs/1', '/runs/2']);
});
