// The box that shows output. Only the blocks near the view are drawn; the others are empty space of about their height.

import { element, h, render } from '../lib/dom.js';
import { must } from '../lib/must.js';
import { BlockCutter } from './log-text.js';

/** @typedef {import('./log-text.js').Block} Block */

const LINE_HEIGHT = 20;
// Browsers cannot lay out more than about 17 million pixels, and 8 MiB can be millions of lines.
const TALLEST_SPACE = 5000;
// A stored output has 8 MiB, but one that is followed has no end.
const MOST_CHARACTERS = 10_000_000;
const NEAR_THE_END = 8;

export class Screen {
  /** @type {Map<HTMLElement, Block>} */
  #blocks = new Map();
  #cutter = new BlockCutter();
  #characters = 0;
  #lastTop = 0;
  /** @type {RegExp | null} */
  #sought = null;
  /** @type {{node: HTMLElement, nth: number} | null} */
  #current = null;
  #changed;
  #content = element(h('div'));
  #growing;
  #nearby;
  #resizes = new ResizeObserver(() => this.following && this.#toEnd());

  following = true;
  /** Whether the start has been dropped to make room. */
  trimmed = false;

  /** @param {string} label @param {() => void} changed Is called when following ends or begins. */
  constructor(label, changed) {
    this.#changed = changed;
    this.element = element(h('div.log', { tabindex: 0, role: 'region', 'aria-label': label, onscroll: () => this.#scrolled() }, this.#content));
    this.#nearby = new IntersectionObserver((entries) => this.#resize(() => {
      for (const { target, isIntersecting } of entries) this.#showIf(/** @type {HTMLElement} */ (target), isIntersecting);
    }), { root: this.element, rootMargin: '1000px 0px' });
    this.#resizes.observe(this.#content);
    this.#growing = this.#append(this.#cutter.open);
  }

  close() {
    this.#nearby.disconnect();
    this.#resizes.disconnect();
  }

  get isBlank() {
    return this.#blocks.size === 1 && !this.#blocks.get(this.#growing)?.text;
  }

