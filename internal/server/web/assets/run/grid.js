// A workflow's tasks by its runs, which shows whether a task fails often, and since when.

import { route, withQuery } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { clock, count, number, took } from '../lib/format.js';
import { look, stateIcon, taskState } from '../ui/state.js';

const MOST_ROWS = 200;
/** @type {State[]} */
const WRONG = ['failed', 'aborted', 'unknown', 'mended'];

/** @param {API.Run[]} newestFirst They have their tasks. */
export function taskGrid(newestFirst) {
  const columns = newestFirst.map((run) => ({ run, tasks: new Map(run.tasks?.map((task) => [task.name, task])) }));
  // A task that an edit has removed comes after those that there are now.
  const all = [...new Set(columns.flatMap(({ tasks }) => [...tasks.keys()]))];
  const wrong = new Set(newestFirst.flatMap(({ tasks = [] }) => tasks.filter((task) => WRONG.includes(taskState(task))).map(({ name }) => name)));
  const names = all.length > MOST_ROWS ? [...new Set([...wrong, ...all])].slice(0, MOST_ROWS) : all;

  /** @param {API.Run} run @param {API.Task} task */
  function cell(run, task) {
    const label = [`${task.name} in run ${run.id}`, look(taskState(task)).word, took(task.attempts.at(-1))].filter(Boolean).join(' · ');
    // Tab stops only at what went wrong. The heading of its column leads to any other task.
    return h('a', { href: withQuery(route`/runs/${run.id}`, { task: task.name }), title: label, 'aria-label': label, tabindex: !WRONG.includes(taskState(task)) && -1 },
      stateIcon(taskState(task)));
  }

  return [
    h('div.scroll', h('table.grid',
      h('thead', h('tr', h('th', { scope: 'col' }, 'Task'), columns.map(({ run }) =>
        h('th', { key: run.id, scope: 'col' }, h('a', { href: route`/runs/${run.id}`, title: `${look(run.state).word}, scheduled for ${clock(run.scheduled_at)}` },
          stateIcon(run.state), h('span.link', `#${run.id}`), h('small', run.date.slice(5))))))),
      h('tbody', names.map((name) => h('tr', { key: name }, h('th', { scope: 'row' }, h('span.name', name)), columns.map(({ run, tasks }) => {
        const task = tasks.get(name);
        return h('td', { key: run.id }, task && cell(run, task));
      })))))),
    names.length < all.length && h('p.blank', `These are ${number(names.length)} of ${count(all.length, 'task')}, beginning with those that went wrong.`),
  ];
}
