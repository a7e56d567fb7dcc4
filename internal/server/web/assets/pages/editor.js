// Writes a workflow: checked as it is typed, and applied after a look at what changes.

import { Refusal, get, messageOf, problemsOf, send, workflowRoute } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { capital } from '../lib/format.js';
import { redraw } from '../lib/router.js';
import { may } from '../lib/session.js';
import { debounce } from '../lib/wait.js';
import { diffView } from '../editor/diff.js';
import { keepDraft, readDraft } from '../editor/draft.js';
import { dryRun, review } from '../editor/review.js';
import { Source } from '../editor/source.js';
import { definition } from '../editor/stored.js';
import { ask } from '../ui/dialog.js';
import { button, card, crumbs, heading, linkButton, nextTimes, notice } from '../ui/parts.js';
import { stateIcon } from '../ui/state.js';

/** @typedef {import('../editor/stored.js').Version} Version */
/** @typedef {{previews: API.SchedulePreview[], problems: API.Problem[], warnings: string[]}} Verdict */

const MOST_PREVIEWS = 5;
const STARTER = `name: hello
description: Says hello every weekday morning
schedule:
  cron: "0 9 * * mon-fri"
  timezone: UTC
tasks:
  - name: greet
    command: echo hello
`;

/** @param {unknown} error @returns {API.Problem[]} */
const faults = (error) => (problemsOf(error).length ? problemsOf(error) : [{ message: messageOf(error) }]);

/**
 * judge asks for a dry run too, since only that checks a text against the cluster's pools and other workflows.
 * @param {string} text
 * @param {string} path
 */
async function judge(text, path) {
  /** @type {Verdict} */
  const verdict = { previews: [], problems: [], warnings: [] };
  try {
    verdict.previews = /** @type {API.Preview} */ (await send('/preview', text)).workflows;
    if (may('admin', path)) verdict.warnings = (await dryRun(text)).warnings ?? [];
  } catch (error) {
    verdict.problems = faults(error);
  }
  return verdict;
}

/** @param {string} [folder] @param {string} [name] @returns {Page<true>} */
export function editorPage(folder, name) {
  const path = folder ? `${folder}/${name}` : '';
  /** What the cluster has now. */
  let stored = { text: path ? '' : STARTER, revision: 0 };
  /** What the text began from. */
  let base = stored;
  /** @type {Source} */
  let source;
  /** @type {Verdict | undefined} */
  let verdict;

  const isEdited = () => source.text !== base.text;
  const isOvertaken = () => base.revision !== stored.revision;

  /** @param {Verdict} found */
  function show(found) {
    verdict = found;
    source.mark(found.problems);
    redraw();
  }

  async function check() {
    const { text } = source;
    const found = await judge(text, path);
    if (text === source.text) show(found);
  }
  const checkSoon = debounce(350, check);

  function changed() {
    checkSoon();
    redraw();
    keepDraft(path, { text: source.text, base });
  }

  /**
   * goOnFrom makes what is stored the start of the edit.
   * @param {string} text
   */
  function goOnFrom(text) {
    base = stored;
    source.text = text;
  }

  /** @param {AbortSignal} signal @returns {Promise<Version>} */
  async function readStored(signal) {
    try {
      const { revision } = await get(`${workflowRoute(path)}/summary`, {}, signal);
      return revision === stored.revision ? stored : await definition(path, { signal });
    } catch (error) {
      // A workflow that is deleted must not take someone's text with it.
      if (error instanceof Refusal && error.status === 404 && readDraft(path)) return { text: '', revision: 0 };
      throw error;
    }
  }

  const discardButton = () => button('Discard', null, () => ask({
    title: 'Discard your changes?', verb: 'Discard changes', danger: true,
    action() {
      goOnFrom(stored.text);
      return 'Changes discarded';
    },
  }));

  const reviewButton = () => button('Review and apply', 'check', () =>
    review(source.text, path, base.revision).catch((error) => show({ previews: [], warnings: [], problems: faults(error) })), 'primary');

  const theirChange = () => h('div.stack', { role: 'alert' },
    notice('warn', 'warning', h('strong', `Someone else has ${stored.revision ? `applied revision ${stored.revision}` : 'deleted this workflow'} since you began`),
      h('p', 'Your text would undo their change. Work it into your text and go on, or discard yours.')),
    stored.revision > 0 && diffView(base.text, stored.text));

  /** @param {API.Problem} problem */
  const problemRow = (problem) => h('li', stateIcon('failed'),
    Boolean(problem.line) && h('button.link', { type: 'button', onclick: () => source.goTo(problem) }, `Line ${problem.line}`), h('span.message', problem.message));

  const findings = () => h('ul.rows.problems', { 'aria-live': 'polite' }, !verdict ? h('li.soft', 'Checking…') : [
    verdict.problems.length ? verdict.problems.map(problemRow) : h('li', stateIcon('succeeded'), 'None. The definition is valid.'),
    verdict.warnings.map((warning) => h('li', stateIcon('missed'), h('span.message', warning))),
  ]);

  return {
    title: path ? `Edit ${path}` : 'New workflow',
    filter: { workflow: path },
    async load(signal) {
      if (path) stored = await readStored(signal);
      if (!source) {
        const draft = readDraft(path) ?? { text: stored.text, base: stored };
        base = draft.base;
        source = new Source(draft.text, { readOnly: !may('admin', path), changed });
        check();
      }
      if (isOvertaken() && !isEdited()) goOnFrom(stored.text);
      // A new revision of the same text, as after a change to its folder, undoes nobody's work.
      if ([base.text, source.text].includes(stored.text)) base = stored;
      return true;
    },
    view: () => [
      path ? crumbs(['Workflows', '/workflows'], [path, workflowRoute(path)]) : crumbs(['Workflows', '/workflows']),
      heading([h('h1', path ? 'Definition' : 'New workflow'), h('span.soft', may('admin', path) ? isEdited() && 'Not applied yet' : 'Only an admin can change it')],
        path && linkButton('Revisions', 'clock', `${workflowRoute(path)}/revisions`),
        isEdited() && discardButton(),
        may('admin', path) && (isOvertaken() ? button('Go on with my text', null, () => goOnFrom(source.text)) : reviewButton())),
      isOvertaken() && theirChange(),
      h('div.editor',
        h('section.card', source.element),
        h('div.stack',
          may('admin', path) && card('Problems', null, findings()),
          verdict?.previews.slice(0, MOST_PREVIEWS).map(({ workflow, words, upcoming, timezone }) =>
            card('Next times', h('span.soft', workflow), h('p.sentence', capital(words)), upcoming.length > 0 && nextTimes(upcoming, timezone))))),
    ],
  };
}
