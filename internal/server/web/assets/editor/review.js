// Shows what applying a text would change, and applies it only over what was shown.

import { Refusal, send, workflowRoute } from '../lib/api.js';
import { capital } from '../lib/format.js';
import { go, refresh } from '../lib/router.js';
import { ask, toast } from '../ui/dialog.js';
import { notice } from '../ui/parts.js';
import { diffView } from './diff.js';
import { dropDraft } from './draft.js';
import { definition, lossNotice, onlyAt } from './stored.js';

const MOST_COMPARED = 20;
const OVERTAKEN = 'Someone else has changed it meanwhile, so nothing was applied. Go back: your text is kept.';

/** @param {string} text @returns {Promise<API.ApplyReport>} */
export const dryRun = (text) => send('/apply', text, { query: { dry_run: true } });

/**
 * @param {string} text
 * @param {string} path The workflow that is edited, or none for a new one.
 * @param {number} revision The one that the text began from.
 */
export async function review(text, path, revision) {
  const report = await dryRun(text);
  const { changes } = report;
  if (changes.every(({ result }) => result === 'unchanged')) return toast('Nothing to apply: this is what is stored');
  const workflows = changes.filter(({ kind }) => kind === 'workflow');
  const existing = workflows.filter(({ result }) => result !== 'created').filter(({ name }, i) => i < MOST_COMPARED || name === path);
  const before = await Promise.all(existing.map(({ name }) => definition(name)));
  const own = workflows.find(({ name }) => name === path);
  if (own && (before[existing.indexOf(own)]?.revision ?? 0) !== revision) {
    refresh();
    return toast('Someone else has just changed this workflow', 'failed');
  }

  /** @returns {Promise<API.ApplyReport>} */
  async function apply() {
    if (workflows.length === 1) return send('/apply', text, { headers: onlyAt(before[0]?.revision ?? 0) });
    // A precondition names one workflow, so for several the next best is a last look.
    if (JSON.stringify((await dryRun(text)).changes) !== JSON.stringify(changes)) throw new Error(OVERTAKEN);
    return send('/apply', text);
  }

  ask({
    title: 'Apply these changes?',
    text: changes.map((change) => `${capital(change.kind)} ${change.name} is ${change.result}.`).slice(0, MOST_COMPARED).join(' '),
    body: [
      path && !own && notice('warn', 'warning', `${path} stays as it is: this text has another name.`),
      existing.map(({ name, result }) => name !== path && result === 'updated' && notice('warn', 'warning', `${name} exists already, and this replaces it.`)),
      lossNotice(report),
      diffView(before.map((version) => version.text).join('---\n'), text),
    ],
    wide: true,
    verb: 'Apply',
    async action() {
      const done = await apply().catch((error) => Promise.reject(error instanceof Refusal && error.status === 412 ? new Error(OVERTAKEN) : error));
      const applied = done.changes.find(({ kind }) => kind === 'workflow');
      go(applied ? workflowRoute(applied.name) : '/workflows');
      dropDraft(path);
      return applied ? `${applied.name} is at revision ${applied.revision}` : 'Applied';
    },
  });
}
