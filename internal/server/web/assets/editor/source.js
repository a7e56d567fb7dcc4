// A YAML editor: a plain textarea, over a copy of its visible lines that has the line numbers,
// the colours and the problems.

import { element, h, render } from '../lib/dom.js';

const LINE_HEIGHT = 20;
const LINES_PAINTED = 120;
const KEY = /^(\s*(?:- +)*)([\w.-]+)(:(?: .*)?)$/;

/** @param {string} line */
function coloured(line) {
  if (/^\s*(#|---)/.test(line)) return h('span.comment', line);
  const [, indent, key, rest] = line.match(KEY) ?? [];
  return key ? [indent, h('span.key', key), rest] : line;
}

export class Source {
  /** @type {API.Problem[]} */
  #problems = [];
  #changed;

  /** @param {string} text @param {{readOnly: boolean, changed: () => void}} options */
  constructor(text, { readOnly, changed }) {
    this.#changed = changed;
    this.copy = element(h('div.copy', { 'aria-hidden': true }));
    /** @type {HTMLTextAreaElement} */
    this.input = element(h('textarea', {
      'aria-label': 'Workflow definition, in YAML', wrap: 'off', spellcheck: 'false', autocapitalize: 'off', autocomplete: 'off', readonly: readOnly, value: text,
      onscroll: () => this.#paint(),
      onkeydown: (event) => this.#keepIndent(event),
      oninput: () => this.#edited(),
    }));
    this.element = element(h('div.source', this.copy, this.input));
    this.#paint();
  }

  get text() {
    return this.input.value;
  }

  set text(text) {
    this.input.value = text;
    this.#edited();
  }

  /** @param {API.Problem[]} problems */
  mark(problems) {
    this.#problems = problems;
    this.#paint();
  }

  /** @param {API.Problem} problem */
  goTo({ line = 1, column = 1 }) {
    const at = this.text.split('\n', line - 1).reduce((sum, text) => sum + text.length + 1, column - 1);
    this.input.focus();
    this.input.setSelectionRange(at, at);
    this.input.scrollTop = (line - 5) * LINE_HEIGHT;
  }

  #edited() {
    this.#paint();
    this.#changed();
  }

  /**
   * Tab is left to move the focus. insertText is the one way to type that can be undone.
   * @param {KeyboardEvent} event
   */
  #keepIndent(event) {
    if (event.key !== 'Enter' || event.isComposing || this.input.readOnly) return;
    const before = this.text.slice(0, this.input.selectionStart);
    const indent = before.slice(before.lastIndexOf('\n') + 1).match(/^ *(- +)?/)?.[0].length ?? 0;
    if (document.execCommand('insertText', false, `\n${' '.repeat(indent)}`)) event.preventDefault();
  }

  #paint() {
    const { scrollTop, scrollLeft } = this.input;
    const first = Math.max(0, Math.floor(scrollTop / LINE_HEIGHT) - 1);
    this.copy.style.transform = `translateY(${first * LINE_HEIGHT - scrollTop}px)`;
    this.copy.style.setProperty('--scrolled', `${-scrollLeft}px`);
    render(this.copy, this.text.split('\n', first + LINES_PAINTED).slice(first).map((text, i) => {
      const problem = this.#problems.find(({ line }) => line === first + i + 1);
      return h('div.line', { 'data-wrong': Boolean(problem) },
        h('span.number', first + i + 1), h('span.text', coloured(text), problem && h('span.problem', problem.message)));
    }));
  }
}
