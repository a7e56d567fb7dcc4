// One date across all workflows: whether it is on track, and what is in the way.

import { get, withQuery } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { count, number } from '../lib/format.js';
import { go, here, param } from '../lib/router.js';
import { dependencyNodes } from '../night/dependencies.js';
import { nightTimeline } from '../night/timeline.js';
import { Graph } from '../run/graph.js';
import { addDays, dateFilter, folderFilter, loadFolders, workflowSearch } from '../ui/filters.js';
import { card, empty, heading, linkButton, notice, pager, tabs } from '../ui/parts.js';
import { causes } from '../ui/why.js';

const DAYS_BACK = 365;
const OBSTACLES_SHOWN = 5;
/** @type {[API.Standing, string][]} */
const STANDINGS = [['trouble', 'In trouble'], ['under_way', 'Under way'], ['to_come', 'To come'], ['succeeded', 'Succeeded']];
// Each has a list of its own, so that a restart of all the failures does not undo someone's decision to stop a run.
const OTHER_TROUBLES = [['Suspended runs', 'suspended,suspending'], ['Stopped runs', 'canceled,aborted']];

/** @param {API.Night} night */
const total = ({ counts }) => Object.values(counts).reduce((a, b) => a + b, 0);

/** @param {API.Night} night */
function verdict(night) {
  const { date, threatened, unforecast, counts: { trouble = 0, succeeded = 0 } } = night;
  /** @param {string} text @param {string} state */
  const runsLink = (text, state) => h('a.link', { href: withQuery('/runs', { date, folder: param('folder'), state }) }, text);
  const runs = night.items.flatMap((w) => (w.standing === 'trouble' ? w.runs ?? [] : []));
  const progress = h('p', `${number(succeeded)} of ${count(total(night), 'workflow')} succeeded for ${date}. `,
    trouble > 0 && runsLink('Failed runs of this date', 'failed,unknown'),
    OTHER_TROUBLES.map(([text, states]) => runs.some(({ state }) => states.split(',').includes(state)) && [' · ', runsLink(text, states)]));
  const gap = unforecast && h('p', `The forecast leaves out ${count(unforecast, 'workflow')}. Choose a folder or search to include them.`);
  if (!trouble) return notice(unforecast ? 'quiet' : 'good', 'success', h('strong', succeeded === total(night) ? 'All done' : unforecast ? 'No trouble so far' : 'On track'), progress, gap || null);
  return notice(threatened ? 'bad' : 'warn', 'warning',
    h('strong', `${count(trouble, 'workflow')} in trouble`, threatened > 0 && `, ${number(threatened)} with a deadline at risk or missed`), progress, gap || null);
}

/** @param {API.Night} night */
function nothing({ date }) {
  const filtered = ['q', 'folder', 'standing', 'cursor'].some(param);
  return filtered ? empty('search', 'No workflow matches', 'Try other words, or another folder or tab.', linkButton('Clear filters', null, withQuery('/tonight', { date: param('date') })))
    : empty('calendar', `Nothing is due on ${date}`, 'A workflow appears here if it has a time, a trigger, a deadline or a run for the date.');
}

/** @returns {Page<[API.Night, API.Folder[]]>} */
export function tonightPage() {
  const graph = new Graph('Graph of workflows. Arrow keys choose a workflow; plus, minus and 0 zoom.', (name) => {
    go(here({ workflow: name }), { replace: true });
    graph.reveal(name);
  });

  /** @param {API.Night} night @param {Set<string>} inTheWay */
  function dependencies(night, inTheWay) {
    const workflows = [...night.items, ...night.upstream];
    const nodes = dependencyNodes(workflows, inTheWay);
    if (!nodes.length) return h('p.blank', 'None of these workflows waits for, follows or runs another.');
    const { name } = nodes.find((node) => node.name === param('workflow')) ?? nodes.find(({ marked }) => marked) ?? nodes[0];
    return [graph.show(nodes, name, ''), h('div.chosen', { 'aria-live': 'polite' }, causes(workflows.filter(({ workflow }) => workflow === name)))];
  }

  return {
    title: 'Tonight',
    load: (signal) => Promise.all([
      get('/night', Object.fromEntries(['date', 'folder', 'q', 'standing', 'cursor'].map((name) => [name, param(name)])), signal),
      loadFolders(signal),
    ]),
    view([night, folders]) {
      const obstacles = new Map(night.items.flatMap(({ in_the_way: cause }) => (cause ? [[cause.workflow, cause]] : [])));
      const inTheWay = new Set(obstacles.keys());
      /** @type {[string, string][]} */
      const standings = STANDINGS.map(([standing, text]) => [standing, `${text} ${number(night.counts[standing] ?? 0)}`]);
      /** @param {string} label @param {number} days */
      const otherDay = (label, days) => linkButton(label, null, here({ date: addDays(night.date, days), cursor: '' }));
      return [
        heading([h('h1', 'Tonight'), tabs('Views', 'view', [['', 'Timeline'], ['graph', 'Dependencies']])],
          otherDay('Day before', -1), dateFilter(night.date, DAYS_BACK), otherDay('Day after', 1)),
        total(night) > 0 && verdict(night),
        obstacles.size > 0 && card('In the way', obstacles.size > OBSTACLES_SHOWN && h('span.soft', `${number(obstacles.size - OBSTACLES_SHOWN)} more are marked below`),
          causes([...obstacles.values()].slice(0, OBSTACLES_SHOWN))),
        h('section.card', { 'aria-label': 'Workflows' },
          h('header.tools', tabs('Standing', 'standing', [['', 'All'], ...standings]), folderFilter(folders), workflowSearch()),
          night.items.length ? (param('view') === 'graph' ? dependencies : nightTimeline)(night, inTheWay) : nothing(night)),
        pager(night),
      ];
    },
  };
}
