// The second half of a layered drawing: where each task and edge is.

import { arrange, mean } from './layers.js';

export const BOX_HEIGHT = 30;
const BEND_ROOM = 2;
const SPACING = 10;
const LEAST_GAP = 36;
const MOST_GAP = 240;
const PASSES = 8;

// layOut draws the tasks from left to right, or downwards where that fits the frame much better.
// It returns the size, a box for each name with x and y at its centre, and a path for each edge.
export function layOut(tasks, widthOf, frame) {
  const graph = arrange(tasks);
  const [across, down] = [false, true].map((downwards) => draw(graph, widthOf, downwards));
  const scale = ({ width, height }) => Math.min(1, frame.width / width, frame.height / height);
  return scale(down) > 1.25 * scale(across) ? down : across;
}

function draw({ layers, edges }, widthOf, downwards) {
  const breadth = (v) => (!v.name ? BEND_ROOM : downwards ? widthOf(v.name) : BOX_HEIGHT);
  const side = spread(layers, breadth);
  const most = (items, value) => items.reduce((greatest, item) => Math.max(greatest, value(item)), 0);

  const spans = new Map();
  let length = 0;
  for (const layer of layers) {
    // Steep edges need a wider gap to be told apart.
    const climb = most(layer, (v) => most(v.before, (other) => Math.abs(side.get(v) - side.get(other))));
    const start = length && length + Math.min(MOST_GAP, Math.max(LEAST_GAP, climb / (downwards ? 12 : 5)));
    length = start + (downwards ? BOX_HEIGHT : most(layer, (v) => v.name && widthOf(v.name)));
    layer.forEach((v) => spans.set(v, [start, length]));
  }

  const turn = (along, aside) => (downwards ? [aside, along] : [along, aside]);
  const point = (along, aside) => turn(along, aside).map(Math.round).join(' ');
  const boxes = new Map();
  for (const [v, [start, end]] of spans) {
    const [x, y] = turn((start + end) / 2, side.get(v));
    if (v.name) boxes.set(v.name, { x, y, width: downwards ? breadth(v) : end - start });
  }
  const paths = edges.map(({ from, to, via }) => {
    let d = `M${point(spans.get(from)[1], side.get(from))}`;
    let last = from;
    for (const v of [...via, to]) {
      const [start, end] = spans.get(v);
      const middle = (spans.get(last)[1] + start) / 2;
      d += `C${point(middle, side.get(last))} ${point(middle, side.get(v))} ${point(start, side.get(v))}`;
      if (v !== to) d += `L${point(end, side.get(v))}`;
      last = v;
    }
    const [tip, aside] = [spans.get(to)[0], side.get(to)];
    return { from: from.name, to: to.name, d: `${d}M${point(tip - 4, aside - 3)}L${point(tip, aside)}L${point(tip - 4, aside + 3)}` };
  });
  const [width, height] = turn(length, most([...side], ([v, at]) => at + breadth(v) / 2));
  return { width, height, boxes, paths };
}

// spread gives each vertex its place across the layer, near to its neighbours'.
function spread(layers, breadth) {
  const side = new Map();
  layers.forEach((layer) => settle(layer, () => 0, breadth, side));
  for (let pass = 0; pass <= PASSES; pass++) {
    const neighbours = (v) => (pass >= PASSES - 1 ? [...v.before, ...v.after] : pass % 2 ? v.after : v.before);
    const wish = (v) => (neighbours(v).length ? mean(neighbours(v), (other) => side.get(other)) : side.get(v));
    (pass % 2 ? layers.toReversed() : layers).forEach((layer) => settle(layer, wish, breadth, side));
  }
  const least = [...side].reduce((edge, [v, at]) => Math.min(edge, at - breadth(v) / 2), Infinity);
  side.forEach((at, v) => side.set(v, at - least));
  return side;
}

// settle puts a layer as near to its wishes as order and spacing allow, by pooling the
// neighbours that would collide into blocks that move as one.
function settle(layer, wish, breadth, side) {
  const blocks = [];
  let used = 0;
  const offsets = layer.map((v) => {
    const offset = used + breadth(v) / 2;
    used += breadth(v) + SPACING;
    const block = { sum: wish(v) - offset, size: 1 };
    while (blocks.length && blocks.at(-1).sum / blocks.at(-1).size > block.sum / block.size) {
      const { sum, size } = blocks.pop();
      block.sum += sum;
      block.size += size;
    }
    blocks.push(block);
    return offset;
  });
  blocks.flatMap(({ sum, size }) => Array(size).fill(sum / size)).forEach((shift, i) => side.set(layer[i], shift + offsets[i]));
}
