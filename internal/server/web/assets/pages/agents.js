// The agents: hosts that run tasks and hold no copy of the cluster. There may be hundreds.

import { get, route, send } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { count, number } from '../lib/format.js';
import { param } from '../lib/router.js';
import { mayRunCluster } from '../lib/session.js';
import { ask, atOnce } from '../ui/dialog.js';
import { button, empty, filterBox, heading, linkButton, table, tabs, usage } from '../ui/parts.js';
import { badge } from '../ui/state.js';
import { labelsOf } from './cluster.js';

const MOST_ROWS = 200;

/** @param {API.Node} agent */
const health = (agent) => (!agent.leased ? 'unreachable' : agent.stopping ? 'stopping' : agent.drained ? 'drained' : 'reachable');

/** @param {API.Node} agent */
const drainButton = ({ id, drained }) => button(drained ? 'Undrain' : 'Drain', null, atOnce(async () => {
  await send(route`/cluster/nodes/${id}/${drained ? 'undrain' : 'drain'}`);
  return drained ? `${id} takes new runs again` : `${id} takes no new runs`;
}), 'quiet');

/** @param {API.Node} agent */
const removeButton = ({ id }) => button('Remove', null, () => ask({
  title: `Remove ${id}?`,
  text: 'Its id becomes free. While its token is valid, the agent can come back.',
  verb: 'Remove agent',
  danger: true,
  async action() {
    await send(route`/cluster/nodes/${id}`, undefined, { method: 'DELETE' });
    return `${id} removed`;
  },
}), 'quiet');

/** @type {Column<API.Node>[]} */
const COLUMNS = [
  ['Agent', (agent) => [h('span.name', agent.id), agent.low_disk && h('div.second', 'Short of disk')], 'wrap'],
  ['State', (agent) => badge(health(agent))],
  ['Running tasks', (agent) => usage(agent.running, agent.slots), 'wide'],
  ['Labels', (agent) => [h('div', { title: labelsOf(agent) }, labelsOf(agent)), agent.reserved && h('div.second', 'Reserved for tasks that ask for these')], 'fill wide'],
  ['Folders', (agent) => agent.folders?.join(', ') ?? 'All', 'fill soft wide'],
  ['Token', (agent) => agent.token, 'soft wide'],
  ['Version', (agent) => h('span.version', { title: agent.version }, agent.version), 'soft wide'],
  [h('span.unseen', 'Actions'), (agent) => mayRunCluster() && (agent.leased ? drainButton(agent) : removeButton(agent)), 'end tight'],
];

/** @param {API.Node} agent */
function isSought(agent) {
  const text = [agent.id, labelsOf(agent), agent.token, ...agent.folders ?? []].join('\n').toLowerCase();
  return text.includes(param('q').toLowerCase()) && [health(agent), ''].includes(param('state'));
}

/** @param {API.Node[]} agents */
function list(agents) {
  const found = agents.filter(isSought);
  return [
    h('header.tools', tabs('State', 'state', [['', 'All'], ['unreachable', 'Unreachable'], ['drained', 'Drained']]), filterBox('Search agents', 'q')),
    found.length ? table(COLUMNS, found.slice(0, MOST_ROWS), ({ id }) => id)
      : empty('search', 'No agent matches', 'Try a name, a label, a folder or a token.', linkButton('Clear filters', null, '/agents')),
    found.length > MOST_ROWS && h('p.blank', `These are the first ${number(MOST_ROWS)} of ${count(found.length, 'agent')}. Search to see the others.`),
  ];
}

/** @returns {Page<API.Node[]>} */
export const agentsPage = () => ({
  title: 'Agents',
  load: async (signal) => (await get('/cluster', {}, signal)).nodes.filter(({ role }) => role === 'agent'),
  view: (agents) => [
    heading([h('h1', 'Agents'), agents.length > 0 && h('span.soft', `${number(agents.filter(({ leased }) => leased).length)} of ${number(agents.length)} up`)]),
    h('section.card', agents.length ? list(agents)
      : empty('flow', 'No agents', 'An agent runs tasks on a host that is not trusted with the cluster. It needs a token with the role agent.', h('code.command', 'reprise agent --help'))),
  ],
});
