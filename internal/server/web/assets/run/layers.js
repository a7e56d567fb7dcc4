// The first half of a layered drawing: which layer each task is in, and in what order.

import { must } from '../lib/must.js';

/**
 * @typedef {object} Vertex A task or, if it has no name, a bend that carries edges across a layer.
 * @property {string} name
 * @property {number} layer
 * @property {number} order Its place in the layer, or -1 until it has one.
 * @property {number} pull The mean place of its neighbours, in the latest sweep.
 * @property {Vertex[]} before
 * @property {Vertex[]} after
 */

/** @typedef {{from: Vertex, to: Vertex, via: Vertex[]}} Edge via lists its bends. */

// Past this many bends, long edges are drawn straight rather than routed.
const MOST_BENDS = 40_000;
const SWEEPS = 12;

/** @param {string} name @param {number} layer @returns {Vertex} */
const vertex = (name, layer) => ({ name, layer, order: -1, pull: 0, before: [], after: [] });

/** @param {Vertex} from @param {Vertex} to */
function join(from, to) {
  from.after.push(to);
  to.before.push(from);
}

/** @param {GraphNode[]} tasks @returns {{layers: Vertex[][], edges: Edge[]}} */
export function arrange(tasks) {
  const byName = new Map(tasks.map(({ name }) => [name, vertex(name, 0)]));
  const edges = tasks.flatMap(({ name, needs = [] }) => needs.map((need) => ({ from: must(byName.get(need)), to: must(byName.get(name)), via: [] })));
  const vertices = assignLayers([...byName.values()], edges);
  addBends(vertices, edges);
  return { layers: untangle(firstOrder(vertices)), edges };
}

/**
 * A task goes one layer past its last need. One with fewer needs than followers then moves up
 * to its followers, which shortens more edges than it stretches.
 * @param {Vertex[]} vertices
 * @param {Edge[]} edges
 */
function assignLayers(vertices, edges) {
  /** @type {Map<Vertex, {followers: Vertex[], needs: number, unplaced: number}>} */
  const links = new Map(vertices.map((v) => [v, { followers: [], needs: 0, unplaced: 0 }]));
  /** @param {Vertex} v */
  const linksOf = (v) => must(links.get(v));
  for (const { from, to } of edges) {
    linksOf(from).followers.push(to);
    linksOf(to).unplaced = ++linksOf(to).needs;
  }
  const sorted = vertices.filter((v) => !linksOf(v).needs);
  for (const v of sorted) {
    for (const next of linksOf(v).followers) {
      next.layer = Math.max(next.layer, v.layer + 1);
      if (!--linksOf(next).unplaced) sorted.push(next);
    }
  }
  for (const v of sorted.toReversed()) {
    const { followers, needs } = linksOf(v);
    if (followers.length > needs) v.layer = followers.reduce((least, next) => Math.min(least, next.layer), Infinity) - 1;
  }
  return sorted;
}

/**
 * The long edges of one task share their bends, so they travel as one line until they part.
 * @param {Vertex[]} vertices
 * @param {Edge[]} edges
 */
function addBends(vertices, edges) {
  /** @type {Map<Vertex, Vertex[]>} */
  const trunks = new Map();
  let budget = MOST_BENDS;
  for (const edge of edges) {
    const length = edge.to.layer - edge.from.layer - 1;
    if (length > budget) continue;
    budget -= length;
    const trunk = trunks.get(edge.from) ?? [edge.from];
    trunks.set(edge.from, trunk);
    while (trunk.length <= length) {
      const last = must(trunk.at(-1));
      const bend = vertex('', last.layer + 1);
      join(last, bend);
      trunk.push(bend);
      vertices.push(bend);
    }
    edge.via = trunk.slice(1, length + 1);
    join(trunk[length], edge.to);
  }
}

/**
 * A depth-first walk keeps each branch together, and draws a tree with no crossing at all.
 * @param {Vertex[]} vertices
 */
function firstOrder(vertices) {
  /** @type {Vertex[][]} */
  const layers = [];
  const stack = vertices.filter((v) => !v.before.length).reverse();
  while (stack.length) {
    const v = must(stack.pop());
    if (v.order >= 0) continue;
    v.order = (layers[v.layer] ??= []).push(v) - 1;
    for (const next of v.after.toReversed()) stack.push(next);
  }
  return layers.filter(Boolean);
}

/** @param {Vertex[]} vertices @param {(v: Vertex) => number} value */
export const mean = (vertices, value) => vertices.reduce((sum, v) => sum + value(v), 0) / vertices.length;

/**
 * untangle sorts each layer by the mean place of its neighbours, forwards and backwards in
 * turn, and keeps the order that had the fewest crossings.
 * @param {Vertex[][]} layers
 */
function untangle(layers) {
  /** @param {Vertex[]} layer */
  const number = (layer) => layer.forEach((v, i) => (v.order = i));
  let best = layers.map((layer) => [...layer]);
  let fewest = crossings(layers);
  for (let sweep = 0; sweep < SWEEPS && fewest; sweep++) {
    const side = sweep % 2 ? 'after' : 'before';
    for (const layer of sweep % 2 ? layers.toReversed() : layers) {
      const linked = layer.filter((v) => v[side].length);
      linked.forEach((v) => (v.pull = mean(v[side], (other) => other.order)));
      linked.sort((a, b) => b.pull - a.pull || b.order - a.order);
      layer.forEach((v, i) => v[side].length && (layer[i] = must(linked.pop())));
      number(layer);
    }
    const now = crossings(layers);
    if (now < fewest) [best, fewest] = [layers.map((layer) => [...layer]), now];
  }
  best.forEach(number);
  return best;
}

/**
 * crossings counts the inversions among the edges of each gap, with a Fenwick tree.
 * @param {Vertex[][]} layers
 */
export function crossings(layers) {
  let total = 0;
  for (let i = 1; i < layers.length; i++) {
    const tree = new Uint32Array(layers[i].length + 1);
    const ends = layers[i - 1].flatMap((v) => v.after.map((next) => next.order + 1).sort((a, b) => a - b));
    ends.forEach((end, earlier) => {
      total += earlier;
      for (let at = end; at; at -= at & -at) total -= tree[at];
      for (let at = end; at < tree.length; at += at & -at) tree[at]++;
    });
  }
  return total;
}
