// Shows in a dialog what its action would do, and keeps that in step with the fields.

import { element, h, render } from '../lib/dom.js';
import { count } from '../lib/format.js';
import { debounce } from '../lib/wait.js';
import { refusal } from './dialog.js';
import { table } from './parts.js';

const MOST_ROWS = 100;

/**
 * withPreview returns the fields and, below them, what dryRun makes of their values.
 * @param {Child} fields
 * @param {(form: FormData) => Promise<Child>} dryRun
 */
export function withPreview(fields, dryRun) {
  const output = element(h('div.preview', { role: 'status' }));
  let asked = 0;
  const look = debounce(200, async () => {
    const [form, own] = [output.closest('form'), asked];
    if (!form?.isConnected) return;
    const shown = form.checkValidity() ? await dryRun(new FormData(form)).catch(refusal) : h('p.soft', 'Fill in the fields to see what would happen.');
    if (own === asked) render(output, shown);
  });
  function changed() {
    asked++;
    render(output, h('p.soft', 'Working out what would happen…'));
    look();
  }
  changed();
  return [fields && h('div.stack', { oninput: changed }, fields), output];
}

/**
 * previewTable lists the first of all the rows, of which there may be more than are given.
 * @template Row
 * @param {Column<Row>[]} columns
 * @param {Row[]} rows
 * @param {(row: Row) => string} keyOf
 */
export function previewTable(columns, rows, keyOf, all = rows.length) {
  return rows.length > 0 && h('div.listing', { tabindex: 0, role: 'group', 'aria-label': 'Preview' },
    table(columns, rows.slice(0, MOST_ROWS), keyOf), all > MOST_ROWS && h('p.blank', `And ${count(all - MOST_ROWS, 'other')}.`));
}
