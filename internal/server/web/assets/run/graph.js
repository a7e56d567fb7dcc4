// A run's tasks as a graph. It is laid out once; an update touches only the tasks that changed.

import { element, h, render } from '../lib/dom.js';
import { must } from '../lib/must.js';
import { shapes } from '../ui/icons.js';
import { iconButton } from '../ui/parts.js';
import { look, taskState } from '../ui/state.js';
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

/** @returns {(name: string) => number} */
function measurer() {
  const pen = must(document.createElement('canvas').getContext('2d'));
  /** @type {Map<string, number>} */
  const widths = new Map();
  pen.font = `500 13px ${getComputedStyle(document.body).fontFamily}`;
  return (name) => widths.get(name) ?? must(widths.set(name, Math.ceil(pen.measureText(label(name)).width) + LABEL_INSET + 10).get(name));
}

/**
 * halves fills a shape half red and half green.
 * @param {string} id
 */
const halves = (id) => h('linearGradient', { id }, h('stop.bad', { offset: 0.5 }), h('stop.good', { offset: 0.5 }));

export class Graph {
  /** @type {Map<string, {looks: string, box: Child}>} */
  #boxes = new Map();
  /** @type {[tasks?: API.Task[], selected?: string, sought?: string]} */
  #shown = [];

  /** @param {API.Task[]} tasks @param {(name: string) => void} select */
  constructor(tasks, select) {
    const room = { width: Math.min(innerWidth, 1600) - 100, height: Math.max(300, innerHeight * 0.46) };
    this.select = select;
    this.layout = layOut(tasks, measurer(), room);
    this.edges = h('path.edges', { d: this.layout.paths.map(({ d }) => d).join('') });
    const frame = element(h('div.frame', {
      tabindex: 0, role: 'application', 'aria-label': 'Task graph. Arrow keys choose a task; plus, minus and 0 zoom.',
      onkeydown: (event) => this.#key(event),
      onclick: ({ target }) => {
        const name = target.closest('.task')?.getAttribute('data-task');
        if (name) select(name);
      },
    }, h('svg', { 'aria-hidden': true }, h('defs', halves('mended-tint'), halves('mended-solid')), h('g.scene'))));
    const { width, height } = this.layout;
    const shrink = Math.min(1, room.width / width);
    frame.style.height = `${Math.min(room.height, Math.max(shrink < 0.5 ? 300 : 170, height * shrink + 60))}px`;
    this.scene = must(frame.querySelector('.scene'));
    this.camera = new Camera(frame, this.scene);
    this.camera.size = this.layout;
    this.element = element(h('div.graph', frame, h('div.zoom',
      iconButton('Zoom out', 'minus', () => this.camera.zoom(1 / ZOOM_STEP)),
      iconButton('Zoom in', 'plus', () => this.camera.zoom(ZOOM_STEP)),
      iconButton('Fit the graph', 'fit', () => this.camera.fit()))));
  }

  /**
   * show draws the tasks, marks the selected one, and dims those whose names lack the sought text.
   * @param {API.Task[]} tasks
   * @param {string} selected
   * @param {string} sought
   */
  show(tasks, selected, sought) {
    if ([tasks, selected, sought].some((value, i) => value !== this.#shown[i])) {
      if (!this.#shown.length) this.camera.subject = this.layout.boxes.get(selected);
      this.#shown = [tasks, selected, sought];
      const near = this.layout.paths.filter(({ from, to }) => from === selected || to === selected);
      render(this.scene, this.edges, h('path.edges.near', { d: near.map(({ d }) => d).join('') }),
        tasks.map((task) => this.#box(task.name, taskState(task), task.name === selected, !task.name.toLowerCase().includes(sought))));
    }
    return this.element;
  }

  /** @param {string} name */
  reveal(name) {
    if (this.element.isConnected) this.camera.reveal(must(this.layout.boxes.get(name)));
  }

  /** @param {string} name @param {State} state @param {boolean} selected @param {boolean} dim */
  #box(name, state, selected, dim) {
    const looks = [state, selected, dim].join();
    const drawn = this.#boxes.get(name);
    if (drawn?.looks === looks) return drawn.box;
    const { x, y, width } = must(this.layout.boxes.get(name));
    const { tone, shape, word } = look(state);
    const box = h('g.task', {
      key: name, transform: `translate(${x - width / 2} ${y - BOX_HEIGHT / 2})`,
      'data-task': name, 'data-state': state, 'data-tone': tone, 'data-selected': selected, 'data-dim': dim,
    },
    h('title', `${name}: ${word}`),
    h('rect', { width, height: BOX_HEIGHT, rx: 7 }),
    h('g.icon', { transform: 'translate(7 7)' }, shapes(shape)),
    h('text', { x: LABEL_INSET, y: BOX_HEIGHT / 2 + 4.5 }, label(name)));
    this.#boxes.set(name, { looks, box });
    return box;
  }

  /** @param {KeyboardEvent} event */
  #key(event) {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (ARROWS[event.key]) this.#step(...ARROWS[event.key]);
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
    const from = must(this.layout.boxes.get(must(this.#shown[1])));
    let [nearest, least] = ['', Infinity];
    for (const [name, { x, y }] of this.layout.boxes) {
      const ahead = (x - from.x) * dx + (y - from.y) * dy;
      const cost = ahead + 4 * Math.abs((x - from.x) * dy + (y - from.y) * dx);
      if (ahead > 1 && cost < least) [nearest, least] = [name, cost];
    }
    if (nearest) this.select(nearest);
  }
}
