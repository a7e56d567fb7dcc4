import assert from 'node:assert/strict';
import { test } from 'node:test';
import { paramValues } from '../assets/ui/fields.js';

test('a parameter is sent if it is required or differs from its default', () => {
  const params = { kept: { default: '1' }, changed: { default: '1' }, cleared: { default: '1' }, blank: {}, needed: { required: true, default: '1' } };
  const form = new FormData();
  for (const [name, value] of Object.entries({ kept: '1', changed: '2', cleared: '', blank: '', needed: '1' })) form.set(`param:${name}`, value);
  assert.deepEqual(paramValues(form, params), { changed: '2', cleared: '', needed: '1' });
});
