// Writes a workflow: checked as it is typed, and applied after a look at what changes.

import { getText, messageOf, problemsOf, send, workflowRoute } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { capital, count } from '../lib/format.js';
import { go, redraw } from '../lib/router.js';
import { may } from '../lib/session.js';
import { debounce } from '../lib/wait.js';
import { diffView } from '../editor/diff.js';
import { Source } from '../editor/source.js';
import { ask, toast } from '../ui/dialog.js';
import { button, card, crumbs, heading, nextTimes, notice } from '../ui/parts.js';
import { stateIcon } from '../ui/state.js';

const MOST_PREVIEWS = 5;
const MOST_COMPARED = 20;
const STARTER = `name: hello
description: Says hello every weekday morning
schedule:
  cron: "0 9 * * mon-fri"
  timezone: UTC
tasks:
  - name: greet
    command: echo hello
`;

/** @param {string} path @param {AbortSignal} [signal] */
const definition = (path, signal) => getText(workflowRoute(path), { format: 'yaml' }, signal);

/** @param {unknown} error @returns {API.Problem[]} */
const faults = (error) => (problemsOf(error).length ? problemsOf(error) : [{ message: messageOf(error) }]);

/** @param {string} text */
async function preview(text) {
  try {
    /** @type {API.Preview} */
    const { workflows } = await send('/preview', text);
    return { workflows, problems: [] };
  } catch (error) {
    return { workflows: [], problems: faults(error) };
  }
}

/** @param {string} [folder] @param {string} [name] @returns {Page<true>} */
export function editorPage(folder, name) {
  const path = folder && `${folder}/${name}`;
  // A draft outlives a reload, and a visit to another page.
  const draftKey = `draft ${path ?? ''}`;
  let stored = '';
  /** @type {Source} */
  let source;
  /** @type {API.SchedulePreview[]} */
  let previews = [];
  /** @type {API.Problem[] | undefined} */
  let problems;

  /** @param {API.Problem[]} found */
  function show(found) {
    problems = found;
    source.mark(found);
    redraw();
  }

  async function check() {
    const { text } = source;
    const result = await preview(text);
    if (text !== source.text) return;
    previews = result.workflows;
    show(result.problems);
  }
  const checkSoon = debounce(350, check);

  function changed() {
    checkSoon();
    redraw();
    sessionStorage.removeItem(draftKey);
    try {
      if (source.text !== stored) sessionStorage.setItem(draftKey, source.text);
    } catch {
      // It is too large to keep, and still in the editor.
    }
  }

  async function review() {
    const { text } = source;
    try {
      /** @type {API.ApplyReport} */
      const report = await send('/apply', text, { query: { dry_run: true } });
      if (report.changes.every(({ result }) => result === 'unchanged')) return toast('Nothing to apply: this is what is stored');
      // The comparison is with what is stored now, so it shows a colleague's change being undone.
      const existing = report.changes.filter(({ kind, result }) => kind === 'workflow' && result !== 'created').slice(0, MOST_COMPARED);
      confirm(report, (await Promise.all(existing.map((change) => definition(change.name)))).join('---\n'), text);
    } catch (error) {
      show(faults(error));
    }
  }

  /** @param {API.ApplyReport} report @param {string} before @param {string} text */
  function confirm({ changes, unknown_runs: lost }, before, text) {
    ask({
      title: 'Apply these changes?',
      text: changes.map((change) => `${capital(change.kind)} ${change.name} is ${change.result}.`).slice(0, MOST_COMPARED).join(' '),
      body: [
        path && !changes.some((change) => change.name === path) && notice('warn', 'warning', `${path} stays as it is: this text has another name.`),
        lost?.length > 0 && notice('warn', 'warning', `The tasks change, so ${count(lost.length, 'run')} can no longer be recovered: ${lost.join(', ')}.`),
        diffView(before, text),
      ],
      wide: true,
      verb: 'Apply',
      async action() {
        /** @type {API.ApplyReport} */
        const report = await send('/apply', text);
        const applied = report.changes.find(({ kind }) => kind === 'workflow');
        sessionStorage.removeItem(draftKey);
        go(applied ? workflowRoute(applied.name) : '/workflows');
        return applied ? `${applied.name} is at revision ${applied.revision}` : 'Applied';
      },
    });
  }

  /** @param {API.Problem} problem */
  const problemRow = (problem) => h('li', stateIcon('failed'),
    Boolean(problem.line) && h('button.link', { type: 'button', onclick: () => source.goTo(problem) }, `Line ${problem.line}`), h('span.message', problem.message));

  return {
    title: path ? `Edit ${path}` : 'New workflow',
    filter: { workflow: path },
    async load(signal) {
      if (source) return true;
      stored = path ? await definition(path, signal) : STARTER;
      source = new Source(sessionStorage.getItem(draftKey) ?? stored, { readOnly: !may('admin'), changed });
      check();
      return true;
    },
    view: () => [
      path ? crumbs(['Workflows', '/workflows'], [path, workflowRoute(path)]) : crumbs(['Workflows', '/workflows']),
      heading([h('h1', path ? 'Definition' : 'New workflow'), h('span.soft', may('admin') ? source.text !== stored && 'Not applied yet' : 'Only an admin can change it')],
        source.text !== stored && button('Discard', null, () => ask({
          title: 'Discard your changes?', verb: 'Discard changes', danger: true,
          action() {
            source.text = stored;
            return 'Changes discarded';
          },
        })),
        may('admin') && button('Review and apply', 'check', review, 'primary')),
      h('div.editor',
        h('section.card', source.element),
        h('div.stack',
          card('Problems', null, h('ul.rows.problems', { 'aria-live': 'polite' },
            !problems ? h('li.soft', 'Checking…') : problems.length ? problems.map(problemRow) : h('li', stateIcon('succeeded'), 'None. The definition is valid.'))),
          previews.slice(0, MOST_PREVIEWS).map(({ workflow, words, upcoming, timezone }) =>
            card('Next times', h('span.soft', workflow), h('p.sentence', capital(words)), upcoming.length > 0 && nextTimes(upcoming, timezone))))),
    ],
  };
}
