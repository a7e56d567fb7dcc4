// What a terminal would show of a task's output, kept in blocks that are small enough to draw one at a time.

import Anser from '../vendor/anser/anser.js';

/** @typedef {{content: string, fg: string | null, bg: string | null, decorations: string[]}} Stretch Text of one style. A colour is "r, g, b". */

export const BLOCK_LENGTH = 8192;
const LONGEST_ESCAPE = 2048;
const MOST_STYLES = 16;

/* eslint-disable no-control-regex */
const STYLE = /\x1b\[[\d;]{0,64}m/g;
const RESET = /^\x1b\[0*[;m]/;
const TO_FIRST_COLUMN = /\x1b\[[01]?G/g;
// Titles, links, cursor moves and control characters, of which a log keeps only styles, tabs and the ends of lines.
const UNSHOWN = /\x1b(?!\[[\d;]{0,64}m)(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|[ -/]*[0-~])?|[\0-\x08\v\f\x0e-\x1a\x1c-\x1f\x7f]/g;
const UNFINISHED = /\x1b(?:\[[0-?]*[ -/]*|\][^\x07\x1b\n]*\x1b?|[ -/]*)$/;
/* eslint-enable no-control-regex */

/** @param {string} text */
const withoutStyles = (text) => text.replace(STYLE, '');

/**
 * stylesAfter returns the codes that are still in force at the end of a text.
 * @param {string} text
 */
function stylesAfter(text) {
  return (text.match(STYLE) ?? []).slice(-MOST_STYLES).reduce((codes, code) => (RESET.test(code) ? code : codes + code), '');
}

/**
 * overwrite leaves of a line what was written after its last carriage return. One at the end is kept, for what may follow.
 * @param {string} line
 */
function overwrite(line) {
  const passes = line.split('\r');
  let last = passes.length - 1;
  while (last > 0 && !withoutStyles(passes[last])) last--;
  const after = passes.slice(last + 1);
  return stylesAfter(passes.slice(0, last).join('')) + passes[last] + (after.length ? `\r${stylesAfter(after.join(''))}` : '');
}

export class Block {
  #styled;
  #sought = /$^/;
  #matches = 0;

  /** @param {string} text */
  constructor(text) {
    this.#styled = text.replaceAll('\r', '');
    this.text = withoutStyles(this.#styled);
    this.size = text.length;
    this.lines = this.text.split('\n').length - 1 || 1;
  }

  stretches() {
    return /** @type {Stretch[]} */ (/** @type {unknown} */ (Anser.ansiToJson(this.#styled, { remove_empty: true })));
  }

  /** @param {RegExp} sought */
  count(sought) {
    if (sought !== this.#sought) [this.#sought, this.#matches] = [sought, this.text.match(sought)?.length ?? 0];
    return this.#matches;
  }
}

/** Cuts output into blocks as it arrives. A block ends with a line, unless one line fills it. */
export class BlockCutter {
  #rest = '';
  #unfinished = '';

  /**
   * add returns the blocks that the text has completed.
   * @param {string} text
   */
  add(text) {
    const all = this.#unfinished + text;
    this.#unfinished = all.slice(-LONGEST_ESCAPE).match(UNFINISHED)?.[0] ?? '';
    const shown = all.slice(0, all.length - this.#unfinished.length).replace(TO_FIRST_COLUMN, '\r').replace(UNSHOWN, '');
    const blocks = [];
    for (let at = 0; at < shown.length; ) {
      const end = safeEnd(shown, at + BLOCK_LENGTH / 2);
      this.#rest += shown.slice(at, end);
      at = end;
      if (this.#rest.includes('\r')) this.#rest = this.#rest.split('\n').map(overwrite).join('\n');
      if (this.#rest.length < BLOCK_LENGTH) continue;
      const whole = this.#rest.slice(0, this.#rest.lastIndexOf('\n') + 1) || this.#rest;
      blocks.push(new Block(whole));
      this.#rest = stylesAfter(whole) + this.#rest.slice(whole.length);
    }
    return blocks;
  }

  /** The block that is still growing. */
  get open() {
    return new Block(this.#rest);
  }
}

/**
 * safeEnd moves a place forward until it is within neither a style nor a character.
 * @param {string} text
 * @param {number} place
 */
function safeEnd(text, place) {
  const from = Math.max(0, place - LONGEST_ESCAPE);
  const escape = text.slice(from, place).lastIndexOf('\x1b');
  const end = escape < 0 ? place : Math.max(place, text.indexOf('m', from + escape) + 1);
  return (text.codePointAt(end - 1) ?? 0) > 0xffff ? end + 1 : end;
}
