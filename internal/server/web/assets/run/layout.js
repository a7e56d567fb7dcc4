// The second half of a layered drawing: where each task and edge is.

import { must } from '../lib/must.js';
import { arrange, mean } from './layers.js';

/** @typedef {import('./layers.js').Vertex} Vertex */
/** @typedef {(v: Vertex) => number} Measure */

export const BOX_HEIGHT = 30;
const BEND_ROOM = 2;
const SPACING = 10;
const LEAST_GAP = 36;
const MOST_GAP = 240;
const PASSES = 8;

/**
 * layOut draws the tasks from left to right, or downwards where that fits the frame much better.
 * It returns the size, a box for each name with x and y at its centre, and a path for each edge.
 * @param {GraphNode[]} tasks
 * @param {(name: string) => number} widthOf
 * @param {Size} frame
 */
export function layOut(tasks, widthOf, frame) {
  const graph = arrange(tasks);
  const [across, down] = [false, true].map((downwards) => draw(graph, widthOf, downwards));
  /** @param {Size} size */
  const scale = ({ width, height }) => Math.min(1, frame.width / width, frame.height / height);
  return scale(down) > 1.25 * scale(across) ? down : across;
}

/** @param {Vertex[]} vertices @param {Measure} value */
const most = (vertices, value) => vertices.reduce((greatest, v) => Math.max(greatest, value(v)), 0);

/** @param {ReturnType<typeof arrange>} graph @param {(name: string) => number} widthOf @param {boolean} downwards */
function draw({ layers, edges }, widthOf, downwards) {
  /** @type {Measure} */
  const breadth = (v) => (!v.name ? BEND_ROOM : downwards ? widthOf(v.name) : BOX_HEIGHT);
  const side = spread(layers, breadth);

  /** @type {Map<Vertex, [start: number, end: number]>} */
  const spans = new Map();
  /** @param {Vertex} v */
  const span = (v) => must(spans.get(v));
  let length = 0;
  for (const layer of layers) {
    // Steep edges need a wider gap to be told apart.
    const climb = most(layer, (v) => most(v.before, (other) => Math.abs(side(v) - side(other))));
    const start = length && length + Math.min(MOST_GAP, Math.max(LEAST_GAP, climb / (downwards ? 12 : 5)));
    length = start + (downwards ? BOX_HEIGHT : most(layer, (v) => (v.name ? widthOf(v.name) : 0)));
    layer.forEach((v) => spans.set(v, [start, length]));
  }

  /** @param {number} along @param {number} aside */
  const turn = (along, aside) => (downwards ? [aside, along] : [along, aside]);
  /** @param {number} along @param {number} aside */
  const point = (along, aside) => turn(along, aside).map(Math.round).join(' ');
  /** @type {Map<string, Box>} */
  const boxes = new Map();
  for (const [v, [start, end]] of spans) {
    const [x, y] = turn((start + end) / 2, side(v));
    if (v.name) boxes.set(v.name, { x, y, width: downwards ? breadth(v) : end - start });
  }
  const paths = edges.map(({ from, to, via }) => {
    let d = `M${point(span(from)[1], side(from))}`;
    let last = from;
    for (const v of [...via, to]) {
      const [start, end] = span(v);
      const middle = (span(last)[1] + start) / 2;
      d += `C${point(middle, side(last))} ${point(middle, side(v))} ${point(start, side(v))}`;
      if (v !== to) d += `L${point(end, side(v))}`;
      last = v;
    }
    const [tip, aside] = [span(to)[0], side(to)];
    return { from: from.name, to: to.name, d: `${d}M${point(tip - 4, aside - 3)}L${point(tip, aside)}L${point(tip - 4, aside + 3)}` };
  });
  const [width, height] = turn(length, most(layers.flat(), (v) => side(v) + breadth(v) / 2));
  return { width, height, boxes, paths };
}

/**
 * spread gives each vertex its place across the layer, near to its neighbours'.
 * @param {Vertex[][]} layers
 * @param {Measure} breadth
 * @returns {Measure}
 */
function spread(layers, breadth) {
  /** @type {Map<Vertex, number>} */
  const side = new Map();
  /** @type {Measure} */
  const sideOf = (v) => must(side.get(v));
  layers.forEach((layer) => settle(layer, () => 0, breadth, side));
  for (let pass = 0; pass <= PASSES; pass++) {
    /** @param {Vertex} v */
    const neighbours = (v) => (pass >= PASSES - 1 ? [...v.before, ...v.after] : pass % 2 ? v.after : v.before);
    /** @type {Measure} */
    const wish = (v) => (neighbours(v).length ? mean(neighbours(v), sideOf) : sideOf(v));
    (pass % 2 ? layers.toReversed() : layers).forEach((layer) => settle(layer, wish, breadth, side));
  }
  const least = [...side].reduce((edge, [v, at]) => Math.min(edge, at - breadth(v) / 2), Infinity);
  return (v) => sideOf(v) - least;
}

/**
 * settle puts a layer as near to its wishes as order and spacing allow, by pooling the
 * neighbours that would collide into blocks that move as one.
 * @param {Vertex[]} layer
 * @param {Measure} wish
 * @param {Measure} breadth
 * @param {Map<Vertex, number>} side
 */
function settle(layer, wish, breadth, side) {
  /** @type {{sum: number, size: number}[]} */
  const blocks = [];
  let used = 0;
  const offsets = layer.map((v) => {
    const offset = used + breadth(v) / 2;
    used += breadth(v) + SPACING;
    const block = { sum: wish(v) - offset, size: 1 };
    for (let last = blocks.at(-1); last && last.sum / last.size > block.sum / block.size; last = blocks.at(-1)) {
      block.sum += last.sum;
      block.size += last.size;
      blocks.pop();
    }
    blocks.push(block);
    return offset;
  });
  blocks.flatMap(({ sum, size }) => Array(size).fill(sum / size)).forEach((shift, i) => side.set(layer[i], shift + offsets[i]));
}
