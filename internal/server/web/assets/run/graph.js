// Tasks or workflows as a graph. It is laid out again only if its shape changes; an update touches only the nodes that did.

import { element, h, render } from '../lib/dom.js';
import { must } from '../lib/must.js';
import { shapes } from '../ui/icons.js';
import { iconButton } from '../ui/parts.js';
import { look } from '../ui/state.js';
import { Camera } from './camera.js';
import { BOX_HEIGHT, layOut } from './layout.js';

const LONGEST_LABEL = 28;
const LABEL_INSET = 28;
const ZOOM_STEP = 1.4;
/** @type {Record<string, [dx: number, dy: number]>} */
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

/**
 * Generated names tend to differ at their ends, so it is the middle that goes.
 * @param {string} name
 */
const label = (name) => (name.length > LONGEST_LABEL ? `${name.slice(0, LONGEST_LABEL - 11)}…${name.slice(-10)}` : name);

/** @param {GraphNode} node */
const caption = ({ name, note }) => (note ? `${label(name)} ${note}` : label(name));

/** @param {GraphNode[]} nodes @returns {(name: string) => number} */
function measurer(nodes) {
  const pen = must(document.createElement('canvas').getContext('2d'));
  pen.font = `500 13px ${getComputedStyle(document.body).fontFamily}`;
  const widths = new Map(nodes.map((node) => [node.name, Math.ceil(pen.measureText(caption(node)).width) + LABEL_INSET + 10]));
  return (name) => must(widths.get(name));
}

/**
 * halves fills a shape half red and half green.
 * @param {string} id
 */
const halves = (id) => h('linearGradient', { id }, h('stop.bad', { offset: 0.5 }), h('stop.good', { offset: 0.5 }));

export class Graph {
  /** @type {Map<string, {looks: string, box: Child}>} */
  #boxes = new Map();
  /** @type {ReturnType<typeof layOut>} */
  #layout = { width: 1, height: 1, boxes: new Map(), paths: [] };
  /** @type {Child} */
  #edges = null;
  #shape = '';
  #looks = '';
  #selected = '';

  /**
   * @param {string} description
   * @param {(name: string) => void} select
   * @param {(name: string) => void} [open] Is called for Enter, and for a click on the node that is selected already.
   */
  constructor(description, select, open = select) {
    this.select = select;
    this.open = open;
    this.frame = element(h('div.frame', {
      tabindex: 0, role: 'application', 'aria-label': description,
      onkeydown: (event) => this.#key(event),
      onclick: ({ target }) => {
        const name = target.closest('.task')?.getAttribute('data-task');
        if (name) (name === this.#selected ? open : select)(name);
      },
    }, h('svg', { 'aria-hidden': true }, h('defs', halves('mended-tint'), halves('mended-solid')), h('g.scene'))));
    this.scene = must(this.frame.querySelector('.scene'));
    this.camera = new Camera(this.frame, this.scene);
    this.element = element(h('div.graph', this.frame, h('div.zoom',
      iconButton('Zoom out', 'minus', () => this.camera.zoom(1 / ZOOM_STEP)),
      iconButton('Zoom in', 'plus', () => this.camera.zoom(ZOOM_STEP)),
      iconButton('Fit the graph', 'fit', () => this.camera.fit()))));
  }

  /**
   * show draws the nodes, marks the selected one, and dims those whose names lack the sought text.
   * @param {GraphNode[]} nodes
   * @param {string} selected
   * @param {string} sought
   */
  show(nodes, selected, sought) {
    const shape = nodes.map(({ name, note, needs }) => `${name} ${note} ${needs}`).join('\n');
    const looks = [selected, sought, nodes.map(({ state, stacked }) => `${state} ${stacked}`)].join();
    if (shape === this.#shape && looks === this.#looks) return this.element;
    if (shape !== this.#shape) this.#layOut(nodes, selected);
    [this.#shape, this.#looks, this.#selected] = [shape, looks, selected];
    const near = this.#layout.paths.filter(({ from, to }) => from === selected || to === selected);
    render(this.scene, this.#edges, h('path.edges.near', { d: near.map(({ d }) => d).join('') }),
      nodes.map((node) => this.#box(node, node.name === selected, !node.name.toLowerCase().includes(sought))));
    return this.element;
  }

  /** @param {string} name */
  reveal(name) {
    const box = this.#layout.boxes.get(name);
    if (box && this.element.isConnected) this.camera.reveal(box);
  }

  /** @param {GraphNode[]} nodes @param {string} selected */
  #layOut(nodes, selected) {
    const room = { width: Math.min(innerWidth, 1600) - 100, height: Math.max(300, innerHeight * 0.46) };
    this.#layout = layOut(nodes, measurer(nodes), room);
    this.#edges = h('path.edges', { d: this.#layout.paths.map(({ d }) => d).join('') });
    this.#boxes.clear();
    const { width, height, boxes } = this.#layout;
    const shrink = Math.min(1, room.width / width);
    this.frame.style.height = `${Math.min(room.height, Math.max(shrink < 0.5 ? 300 : 170, height * shrink + 60))}px`;
    this.camera.turnTo(this.#layout, boxes.get(selected));
  }

  /** @param {GraphNode} node @param {boolean} selected @param {boolean} dim */
  #box(node, selected, dim) {
    const { name, state, stacked, marked } = node;
    const looks = [state, stacked, selected, dim].join();
    const drawn = this.#boxes.get(name);
    if (drawn?.looks === looks) return drawn.box;
    const { x, y, width } = must(this.#layout.boxes.get(name));
    const { tone, shape, word } = look(state);
    const box = h('g.task', {
      key: name, transform: `translate(${x - width / 2} ${y - BOX_HEIGHT / 2})`,
      'data-task': name, 'data-state': state, 'data-tone': tone, 'data-selected': selected, 'data-dim': dim, 'data-marked': marked,
    },
    h('title', `${name}: ${word}`, stacked && '. Select it and press Enter, or click again, to open its items.'),
    stacked && h('rect', { key: 'behind', x: 4, y: 4, width, height: BOX_HEIGHT, rx: 7 }),
    h('rect', { width, height: BOX_HEIGHT, rx: 7 }),
    h('g.icon', { transform: 'translate(7 7)' }, shapes(shape)),
    h('text', { x: LABEL_INSET, y: BOX_HEIGHT / 2 + 4.5 }, caption(node)));
    this.#boxes.set(name, { looks, box });
    return box;
  }

  /** @param {KeyboardEvent} event */
  #key(event) {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (ARROWS[event.key]) this.#step(...ARROWS[event.key]);
    else if (event.key === 'Enter') this.open(this.#selected);
    else if (event.key === '+' || event.key === '=') this.camera.zoom(ZOOM_STEP);
    else if (event.key === '-') this.camera.zoom(1 / ZOOM_STEP);
    else if (event.key === '0') this.camera.fit();
    else return;
    event.preventDefault();
  }

  /**
   * step selects the nearest task in a direction, preferring one that is straight ahead.
   * @param {number} dx
   * @param {number} dy
   */
  #step(dx, dy) {
    const from = must(this.#layout.boxes.get(this.#selected));
    let [nearest, least] = ['', Infinity];
    for (const [name, { x, y }] of this.#layout.boxes) {
      const ahead = (x - from.x) * dx + (y - from.y) * dy;
      const cost = ahead + 4 * Math.abs((x - from.x) * dy + (y - from.y) * dx);
      if (ahead > 1 && cost < least) [nearest, least] = [name, cost];
    }
    if (nearest) this.select(nearest);
  }
}