  clear() {
    for (const node of this.#blocks.keys()) this.#remove(node);
    [this.#cutter, this.#characters, this.trimmed] = [new BlockCutter(), 0, false];
    this.#growing = this.#append(this.#cutter.open);
  }

  /** @param {string} text */
  add(text) {
    this.#resize(() => this.#take(text));
  }

  /**
   * A change of height can move the view, which must not pass for the reader's scrolling.
   * @param {() => void} change
   */
  #resize(change) {
    this.#scrolled();
    change();
    if (this.following) this.#toEnd();
    this.#lastTop = this.element.scrollTop;
  }

  /** @param {string} text */
  #take(text) {
    const complete = this.#cutter.add(text);
    const [first, ...others] = [...complete, this.#cutter.open];
    this.#blocks.set(this.#growing, first);
    this.#draw(this.#growing);
    for (const block of others) this.#growing = this.#append(block);
    if (others.length) this.#draw(this.#growing);

    for (const block of complete) this.#characters += block.size;
    for (const [node, block] of this.#blocks) {
      if (this.#characters <= MOST_CHARACTERS) break;
      this.#characters -= block.size;
      this.#remove(node);
      this.trimmed = true;
    }
  }

  /** @param {boolean} following */
  follow(following) {
    this.following = following;
    if (following) this.#toEnd();
    this.#changed();
  }

  /**
   * find marks a text in any letter case, and goes to its first match.
   * @param {string} text
   */
  find(text) {
    this.#sought = text ? new RegExp(text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&'), 'gi') : null;
    this.#current = null;
    this.step(1);
  }

  /** The number of the current match, from 1, and how many there are. It is null if nothing is sought. */
  get matches() {
    if (!this.#sought) return null;
    let [place, total] = [0, 0];
    for (const [node, block] of this.#blocks) {
      if (node === this.#current?.node) place = total + this.#current.nth + 1;
      total += block.count(this.#sought);
    }
    return { place, total };
  }

  /** @param {1 | -1} direction */
  step(direction) {
    const { place, total } = this.matches ?? { place: 0, total: 0 };
    this.#current = total ? this.#match((place - 1 + direction + total) % total) : null;
    for (const node of this.#blocks.keys()) {
      if (node.hasChildNodes() || node === this.#current?.node) this.#draw(node);
    }
    const mark = this.element.querySelector('mark[aria-current]')?.getBoundingClientRect();
    if (mark) this.element.scrollTop += mark.top - this.element.getBoundingClientRect().top - this.element.clientHeight / 2;
    this.#lastTop = this.element.scrollTop;
    this.follow(this.following && !mark);
  }

  /** @param {number} nth */
  #match(nth) {
    for (const [node, block] of this.#blocks) {
      const here = block.count(must(this.#sought));
      if (nth < here) return { node, nth };
      nth -= here;
    }
    return null;
  }

  /** @param {Block} block */
  #append(block) {
    const node = element(h('pre'));
    leaveSpace(node, block.lines * LINE_HEIGHT);
    this.#blocks.set(node, block);
    this.#content.append(node);
    this.#nearby.observe(node);
    return node;
  }

  /** @param {HTMLElement} node */
  #remove(node) {
    this.#blocks.delete(node);
    this.#nearby.unobserve(node);
    node.remove();
  }

  /** @param {HTMLElement} node @param {boolean} near */
  #showIf(node, near) {
    if (!this.#blocks.has(node) || near === node.hasChildNodes()) return;
    if (near) this.#draw(node);
    else if (node !== this.#growing && !getSelection()?.containsNode(node, true)) leaveSpace(node, node.offsetHeight || TALLEST_SPACE);
  }

  /** @param {HTMLElement} node */
  #draw(node) {
    node.style.height = '';
    render(node, blockView(must(this.#blocks.get(node)), this.#sought, node === this.#current?.node ? this.#current.nth : -1));
  }

  #toEnd() {
    this.element.scrollTop = this.element.scrollHeight;
    this.#lastTop = this.element.scrollTop;
  }

  // Scrolling up ends the following, and scrolling down to the end begins it.
  #scrolled() {
    const { scrollTop, scrollHeight, clientHeight } = this.element;
    const atEnd = scrollHeight - scrollTop - clientHeight < NEAR_THE_END;
    const moved = scrollTop - this.#lastTop;
    this.#lastTop = scrollTop;
    if (this.following ? moved < 0 && !atEnd : moved > 0 && atEnd) this.follow(atEnd);
  }
}

/** @param {HTMLElement} node @param {number} height */
function leaveSpace(node, height) {
  render(node);
  node.style.height = `${Math.min(height, TALLEST_SPACE)}px`;
}

/**
 * blockView cuts each stretch of one style at the edges of the matches, which may span several.
 * @param {Block} block
 * @param {RegExp | null} sought
 * @param {number} current
 */
function blockView(block, sought, current) {
  const edges = sought ? [...block.text.matchAll(sought)].flatMap(({ index = 0, 0: match }) => [index, index + match.length]) : [];
  let [at, passed] = [0, 0];
  return block.stretches().map(({ content, fg, bg, decorations }) => {
    /** @type {Child[]} */
    const pieces = [];
    for (const end = at + content.length; at < end; ) {
      while (edges[passed] <= at) passed++;
      const next = Math.min(end, edges[passed] ?? end);
      const text = block.text.slice(at, next);
      pieces.push(passed % 2 ? h('mark', { 'aria-current': passed === 2 * current + 1 && 'true' }, text) : text);
      at = next;
    }
    const classes = [fg && 'ink', bg && 'paper', ...decorations].filter(Boolean).join(' ');
    return classes ? h('span', { class: classes, style: { '--ink': `rgb(${fg})`, '--paper': `rgb(${bg})` } }, pieces) : pieces;
  });
}
