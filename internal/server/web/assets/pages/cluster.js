// The nodes, and what each leader restored when it took over.

import { get, send } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { clock, count, number, words } from '../lib/format.js';
import { mayRunCluster } from '../lib/session.js';
import { ask } from '../ui/dialog.js';
import { icon } from '../ui/icons.js';
import { ago, button, card, heading, notice, table, usage } from '../ui/parts.js';
import { badge } from '../ui/state.js';

/** @typedef {API.Node & {unheard?: boolean}} Member A node. It is unheard if the node that answered cannot know how it is. */

/** @param {Member} node */
const health = (node) => (node.unheard ? 'unknown' : !node.reachable ? 'unreachable' : node.stopping ? 'stopping' : node.drained ? 'drained' : 'reachable');

/** @param {API.Node} node */
function leadButton(node) {
  return mayRunCluster() && node.role === 'follower' && node.reachable && button('Make leader', 'leader', () => ask({
    title: `Hand leadership to ${node.id}?`,
    text: 'Changes wait for a moment while it takes over. Tasks that are running go on.',
    verb: 'Hand over',
    async action() {
      /** @type {API.Cluster} */
      const { leader } = await send('/cluster/transfer', { to: node.id });
      return `${leader} leads`;
    },
  }), 'quiet');
}

/** @param {API.Node} node */
export const labelsOf = (node) => Object.entries(node.labels ?? {}).map((pair) => pair.join('=')).join(', ');

/** @param {API.Node} node */
const isServer = (node) => node.role !== 'agent';

/** @type {Column<Member>[]} */
const NODE_COLUMNS = [
  ['Node', (node) => h('span.name', node.id)],
  ['Role', (node) => (node.role === 'leader' ? h('span.state', { 'data-tone': 'busy' }, icon('leader'), h('span', 'Leader')) : words(node.role))],
  ['State', (node) => [badge(health(node)), node.reachable && !node.leased && h('span.soft', ' · no lease')]],
  ['Lag', (node) => (node.lag == null ? h('span.faint', 'Not known') : count(node.lag, 'entry', 'entries'))],
  ['Running tasks', (node) => usage(node.running, node.slots)],
  ['Labels', labelsOf, 'fill soft wide'],
  ['Address', (node) => node.url, 'soft wide'],
  ['Version', (node) => h('span.version', { title: node.version }, node.version), 'soft wide'],
  [h('span.unseen', 'Actions'), leadButton, 'end tight'],
];

/** @param {string} title @param {Exclude<keyof API.Term, 'leader' | 'began' | 'cold_start'>} key @returns {Column<API.Term>} */
const restored = (title, key) => [title, (term) => h(term[key] ? 'strong' : 'span.faint', number(term[key])), 'end'];

/** @type {Column<API.Term>[]} */
const TERM_COLUMNS = [
  ['Leader', (term) => h('span.name', term.leader)],
  ['Took over', (term) => ago(term.began)],
  ['At', (term) => clock(term.began), 'soft wide'],
  ['How', (term) => (term.cold_start ? 'After every node was down' : 'Election'), 'fill soft wide'],
  restored('Late runs made', 'late_runs'),
  restored('Catch-up runs', 'catch_up_runs'),
  restored('Misses recorded', 'missed'),
  restored('Counts kept', 'counts_kept'),
  restored('Continuous restarted', 'continuous_restarted'),
];

const safeModeNotice = () => notice('warn', 'suspended', h('strong', 'Safe mode is on'), h('p', 'Every schedule is kept, and nothing is started.'));

/** @param {API.Node[]} nodes */
const historyNotices = (nodes) => nodes.filter((node) => node.history_notice).map(({ id, history_notice }) =>
  notice('warn', 'warning', h('strong', 'The history of runs needs attention'), h('p', `${id}: ${history_notice}.`)));

/**
 * clusterNotices tells another page what is wrong with the cluster itself.
 * @param {API.Cluster} cluster
 */
export function clusterNotices({ leader, nodes, safe_mode }) {
  // Only a leader knows which nodes answer.
  const down = leader ? nodes.filter((node) => isServer(node) && !node.reachable).map(({ id }) => id) : [];
  const agentsDown = nodes.filter((node) => !isServer(node) && !node.leased).length;
  return [
    safe_mode && safeModeNotice(),
    ...historyNotices(nodes),
    down.length > 0 && notice('warn', 'warning', h('strong', `${down.join(', ')} ${down.length === 1 ? 'does' : 'do'} not answer`),
      h('p', 'Schedules go on while a majority of the nodes is up. ', h('a.link', { href: '/cluster' }, 'See the cluster'))),
    agentsDown > 0 && notice('warn', 'warning', h('strong', `${count(agentsDown, 'agent does', 'agents do')} not answer`),
      h('p', h('a.link', { href: '/agents?state=unreachable' }, 'See which'))),
  ];
}

/** @returns {Page<API.Cluster>} */
export const clusterPage = () => ({
  title: 'Cluster',
  async load(signal) {
    const cluster = await get('/cluster', {}, signal);
    /**
     * Only a leader keeps in touch with the others.
     * @param {API.Node} node
     * @returns {Member}
     */
    const judge = (node) => (cluster.leader || node.id === cluster.node ? node : { ...node, unheard: true, reachable: false });
    return { ...cluster, nodes: cluster.nodes.filter(isServer).map(judge) };
  },
  view: ({ leader, node, nodes, terms, safe_mode }) => [
    heading([h('h1', 'Cluster'),
      h('span.soft', `${nodes.filter(({ reachable }) => reachable).length} of ${count(nodes.length, 'node')} up · ${leader ? `${leader} leads` : 'no leader'} · answered by ${node}`)]),
    safe_mode && safeModeNotice(),
    ...historyNotices(nodes),
    card('Nodes', null, table(NODE_COLUMNS, nodes, ({ id }) => id)),
    card('Changes of leader', h('span.soft', 'What each one restored'),
      terms.length ? table(TERM_COLUMNS, terms, ({ began }) => began) : h('p.blank', 'No leader yet. Start a majority of the nodes.')),
  ],
});
